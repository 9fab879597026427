// What load_inline puts before every C++ source: the tensor library, and bindings for plain functions.
#pragma once

// Python.h brings these two, and with them the overloads of abs and sqrt in the global namespace.
#include <math.h>
#include <stdlib.h>

#include <torch/types.h>

namespace kerneljudge {

template <class T> constexpr Kind kind_of() {
  if constexpr (std::is_same_v<T, at::Tensor>) {
    return Kind::Tensor;
  } else if constexpr (std::is_same_v<T, bool>) {
    return Kind::Bool;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return Kind::Real;
  } else {
    static_assert(std::is_same_v<T, int> || std::is_same_v<T, unsigned> || (std::is_integral_v<T> && sizeof(T) == 8),
                  "the thin headers cannot bind this type");
    if constexpr (sizeof(T) == 4) return std::is_signed_v<T> ? Kind::Int32 : Kind::UInt32;
    else return std::is_signed_v<T> ? Kind::Int64 : Kind::UInt64;
  }
}

template <class T> struct Argument {
  static constexpr Parameter parameter{kind_of<T>(), Holder::Plain};
  static std::conditional_t<std::is_class_v<T>, T&, T> of(const Value& given) {
    if constexpr (std::is_class_v<T>) return *reinterpret_cast<T*>(given.tensor);
    else if constexpr (std::is_floating_point_v<T>) return static_cast<T>(given.real);
    else return static_cast<T>(given.integer);
  }
};
template <> struct Argument<c10::IntArrayRef> {
  static constexpr Parameter parameter{Kind::Ints, Holder::Plain};
  static c10::IntArrayRef of(const Value& given) { return {given.ints.values, given.ints.count}; }
};
#ifdef _BASIC_STRING_H
template <> struct Argument<std::string> {
  static constexpr Parameter parameter{Kind::Characters, Holder::Plain};
  static std::string of(const Value& given) { return {static_cast<const char*>(given.span.first), given.span.count}; }
};
#endif
#ifdef _GLIBCXX_OPTIONAL
template <class T> struct Argument<std::optional<T>> {
  static constexpr Parameter parameter{kind_of<T>(), Holder::Optional};
  static std::optional<T> of(const Value& given) {
    if (given.kind == Kind::None) return std::nullopt;
    return Argument<T>::of(given);
  }
};
#endif
#ifdef _GLIBCXX_VECTOR
template <class T> struct Argument<std::vector<T>> {
  static constexpr Parameter parameter{kind_of<T>(), Holder::Vector};
  static std::vector<T> of(const Value& given) {
    const Value* items = static_cast<const Value*>(given.span.first);
    std::vector<T> all;
    for (size_t i = 0; i < given.span.count; ++i) all.push_back(Argument<T>::of(items[i]));
    return all;
  }
};
#endif

template <class T> struct Result {
  static constexpr Returns returns = Returns::One;
  static void add(void* results, const T& result) {
    kind_of<T>();
    add_result(results, operand(result));
  }
};
template <> struct Result<void> { static constexpr Returns returns = Returns::Nothing; };
#ifdef _GLIBCXX_VECTOR
template <class T> struct Result<std::vector<T>> {
  static constexpr Returns returns = Returns::List;
  static void add(void* results, const std::vector<T>& all) {
    for (const T& each : all) Result<T>::add(results, each);
    static_assert(Result<T>::returns == Returns::One);
  }
};
#endif
#ifdef _GLIBCXX_TUPLE
template <class... T> struct Result<std::tuple<T...>> {
  static constexpr Returns returns = Returns::Tuple;
  static void add(void* results, const std::tuple<T...>& all) {
    std::apply([&](const T&... each) { (Result<T>::add(results, each), ...); }, all);
    static_assert(((Result<T>::returns == Returns::One) && ...));
  }
};
#endif

struct WithDefault { Keyword kj_keyword; };
struct Named {
  explicit Named(const char* name) : kj_name(name) {}
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>> WithDefault operator=(T number) const {
    kind_of<T>();
    return {{kj_name, true, operand(number)}};
  }
  const char* kj_name;
};

// What follows the function in a call of def.
struct Extras {
  void take(const char* text) { doc = text; }
  void take(const Named& named) { *next++ = {named.kj_name, false, {}}; }
  void take(const WithDefault& named) { *next++ = named.kj_keyword; }
  const char* doc;
  Keyword* next;
};

template <class F> struct Bindable;
template <class R, class... A> struct Bindable<R (*)(A...)> {
  template <size_t... I> static void spread(void (*erased)(), Value* given, void* results, std::index_sequence<I...>) {
    const auto function = reinterpret_cast<R (*)(A...)>(erased);
    if constexpr (std::is_void_v<R>) function(Argument<std::decay_t<A>>::of(given[I])...);
    else Result<R>::add(results, function(Argument<std::decay_t<A>>::of(given[I])...));
  }
  static void invoke(void (*erased)(), Value* given, void* results) {
    spread(erased, given, results, std::index_sequence_for<A...>());
  }
  template <class... Extra>
  static void define(void* module, const char* name, R (*function)(A...), bool wrapped, const Extra&... extras) {
    constexpr size_t named = (size_t(0) + ... + std::is_class_v<Extra>);
    static_assert(named == 0 || named == sizeof...(A), "py::arg must name every parameter");
    static constexpr Parameter parameters[] = {Argument<std::decay_t<A>>::parameter..., {}};
    Keyword keywords[named + 1];
    Extras given{"", keywords};
    (given.take(extras), ...);
    bind(module, {name, given.doc, parameters, sizeof...(A), named ? keywords : nullptr, Result<R>::returns, wrapped,
                  reinterpret_cast<void (*)()>(function), invoke});
  }
};

template <class F> struct Wrapped { F* function; };

struct Module {
  template <class F, class... Extra> Module& def(const char* name, F* function, const Extra&... extras) {
    Bindable<F*>::define(kj_module, name, function, false, extras...);
    return *this;
  }
  template <class F, class... Extra> Module& def(const char* name, Wrapped<F> wrapped, const Extra&... extras) {
    Bindable<F*>::define(kj_module, name, wrapped.function, true, extras...);
    return *this;
  }
  struct Doc { void operator=(const char*) && {} };
  Doc doc() const { return {}; }  // Nothing reads it.
  void* kj_module;
};

}  // namespace kerneljudge

namespace pybind11 {
using module_ = kerneljudge::Module;
using module = module_;
using arg = kerneljudge::Named;
}  // namespace pybind11
namespace py = pybind11;

namespace torch {
template <class F> kerneljudge::Wrapped<F> wrap_pybind_function(F& function) { return {function}; }

namespace cuda {
void synchronize(int64_t device_index = -1);
}
}  // namespace torch

#define KJ_STRING(kj_name) #kj_name
#define KJ_MODULE(kj_name, kj_variable)                                                  \
  static void kj_fill_##kj_name(::kerneljudge::Module&);                                 \
  extern "C" __attribute__((visibility("default"))) void* PyInit_##kj_name() {           \
    return ::kerneljudge::define_module(KJ_STRING(kj_name), [](void* kj_raw) {           \
      ::kerneljudge::Module kj_made{kj_raw};                                             \
      kj_fill_##kj_name(kj_made);                                                        \
    });                                                                                  \
  }                                                                                      \
  void kj_fill_##kj_name(::kerneljudge::Module& kj_variable)
#define PYBIND11_MODULE(kj_name, kj_variable) KJ_MODULE(kj_name, kj_variable)
