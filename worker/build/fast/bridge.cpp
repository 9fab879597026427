// The thin headers' other half: compiled once against torch's real headers, and shared by every extension.
#define AT_PER_OPERATOR_HEADERS
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/DeviceGuard.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/variable.h>
#include <torch/detail/TensorDataContainer.h>

#include <list>
#include <sstream>

#include "kerneljudge/abi.h"

namespace kerneljudge {
namespace {

using c10::ScalarType;

static_assert(sizeof(at::Tensor) == sizeof(Handle) && sizeof(c10::DeviceIndex) == sizeof(Place::index));
static_assert(int(c10::kCPU) == 0 && int(c10::kCUDA) == 1);
static_assert(int(c10::kByte) == 0 && int(c10::kChar) == 1 && int(c10::kShort) == 2 && int(c10::kInt) == 3 &&
              int(c10::kLong) == 4 && int(c10::kHalf) == 5 && int(c10::kFloat) == 6 && int(c10::kDouble) == 7 &&
              int(c10::kBool) == 11 && int(c10::kBFloat16) == 15);
static_assert(int(c10::MemoryFormat::Contiguous) == 0 && int(c10::MemoryFormat::Preserve) == 1 &&
              int(c10::MemoryFormat::ChannelsLast) == 2 && int(c10::MemoryFormat::ChannelsLast3d) == 3);

#define EACH_DTYPE(DO)                                                                                   \
  DO(uint8_t, Byte) DO(int8_t, Char) DO(int16_t, Short) DO(int, Int) DO(int64_t, Long) DO(c10::Half, Half) \
  DO(float, Float) DO(double, Double) DO(bool, Bool) DO(c10::BFloat16, BFloat16)

const at::Tensor& real(const Handle& handle) { return reinterpret_cast<const at::Tensor&>(handle); }

Handle owning(at::Tensor tensor) {
  Handle handle;
  new (&handle) at::Tensor(std::move(tensor));
  return handle;
}

c10::Device device_at(Place place) { return {static_cast<c10::DeviceType>(place.type), place.index}; }
Place place_of(c10::Device device) { return {static_cast<int8_t>(device.type()), device.index()}; }
c10::IntArrayRef ints(Extent extent) { return {extent.values, extent.count}; }

template <class T> Value number(T given) {
  Value made{std::is_floating_point_v<T> ? Kind::Real : Kind::Int64, {}};
  if constexpr (std::is_floating_point_v<T>) made.real = given;
  else made.integer = static_cast<int64_t>(given);
  return made;
}

c10::IValue boxed(const Value& value) {
  switch (value.kind) {
    case Kind::None: return {};
    case Kind::Tensor: return real(*value.tensor);
    case Kind::Bool: return value.integer != 0;
    case Kind::Real: return value.real;
    case Kind::Ints: return ints(value.ints);
    case Kind::Device: return device_at(value.place);
    case Kind::UInt64: return c10::Scalar(static_cast<uint64_t>(value.integer));
    case Kind::Text: return value.text;
    case Kind::Characters: return std::string(static_cast<const char*>(value.span.first), value.span.count);
    case Kind::Tensors: return at::TensorList(static_cast<const at::Tensor*>(value.span.first), value.span.count);
    default: return value.integer;
  }
}

Value referring_to(const at::Tensor& tensor) {
  Value made{Kind::Tensor, {}};
  made.tensor = reinterpret_cast<Handle*>(const_cast<at::Tensor*>(&tensor));
  return made;
}

torch::jit::Stack results_of(Operator called, const Value* arguments, size_t count) {
  const auto op =
      c10::Dispatcher::singleton().findSchemaOrThrow((std::string("aten::") + called.name).c_str(), called.overload);
  const auto& parameters = op.schema().arguments();
  torch::jit::Stack stack;
  stack.reserve(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    stack.push_back(i < count ? boxed(arguments[i]) : parameters[i].default_value().value());
  }
  op.callBoxed(stack);
  return stack;
}

c10::TensorOptions options_of(Value dtype, Value device) {
  c10::TensorOptions options;
  if (dtype.kind != Kind::None) options = options.dtype(static_cast<ScalarType>(dtype.integer));
  return device.kind == Kind::None ? options : options.device(device_at(device.place));
}

template <class T> at::Tensor tensor_from(Data form, Span span, c10::TensorOptions options) {
  using torch::detail::TensorDataContainer;
  const c10::ArrayRef<T> values(static_cast<const T*>(span.first), span.count);
  if (form == Data::Number) return TensorDataContainer(values[0]).convert_to_tensor(options);
  if (form == Data::Array) return TensorDataContainer(values).convert_to_tensor(options);
  // A list in braces cannot be made at run time, so these are the steps that torch takes for one.
  if (!options.has_dtype()) options = options.dtype(torch::detail::compute_desired_dtype(c10::CppTypeToScalarType<T>()));
  const at::Tensor made = at::empty(values.size(), options.device(at::kCPU));
  for (size_t i = 0; i < values.size(); ++i) made[i].fill_(values[i]);
  return made.to(options.device());
}

void print(std::ostream& out, const Value& value) {
  switch (value.kind) {
    case Kind::Char: out << static_cast<char>(value.integer); break;
    case Kind::UInt64: out << static_cast<uint64_t>(value.integer); break;
    case Kind::Real: out << value.real; break;
    case Kind::Text: out << value.text; break;
    case Kind::Ints: out << ints(value.ints); break;
    case Kind::Dtype: out << static_cast<ScalarType>(value.integer); break;
    case Kind::TypeMeta: out << c10::scalarTypeToTypeMeta(static_cast<ScalarType>(value.integer)); break;
    case Kind::Device: out << device_at(value.place); break;
    case Kind::DeviceType: out << static_cast<c10::DeviceType>(value.integer); break;
    default: out << value.integer;
  }
}

// pybind11's own converters decide what an argument may be, exactly as in a stock build.
template <class T> bool convert(py::handle given, Value& value) {
  py::detail::make_caster<T> caster;
  if (!caster.load(given, true)) return false;
  value = number(py::detail::cast_op<T>(caster));
  return true;
}

// What the arguments of one call point into.
struct Kept {
  std::list<py::detail::make_caster<at::Tensor>> tensors;
  std::list<py::detail::make_caster<at::IntArrayRef>> ints;
  std::list<py::detail::make_caster<std::string>> texts;
  std::list<std::vector<Value>> vectors;
};

bool convert(Kind kind, py::handle given, Value& value, Kept& kept) {
  switch (kind) {
    case Kind::Bool: return convert<bool>(given, value);
    case Kind::Int32: return convert<int32_t>(given, value);
    case Kind::Int64: return convert<int64_t>(given, value);
    case Kind::UInt32: return convert<uint32_t>(given, value);
    case Kind::UInt64: return convert<uint64_t>(given, value);
    case Kind::Real: return convert<double>(given, value);
    case Kind::Ints: {
      if (!kept.ints.emplace_back().load(given, true)) return false;
      const at::IntArrayRef& loaded = kept.ints.back();
      value.ints = {loaded.data(), loaded.size()};
      return true;
    }
    case Kind::Characters: {
      if (!kept.texts.emplace_back().load(given, true)) return false;
      const std::string& loaded = kept.texts.back();
      value.span = {loaded.data(), loaded.size()};
      return true;
    }
    default:
      if (!kept.tensors.emplace_back().load(given, true)) return false;
      value = referring_to(py::detail::cast_op<at::Tensor&>(kept.tensors.back()));
      return true;
  }
}

bool convert(Parameter parameter, py::handle given, Value& value, Kept& kept) {
  if (parameter.holder == Holder::Optional && given.is_none()) return true;
  if (parameter.holder != Holder::Vector) return convert(parameter.kind, given, value, kept);
  py::detail::make_caster<std::vector<py::object>> sequence;
  if (!sequence.load(given, true)) return false;
  std::vector<Value>& items = kept.vectors.emplace_back();
  for (const py::object& each : py::detail::cast_op<std::vector<py::object>&>(sequence)) {
    if (!convert(parameter.kind, each, items.emplace_back(), kept)) return false;
  }
  value.span = {items.data(), items.size()};
  return true;
}

std::string described(Parameter parameter) {
  const std::string item = parameter.kind == Kind::Tensor       ? "Tensor"
                           : parameter.kind == Kind::Real       ? "float"
                           : parameter.kind == Kind::Bool       ? "bool"
                           : parameter.kind == Kind::Characters ? "str"
                           : parameter.kind == Kind::Ints       ? "tuple[int, ...]"
                                                                : "int";
  if (parameter.holder == Holder::Plain) return item;
  return parameter.holder == Holder::Optional ? item + " | None" : "list[" + item + "]";
}

[[noreturn]] void refuse(const Binding& binding, const std::string& name, const py::args& given, const py::kwargs& named) {
  std::string wanted, got;
  for (size_t i = 0; i < binding.count; ++i) wanted += (i ? ", " : "") + described(binding.parameters[i]);
  for (py::handle each : given) got += (got.empty() ? "" : ", ") + std::string(Py_TYPE(each.ptr())->tp_name);
  if (!named.empty()) got += "; keywords";
  throw py::type_error(name + "(): incompatible function arguments. It takes (" + wanted +
                       "), and was invoked with (" + got + ").");
}

void invoke_handling_errors(const Binding& binding, Value* arguments, py::list& results) {
  HANDLE_TH_ERRORS
  binding.invoke(binding.function, arguments, &results);
  END_HANDLE_TH_ERRORS_PYBIND
}

struct KeptKeyword {
  std::string name;
  py::handle default_value;  // Null if there is none. It is never released, like the function itself.
};

py::object invoke(const Binding& binding, const std::string& name, const std::vector<KeptKeyword>& keywords,
                  const py::args& given, const py::kwargs& named) {
  if (given.size() > binding.count) refuse(binding, name, given, named);
  std::vector<Value> arguments(binding.count);
  Kept kept;
  size_t by_name = 0;
  for (size_t i = 0; i < binding.count; ++i) {
    py::handle argument = i < given.size() ? PyTuple_GET_ITEM(given.ptr(), i) : nullptr;
    if (!argument && !keywords.empty()) {
      argument = PyDict_GetItemString(named.ptr(), keywords[i].name.c_str());
      if (argument) ++by_name;
      else argument = keywords[i].default_value;
    }
    if (!argument || !convert(binding.parameters[i], argument, arguments[i], kept)) refuse(binding, name, given, named);
  }
  if (by_name != named.size()) refuse(binding, name, given, named);
  py::list results;
  if (binding.handles_torch_errors) invoke_handling_errors(binding, arguments.data(), results);
  else binding.invoke(binding.function, arguments.data(), &results);
  switch (binding.returns) {
    case Returns::Nothing: return py::none();
    case Returns::One: return results[0];
    case Returns::Tuple: return py::tuple(results);
    default: return std::move(results);
  }
}

struct Definition {
  PyModuleDef python;
  PyModuleDef_Slot slots[2];
  void (*fill)(void*);
};

int fill_module(PyObject* module) {
  try {
    reinterpret_cast<Definition*>(PyModule_GetDef(module))->fill(module);
    return 0;
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_ImportError, error.what());
    return -1;
  }
}

}  // namespace

