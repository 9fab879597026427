// Uses all that the thin headers offer on the host. It includes nothing: torch's headers bring what it needs.
#define M 2
#define N 3
#define K 4
#define SPELT(...) #__VA_ARGS__
#define EXPANDED(...) SPELT(__VA_ARGS__)
using torch::Tensor;
using Tensors = std::vector<Tensor>;

int take_int(int x) { return x; }
int64_t take_long(int64_t x) { return x; }
unsigned take_unsigned(unsigned x) { return x; }
size_t take_size(size_t x) { return x; }
float take_float(float x) { return x; }
double take_double(const double& x) { return x; }
bool take_bool(bool x) { return x; }
Tensor take_tensor(const Tensor& x) { return x; }
std::vector<int64_t> take_ints(torch::IntArrayRef x) { return x.vec(); }
std::vector<int> take_vector(std::vector<int> x) { return x; }
std::vector<float> take_floats(const std::vector<float>& x) { return x; }
Tensors take_tensors(Tensors x) { return x; }
Tensor take_optional(const c10::optional<Tensor>& x) { return x.has_value() ? x.value() : torch::zeros(1); }
int64_t take_optional_long(torch::optional<int64_t> x) { return x.value_or(-7); }
std::vector<int> take_text(const std::string& x) { return {x.begin(), x.end()}; }
void change(Tensor& x, float by) { x.mul_(by); }
Tensor nothing() { return Tensor(); }
std::tuple<Tensor, int, double> several(Tensor x) { return std::make_tuple(x, 1, 2.5); }

std::vector<int64_t> describe(Tensor x) {
  std::vector<int64_t> facts = x.sizes().vec();
  for (auto stride : x.strides()) facts.push_back(stride);
  facts.insert(facts.end(), {x.dim(), x.ndimension(), x.numel(), x.size(-1), x.stride(0), x.element_size(),
      x.storage_offset(), (int64_t)x.nbytes(), x.is_contiguous(), x.is_cuda(), x.is_cpu(), x.defined(), x.get_device(),
      x.device().index(), x.device().is_cpu(), x.device() == torch::kCPU, x.device().type() != at::kCUDA,
      x.dtype() == torch::kFloat32, torch::kFloat64 != x.dtype(), x.dtype() == x.dtype(), x.type().is_cuda(),
      x.scalar_type() == at::ScalarType::Float, x.type().scalarType() == at::kDouble, x.sizes() == x.t().sizes(),
      x.sizes()[0], (int64_t)x.sizes().size(), x.sizes().equals({M, K}), x.data_ptr() == x.const_data_ptr(),
      x.sizes().back(), x.sizes().front(), x.sizes() == facts, x.sizes().vec() != x.sizes(), x.is_floating_point(),
      x.is_contiguous(at::MemoryFormat::ChannelsLast), x.equal(x), torch::allclose(x, x + 1), x.is_same_size(x.t()),
      (int64_t)sizeof(x.get_device()), (int64_t)sizeof(x.size(0)), __LINE__,
      sizeof(EXPANDED(assert(1))) - sizeof(__FILE__)});
  return facts;
}

Tensors factories(Tensor x) {
  static float memory[] = {1, 2, 3, 4, 5, 6};
  auto options = torch::TensorOptions().dtype(torch::kFloat64).device(x.device()).requires_grad(false);
  return {torch::zeros({M, N}), torch::zeros({x.size(0), 1}, x.options()), torch::ones(N, options),
          at::zeros(x.sizes(), torch::dtype(torch::kInt32).device(torch::kCPU)), torch::zeros({}, x.dtype()),
          torch::ones({0, 0}, torch::device(torch::kCPU).dtype(torch::kFloat16)), torch::zeros_like(x),
          torch::ones_like(x, torch::kInt64), torch::empty_like(x).zero_(), torch::empty({K}, x.options()).fill_(7),
          torch::full({M}, 2), torch::full({M}, 2.5), torch::full({M}, true), torch::full({M}, 2, x.options()),
          torch::zeros(std::vector<int64_t>{M, K}, x.options().device("cpu").dtype(torch::kBFloat16)),
          x.new_zeros({N}), x.new_empty({N}, torch::kUInt8).zero_(), torch::from_blob(memory, {M, N}),
          torch::from_blob(memory, {N, M}, {1, N}, torch::kFloat32), at::zeros_like(x, at::MemoryFormat::Contiguous),
          torch::ones_like(x, x.options().memory_format(at::MemoryFormat::Contiguous)), torch::full_like(x, 0.5),
          torch::ones_like(x, x.options(), at::MemoryFormat::Preserve), torch::zeros(1, {torch::kCPU, 0}),
          torch::arange(N), torch::arange(0.5, N, 1, x.options()), torch::eye(M, N), torch::linspace(0, 1, K),
          torch::randn({M}).mul(0).abs(), torch::randint(1, {M}), torch::tensor(1), torch::tensor(0.1), torch::tensor(true),
          torch::tensor(1e-5f, x.options()), torch::tensor({0.1f}), torch::tensor({M, N}, options),
          torch::tensor({M, N}), torch::tensor(x.sizes()), torch::tensor(std::vector<double>{0.1, 2}),
          torch::tensor(std::vector<int>{}, torch::kInt32)};
}

