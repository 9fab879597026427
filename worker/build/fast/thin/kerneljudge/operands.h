// What the operators that operators.py declares take, and how each argument goes to the bridge.
#pragma once

#include <kerneljudge/basics.h>

namespace at {
inline namespace kerneljudge_at {
class Tensor;
using TensorList = ArrayRef<Tensor>;
}  // namespace kerneljudge_at
}  // namespace at

#ifdef _GLIBCXX_OPTIONAL
namespace c10 {
inline namespace kerneljudge_c10 {

struct OptionalIntArrayRef final {
  OptionalIntArrayRef() {}
  OptionalIntArrayRef(std::nullopt_t) {}
  OptionalIntArrayRef(const std::optional<IntArrayRef>& ints) : kj_ints(ints) {}
  OptionalIntArrayRef(const int64_t& only) : kj_ints(only) {}
  OptionalIntArrayRef(const std::initializer_list<int64_t>& list) : kj_ints(IntArrayRef(list)) {}
  template <class T, class = std::enable_if_t<std::is_convertible_v<T&&, IntArrayRef> && !std::is_convertible_v<T&&, int64_t>>>
  OptionalIntArrayRef(T&& ints) : kj_ints(IntArrayRef(ints)) {}
  std::optional<IntArrayRef> kj_ints;
};

}  // namespace kerneljudge_c10
}  // namespace c10
#endif

namespace kerneljudge {

// Stands for an optional of a type that the thin headers lack, such as a generator.
struct Absent {
  Absent() {}
#ifdef _GLIBCXX_OPTIONAL
  Absent(std::nullopt_t) {}
#endif
};

// No source can make one, but a list of them can make a call ambiguous.
class Dimname {
  Dimname(Handle, Handle);
};

// Stands for the parameters that no call in a source reaches. It keeps overloads apart that differ only in those.
template <int> struct Omitted {
  explicit Omitted() {}
};

template <class T> const T& given(const T& argument) { return argument; }

inline Value spanning(Kind kind, const void* first, size_t count) {
  Value made{kind, {}};
  made.span = {first, count};
  return made;
}

template <class T> auto operand(const T& argument) -> decltype(value(argument)) { return value(argument); }
inline Value operand(Absent) { return none(); }
inline Value operand(c10::MemoryFormat format) { return value(static_cast<int>(format)); }
inline Value operand(const c10::Scalar& number) { return number.kj_value; }
inline Value operand(const at::TensorList& tensors) { return spanning(Kind::Tensors, tensors.data(), tensors.size()); }
inline Value operand(const at::Tensor& tensor) {
  Value made{Kind::Tensor, {}};
  made.tensor = reinterpret_cast<Handle*>(const_cast<at::Tensor*>(&tensor));
  return made;
}
#ifdef _GLIBCXX_STRING_VIEW
inline Value operand(std::string_view text) { return spanning(Kind::Characters, text.data(), text.size()); }
#endif
#ifdef _GLIBCXX_OPTIONAL
template <class T> Value operand(const std::optional<T>& argument) { return argument ? operand(*argument) : none(); }
inline Value operand(const c10::OptionalIntArrayRef& ints) { return operand(ints.kj_ints); }
#endif

// Gathers an operator's results into what its declaration returns.
template <class T> struct Returned {
  static_assert(std::is_arithmetic_v<T>);
  static T of(Operator op, std::initializer_list<Value> arguments) {
    Value result = none();
    const auto take = [](void* into, const Value& each) { *static_cast<Value*>(into) = each; };
    call(op, arguments.begin(), arguments.size(), take, &result);
    return result.kind == Kind::Real ? static_cast<T>(result.real) : static_cast<T>(result.integer);
  }
};
#ifdef _GLIBCXX_VECTOR
template <class T> struct Returned<std::vector<T>> {
  static std::vector<T> of(Operator op, std::initializer_list<Value> arguments) {
    std::vector<T> results;
    const auto take = [](void* into, const Value& each) {
      static_cast<std::vector<T>*>(into)->push_back(*reinterpret_cast<T*>(each.tensor));
    };
    call(op, arguments.begin(), arguments.size(), take, &results);
    return results;
  }
};
#endif
#if defined(_GLIBCXX_VECTOR) && defined(_GLIBCXX_TUPLE)
template <class T, class... More> struct Returned<std::tuple<T, More...>> {
  static std::tuple<T, More...> of(Operator op, std::initializer_list<Value> arguments) {
    const std::vector<T> results = Returned<std::vector<T>>::of(op, arguments);
    size_t next = 0;
    return {results[next++], More(results[next++])...};
  }
};
#endif

}  // namespace kerneljudge