Handle undefined() { return owning({}); }
Handle share(const Handle& handle) { return owning(real(handle)); }
void release(Handle& handle) { real(handle).~Tensor(); }

int64_t property(const Handle& handle, Property property) {
  const at::Tensor& tensor = real(handle);
  switch (property) {
    case Property::Defined: return tensor.defined();
    case Property::Dim: return tensor.dim();
    case Property::Numel: return tensor.numel();
    case Property::Floating: return tensor.is_floating_point();
    case Property::Dtype: return static_cast<int64_t>(tensor.scalar_type());
    case Property::ElementSize: return tensor.element_size();
    default: return tensor.storage_offset();
  }
}

bool is_contiguous(const Handle& handle, int format) {
  return real(handle).is_contiguous(static_cast<c10::MemoryFormat>(format));
}
Extent sizes(const Handle& handle) { return {real(handle).sizes().data(), real(handle).sizes().size()}; }
Extent strides(const Handle& handle) { return {real(handle).strides().data(), real(handle).strides().size()}; }
int64_t size(const Handle& handle, int64_t dim) { return real(handle).size(dim); }
int64_t stride(const Handle& handle, int64_t dim) { return real(handle).stride(dim); }
Place place(const Handle& handle) { return place_of(real(handle).device()); }
Place place(const char* name) { return place_of(c10::Device(name)); }
void* data(const Handle& handle) { return real(handle).data_ptr(); }