// Each kind of parameter, default and result, and the overloads that lie close together.
Tensors operators(Tensor x) {
  Tensor image = x.reshape({1, 1, x.size(0), -1}), weight = torch::ones({M, 1, 1, M}), out = torch::empty(0);
  const at::optional<Tensor> bias = torch::ones(M), no_bias;
  const std::vector<int64_t> both = {0, 1};
  const int64_t first[] = {0};
  auto [largest, where] = torch::max(x, 1);
  Tensors all = x.split(1);
  torch::add_out(out, x, x, 3).relu_().clamp_(c10::nullopt, 20);
  all.insert(all.end(), {largest, where, out, torch::max(x), torch::max(x, x.flip(1)), std::get<1>(x.sort(1, true)),
      x.mean(), x.mean(1), x.mean(both, true), x.mean({-1, -2}), x.mean(first), torch::mean(x, 0, false, torch::kFloat64),
      x.sum(torch::kInt32), x.sum(c10::nullopt, true), x.var(), x.var(1), x.var(false), x.var(1, false, true), x.std(0),
      torch::var(x, 1), std::get<0>(torch::std_mean(x, 0)), x.pow(2), x.pow(0.5), x.pow(x), torch::pow(2, x), x.sqrt(),
      torch::rsqrt(x + 1e-5), x.norm(2, 1), x.argmax(), x.argmax(1), x.clamp(2), x.clamp(x / 2, x / 2), x.softmax(-1),
      x.cumsum(1), x.slice(1), x.slice(1, 1), x.slice(1, {}, -1), x.div(3, "floor"), torch::gelu(x), at::gelu(x, "tanh"),
      torch::leaky_relu(-x), torch::mse_loss(x, 2 * x), torch::cat({x, x}), torch::cat(Tensors{x, x}, 1),
      torch::stack({x, x}, -1), torch::where(x > 2, x, 0.5), x.masked_fill(3 <= x, true), torch::linear(x, x),
      torch::addmm(x.mm(x.t()), x, x.t(), 0.5, 2), torch::einsum("ij,kj->ik", {x, x}), torch::pad(x, {1, 0}),
      torch::conv2d(image, weight), torch::conv2d(image, weight, bias, 1, {1, 0}), torch::conv2d(image, weight, no_bias),
      torch::conv2d(image, weight, Tensor(), 1, "valid"), at::conv2d(image, weight, {}, {1, 2}, {1, 0}, 1, 1),
      torch::conv_transpose2d(image, weight.transpose(0, 1), *bias, 2), torch::max_pool2d(image, 2),
      torch::layer_norm(x, {x.size(1)}), torch::group_norm(image, 1), x.view(torch::kInt32), x.repeat({2, 1}),
      torch::batch_norm(x, {}, {}, {}, {}, true, 0.1, 1e-5, false), image.contiguous(at::MemoryFormat::ChannelsLast),
      x.to(x.device(), x.dtype(), false, true), x.to("cpu"), x.to(where), x.to(torch::kInt64) + size_t(1),
      x.to(at::kInt) * 'a', x * at::Half(0.5), 1 - x, 2.5 / x, x == x, x != 1, 2 == x, 2 != x, x < 3, 3 < x, x >= x});
  return all;
}

