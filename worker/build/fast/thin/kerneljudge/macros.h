// torch's checks and type dispatch. Each expands to the same kind of statement as the original, so that
// a missing semicolon or a dangling else has the same effect.
#pragma once

#include <kerneljudge/basics.h>

#define KJ_CHECK(kj_error, kj_condition, ...)                                                   \
  if (__builtin_expect(static_cast<bool>(!(kj_condition)), 0)) {                                \
    ::kerneljudge::raise(::kerneljudge::Error::kj_error, __VA_ARGS__);                          \
  }
#define KJ_EXPECTED(kj_text)                                                                    \
  "Expected " #kj_text " to be true, but got false.  (Could this error message be improved?  "   \
  "If so, please report an enhancement request to PyTorch.)"

#define TORCH_CHECK(kj_if, ...) KJ_CHECK(Runtime, kj_if, KJ_EXPECTED(kj_if), ##__VA_ARGS__)
#define TORCH_CHECK_INDEX(kj_if, ...) KJ_CHECK(Index, kj_if, "", __VA_ARGS__)
#define TORCH_CHECK_VALUE(kj_if, ...) KJ_CHECK(Value, kj_if, "", __VA_ARGS__)
#define TORCH_CHECK_TYPE(kj_if, ...) KJ_CHECK(Type, kj_if, "", __VA_ARGS__)
#define AT_ERROR(...) do { KJ_CHECK(Runtime, false, "", __VA_ARGS__) } while (false)
#define AT_ASSERTM(kj_if, ...)                                                                  \
  do {                                                                                          \
    KJ_CHECK(Runtime, kj_if, "", #kj_if " INTERNAL ASSERT FAILED at \"" __FILE__ "\":", __LINE__, \
             ", please report a bug to PyTorch. ", __VA_ARGS__)                                 \
  } while (false)
#define AT_ASSERT(kj_if) AT_ASSERTM(kj_if, "")

#define KJ_CASE(kj_dtype, ...)                                                                  \
  case kj_dtype: {                                                                              \
    using scalar_t [[maybe_unused]] = ::kerneljudge::TypeOf<kj_dtype>::kj_type;                 \
    return __VA_ARGS__();                                                                       \
  }
#define KJ_FLOATING(...) KJ_CASE(::c10::kDouble, __VA_ARGS__) KJ_CASE(::c10::kFloat, __VA_ARGS__)
#define KJ_INTEGRAL(...)                                                                        \
  KJ_CASE(::c10::kByte, __VA_ARGS__) KJ_CASE(::c10::kChar, __VA_ARGS__)                         \
  KJ_CASE(::c10::kInt, __VA_ARGS__) KJ_CASE(::c10::kLong, __VA_ARGS__)                          \
  KJ_CASE(::c10::kShort, __VA_ARGS__)
#define KJ_SWITCH(kj_given, kj_name, ...)                                                       \
  [&] {                                                                                         \
    constexpr const char* kj_label = kj_name;                                                   \
    const ::c10::ScalarType kj_chosen = kj_given;                                               \
    switch (kj_chosen) {                                                                        \
      __VA_ARGS__                                                                               \
      default:                                                                                  \
        KJ_CHECK(NotImplemented, false, "", '"', kj_label, "\" not implemented for '", kj_chosen, "'") \
    }                                                                                           \
  }()

#define AT_DISPATCH_FLOATING_TYPES(kj_given, kj_name, ...) KJ_SWITCH(kj_given, kj_name, KJ_FLOATING(__VA_ARGS__))
#define AT_DISPATCH_INTEGRAL_TYPES(kj_given, kj_name, ...) KJ_SWITCH(kj_given, kj_name, KJ_INTEGRAL(__VA_ARGS__))
#define AT_DISPATCH_ALL_TYPES(kj_given, kj_name, ...) \
  KJ_SWITCH(kj_given, kj_name, KJ_INTEGRAL(__VA_ARGS__) KJ_FLOATING(__VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND(kj_one, kj_given, kj_name, ...) \
  KJ_SWITCH(kj_given, kj_name, KJ_FLOATING(__VA_ARGS__) KJ_CASE(kj_one, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND2(kj_one, kj_two, kj_given, kj_name, ...) \
  KJ_SWITCH(kj_given, kj_name, KJ_FLOATING(__VA_ARGS__) KJ_CASE(kj_one, __VA_ARGS__) KJ_CASE(kj_two, __VA_ARGS__))
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(kj_given, kj_name, ...) \
  AT_DISPATCH_FLOATING_TYPES_AND(::c10::kHalf, kj_given, kj_name, __VA_ARGS__)