void* data(const Handle& handle, int dtype) {
#define CASE(T, name) if (dtype == int(ScalarType::name)) return real(handle).data_ptr<T>();
  EACH_DTYPE(CASE)
#undef CASE
  TORCH_INTERNAL_ASSERT(false);
}

Value item(const Handle& handle, int dtype) {
#define CASE(T, name) if (dtype == int(ScalarType::name)) return number(real(handle).item<T>());
  EACH_DTYPE(CASE)
#undef CASE
  TORCH_INTERNAL_ASSERT(false);
}

Handle call(Operator op, const Value* arguments, size_t count) {
  return owning(std::move(results_of(op, arguments, count)[0]).toTensor());
}

void call(Operator op, const Value* arguments, size_t count, void (*take)(void*, const Value&), void* into) {
  for (const c10::IValue& result : results_of(op, arguments, count)) {
    if (result.isList()) {
      for (const c10::IValue& each : result.toListRef()) take(into, referring_to(each.toTensor()));
    } else if (result.isTensor()) {
      take(into, referring_to(result.toTensor()));
    } else {
      take(into, result.isDouble() ? number(result.toDouble()) : number(result.toScalar().toLong()));
    }
  }
}

Handle call_factory(Operator op, const Value* arguments, size_t count) {
  at::AutoDispatchBelowADInplaceOrView guard;
  at::Tensor made = std::move(results_of(op, arguments, count)[0]).toTensor();
  return owning(torch::autograd::make_variable(std::move(made)));
}