Tensors views(Tensor x) {
  return {x.t(), x.mT(), x.transpose(0, 1), torch::transpose(x, -1, 0).contiguous(), x.permute({1, 0}), x.clone(),
          x.contiguous().view({-1}), x.contiguous().view(-1), x.reshape({-1, M}), x.unsqueeze(0).expand({N, -1, -1}),
          x.unsqueeze(1).squeeze(), x.unsqueeze(1).squeeze(1), x.flatten(), x.view_as(x), x.detach(), x[1], x[0][1],
          x.select(1, 1), x.narrow(1, 1, 1), x.slice(1, 0, K, 2), x.triu(), x.tril(-1), torch::triu(x, 1), at::tril(x),
          x.diag(), torch::diag(x[0]), x.sum(), x.sum(1), x.sum(0, true), x.to(torch::kFloat64), x.to(x.dtype()),
          x.to(torch::kCPU), x.to(x.device()), x.to(x.options().dtype(at::kHalf)), x.to(torch::kCPU, torch::kInt16),
          x.toType(torch::kInt8), x.type_as(x.to(at::kBool)), x.cpu()};
}

Tensors arithmetic(Tensor a, Tensor b) {
  Tensor out = torch::empty({0}, a.options()), rows = a.clone(), moved = a.clone();
  torch::mm_out(out, a, b);
  rows[0] = a[1];
  rows[1][0] = 9;
  rows += a, rows -= 1, rows *= 2.0f, rows /= a.add(100);
  Tensor kept = std::move(moved);
  return {torch::matmul(a, b), a.matmul(b), at::mm(a, b), torch::bmm(a.unsqueeze(0), b.unsqueeze(0)), out, rows, kept,
          torch::mv(a, b.select(1, 0)), a * 3.14, 2 * a, a * a, a + 1, 1.5 + a, a - a, a / 2, torch::mul(a, 3),
          torch::add(a, a), a.clone().triu_().tril_(1), torch::zeros_like(a).copy_(a), moved};
}

double elements(Tensor x) {
  auto cells = x.accessor<float, 2>();
  cells[0][1] += cells.size(1) + cells.stride(0);
  return cells[0][1] + x.data_ptr<float>()[0] + *x.data<float>() + *x.const_data_ptr<float>() +
         x[0][0].item<float>() + x[0][1].item<int>() + abs(-1.5f) + std::max(M, N) + std::sqrt(4.0f) + M_PI + 1.0 / INT_MAX;
}

double dispatch(Tensor x, int which) {
  auto first = [&](auto zero) { return static_cast<double>(*x.data_ptr<decltype(zero)>() + zero) + sizeof(zero); };
  switch (which) {
    case 0: return AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "floating", ([&] { return first(scalar_t(0)); }));
    case 1: return AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "half", [&] { return first(scalar_t(0)); });
    case 2: return AT_DISPATCH_ALL_TYPES(x.scalar_type(), "all", [&] { return first(scalar_t(0)); });
    case 3: return AT_DISPATCH_INTEGRAL_TYPES(x.scalar_type(), "integral", [&] { return first(scalar_t(0)); });
    default:
      return AT_DISPATCH_FLOATING_TYPES_AND2(at::ScalarType::Half, at::kBFloat16, x.scalar_type(), "two",
                                             [&] { return first(scalar_t(0)); });
  }
}

void wait_for_gpu() { torch::cuda::synchronize(); }

enum Status { FINE, BROKEN };
#define CHECK_CUDA(x) TORCH_CHECK(x.is_cuda(), #x " must be a CUDA tensor")

void fail_with(Tensor x, int which) {
  switch (which) {
    case 0: TORCH_CHECK(x.size(0) == N)
    case 1: CHECK_CUDA(x);
    case 2: TORCH_CHECK(false, "got ", x.sizes(), ' ', x.dtype(), ' ', x.scalar_type(), ' ', x.device(), ' ',
                        x.device().type(), ' ', 1.5f, ' ', true, ' ', size_t(-1), ' ', BROKEN, std::string(" text"));
    case 3: AT_ERROR("stopped at ", which);
    case 4: TORCH_CHECK_VALUE(false, "value");
    case 5: TORCH_CHECK_INDEX(false, "index");
    case 6: TORCH_CHECK_TYPE(false, "type");
    case 7: throw std::runtime_error("runtime " + std::to_string(which));
    case 8: throw std::invalid_argument("invalid");
    case 9: throw std::out_of_range("range");
    case 10: throw std::bad_alloc();
    case 11: throw 5;
    case 12: x.size(5);
    case 13: x.data_ptr<double>();
    case 14: x.view({7});
    case 15: torch::matmul(x, x);
    case 16: x.accessor<float, 3>();
    case 17: x.item<float>();
    case 18: Tensor().data_ptr<float>();
    case 19: torch::zeros({-1});
    case 20: AT_ASSERTM(x.dim() == 9, "asserted");
    case 21: x.mean({0, 0, 0});
    case 22: torch::cat(Tensors());
    case 23: torch::gelu(x, "neither");
    case 24: x.sum().sizes().back();
    case 25: torch::tensor({300}, torch::kInt8);
    case 26: c10::optional<Tensor>().value();
    case 27: torch::empty_like(x, at::MemoryFormat::Contiguous, at::MemoryFormat::Contiguous);
    case 28: x.to(at::kLong).add(size_t(-1), 0.5);
    case 29: Tensor().relu();
  }
}

// Which of two overloads an argument chooses: 1 for Type, 2 for Rival, and 0 if the call would not compile.
template <class Type, class Rival> struct Overloads {
  static std::integral_constant<int, 1> take(const Type&);
  static std::integral_constant<int, 2> take(const Rival&);
};
struct Unrelated { Unrelated(Status, Status, Status); };
template <class... Types> struct Choices {
  template <class Rival, class Call> static void against(Call call, std::vector<int>& found) {
    const int chosen[] = {decltype(choice<Overloads<Types, Rival>>(call, 0))::value...};
    found.insert(found.end(), chosen, chosen + sizeof...(Types));
  }
  template <class O, class Call> static auto choice(Call call, int) -> decltype(call(O()));
  template <class O, class Call> static std::integral_constant<int, 0> choice(Call, long);
};
using Parameters = Choices<bool, int64_t, double, at::Scalar, Tensor, at::TensorList, at::TensorOptions, at::Device,
    at::OptionalIntArrayRef, std::optional<Tensor>, std::optional<at::Scalar>, std::optional<at::Device>>;
#define CHOOSE(...) {                                                                     \
    auto call = [](auto overloads) -> decltype(overloads.take(__VA_ARGS__)) { return {}; }; \
    Parameters::against<Unrelated>(call, found);                                          \
    Parameters::against<at::IntArrayRef>(call, found);                                    \
  }
#define ANY(...) std::declval<__VA_ARGS__>()

std::vector<int> choices() {
  std::vector<int> found;
  CHOOSE(0) CHOOSE(1L) CHOOSE(1u) CHOOSE(true) CHOOSE(1.5f) CHOOSE(1.5L) CHOOSE('a') CHOOSE(BROKEN) CHOOSE("cpu")
  CHOOSE({}) CHOOSE({0}) CHOOSE({1}) CHOOSE({0, 1}) CHOOSE({1, 2}) CHOOSE({1, 2, 3}) CHOOSE(nullptr) CHOOSE(std::nullopt)
  CHOOSE(at::kFloat) CHOOSE(at::kCPU) CHOOSE({at::kCPU}) CHOOSE({at::kCPU, 0}) CHOOSE(at::MemoryFormat::Preserve)
  CHOOSE(ANY(Tensor)) CHOOSE({ANY(Tensor)}) CHOOSE({ANY(Tensor), ANY(Tensor)}) CHOOSE(ANY(Tensors)) CHOOSE(ANY(at::Half))
  CHOOSE(ANY(Tensor).dtype()) CHOOSE(ANY(Tensor).device()) CHOOSE(ANY(Tensor).sizes()) CHOOSE(ANY(Tensor).options())
  CHOOSE(ANY(std::string)) CHOOSE(ANY(std::vector<int>)) CHOOSE(ANY(std::vector<int64_t>)) CHOOSE(ANY(at::Scalar))
  CHOOSE(ANY(std::array<int64_t, 2>)) CHOOSE(ANY(std::optional<int64_t>)) CHOOSE(ANY(std::optional<at::IntArrayRef>))
  return found;
}

double named(Tensor x, int n, double scale, bool negate) { return (negate ? -scale : scale) * n * x.numel(); }

#define BIND(name) m.def(#name, torch::wrap_pybind_function(name), #name)
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  BIND(take_int); BIND(take_long); BIND(take_unsigned); BIND(take_size); BIND(take_float); BIND(take_double);
  BIND(take_bool); BIND(take_tensor); BIND(change); BIND(nothing); BIND(several); BIND(describe); BIND(factories);
  BIND(views); BIND(arithmetic); BIND(elements); BIND(dispatch); BIND(fail_with);
  BIND(take_ints); BIND(take_vector); BIND(take_floats); BIND(take_tensors); BIND(take_optional);
  BIND(take_optional_long); BIND(take_text); BIND(operators); BIND(choices);
  m.doc() = "Every case.";
  m.def("named", &named, py::arg("x"), py::arg("n") = 3, "Its doc.", py::arg("scale") = 0.1f, py::arg("negate") = false);
  m.def("fail_plainly", &fail_with, "Without torch's error handling").def("take_int_plainly", take_int);
}