Handle tensor_of(Data form, int type, Span values, Value dtype, Value device, Value format) {
  c10::TensorOptions options = options_of(dtype, device);
  if (format.kind != Kind::None) options = options.memory_format(static_cast<c10::MemoryFormat>(format.integer));
#define CASE(T, name) \
  if (type == int(ScalarType::name)) return owning(torch::autograd::make_variable(tensor_from<T>(form, values, options)));
  EACH_DTYPE(CASE)
#undef CASE
  TORCH_INTERNAL_ASSERT(false);
}

Handle from_blob(void* memory, Extent sizes, const Extent* strides, Value dtype, Value device) {
  const c10::TensorOptions options = options_of(dtype, device);
  return owning(strides ? at::from_blob(memory, ints(sizes), ints(*strides), options)
                        : at::from_blob(memory, ints(sizes), options));
}

void* enter_device(Place place) {
  TORCH_CHECK(device_at(place).is_cuda(), "CUDAGuardImpl initialized with non-CUDA DeviceType: ", device_at(place).type());
  return new c10::DeviceGuard(device_at(place));
}
void leave_device(void* guard) { delete static_cast<c10::DeviceGuard*>(guard); }

void fail(Error error, const Value* words, size_t count) {
  std::ostringstream message;
  for (size_t i = 0; i < count; ++i) print(message, words[i]);
  TORCH_CHECK_INDEX(error != Error::Index, message.str());
  TORCH_CHECK_VALUE(error != Error::Value, message.str());
  TORCH_CHECK_TYPE(error != Error::Type, message.str());
  TORCH_CHECK_NOT_IMPLEMENTED(error != Error::NotImplemented, message.str());
  TORCH_CHECK(false, message.str());
}

void bind(void* module, const Binding& binding) {
  std::vector<KeptKeyword> keywords;
  for (size_t i = 0; binding.keywords && i < binding.count; ++i) {
    const Keyword& keyword = binding.keywords[i];
    py::list values;
    if (keyword.has_default) add_result(&values, keyword.default_value);
    keywords.push_back({keyword.name, keyword.has_default ? py::object(values[0]).release() : py::handle()});
  }
  py::reinterpret_borrow<py::module_>(static_cast<PyObject*>(module))
      .def(binding.name,
           [binding, name = std::string(binding.name), keywords](const py::args& given, const py::kwargs& named) {
             return invoke(binding, name, keywords, given, named);
           },
           binding.doc);
}

void add_result(void* results, const Value& value) {
  py::list& list = *static_cast<py::list*>(results);
  switch (value.kind) {
    case Kind::Tensor: return list.append(real(*value.tensor));
    case Kind::Bool: return list.append(value.integer != 0);
    case Kind::Real: return list.append(value.real);
    case Kind::UInt64: return list.append(static_cast<uint64_t>(value.integer));
    default: return list.append(value.integer);
  }
}

void* define_module(const char* name, void (*fill)(void*)) {
  auto* definition = new Definition{{PyModuleDef_HEAD_INIT, name}, {{Py_mod_exec, (void*)fill_module}, {}}, fill};
  definition->python.m_slots = definition->slots;
  return PyModuleDef_Init(&definition->python);
}

}  // namespace kerneljudge
