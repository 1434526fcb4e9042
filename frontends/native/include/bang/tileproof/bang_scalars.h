// BANG C's functions of one number, which the host computes.
#pragma once

#define TILEPROOF_LOAD_AND_STORE(memory)                   \
  template <class T>                                       \
  T __load_##memory(const T *from) { return *from; }       \
  template <class T, class Value>                          \
  void __store_##memory(T *to, Value value) { *to = value; }
TILEPROOF_LOAD_AND_STORE(gdram)
TILEPROOF_LOAD_AND_STORE(nram)
TILEPROOF_LOAD_AND_STORE(sram)

// The model rounds and saturates these as it does their vector forms.
#define TILEPROOF_CONVERSION(From, To, name) \
  inline To name(From value) { return tileproof::call<To>(#name, value); }
#define TILEPROOF_CONVERSIONS(From, To, name)  \
  TILEPROOF_CONVERSION(From, To, name)         \
  TILEPROOF_CONVERSION(From, To, name##_tz)    \
  TILEPROOF_CONVERSION(From, To, name##_dn)    \
  TILEPROOF_CONVERSION(From, To, name##_up)    \
  TILEPROOF_CONVERSION(From, To, name##_rd)    \
  TILEPROOF_CONVERSION(From, To, name##_rn)
TILEPROOF_CONVERSIONS(float, half, __float2half)
TILEPROOF_CONVERSIONS(float, bfloat16_t, __float2bfloat16)
TILEPROOF_CONVERSIONS(float, int32_t, __float2int)
TILEPROOF_CONVERSIONS(float, int32_t, __float2int32)
TILEPROOF_CONVERSIONS(float, int16_t, __float2int16)
TILEPROOF_CONVERSIONS(half, int32_t, __half2int)
TILEPROOF_CONVERSIONS(half, int32_t, __half2int32)
TILEPROOF_CONVERSIONS(half, int16_t, __half2int16)
TILEPROOF_CONVERSIONS(int32_t, float, __int2float)
TILEPROOF_CONVERSIONS(int32_t, float, __int322float)
inline float __half2float(half value) { return value; }
inline float __half2float_rd(half value) { return value; }
inline float __bfloat162float(bfloat16_t value) { return value; }

// C++ would find a 16-bit float as near to `double` as to `float`.
#define TILEPROOF_WIDENED(Result, name)                                             \
  inline Result name(half value) { return ::name(static_cast<float>(value)); }      \
  inline Result name(bfloat16_t value) { return ::name(static_cast<float>(value)); } \
  namespace std {                                                                   \
  using ::name;                                                                     \
  }
TILEPROOF_WIDENED(float, abs)
TILEPROOF_WIDENED(float, ceil)
TILEPROOF_WIDENED(float, cos)
TILEPROOF_WIDENED(float, exp)
TILEPROOF_WIDENED(float, fabs)
TILEPROOF_WIDENED(float, floor)
TILEPROOF_WIDENED(float, log)
TILEPROOF_WIDENED(float, round)
TILEPROOF_WIDENED(float, sin)
TILEPROOF_WIDENED(float, sqrt)
TILEPROOF_WIDENED(float, tanh)
TILEPROOF_WIDENED(bool, isfinite)
TILEPROOF_WIDENED(bool, isinf)
TILEPROOF_WIDENED(bool, isnan)

// Older C++ libraries leave these out.
namespace std {
using ::ceilf, ::cosf, ::expf, ::fabsf, ::floorf, ::fmodf, ::logf, ::powf, ::sinf, ::sqrtf, ::tanhf;
}

inline float rsqrtf(float value) { return 1 / sqrtf(value); }

inline float __cn_scalar_cos_f32(float angle) { return cosf(angle); }
inline float __cn_scalar_sin_f32(float angle) { return sinf(angle); }
inline half __cn_scalar_cos_f16(half angle) { return cosf(angle); }
inline half __cn_scalar_sin_f16(half angle) { return sinf(angle); }

// Any function of the user's or of the standard library with these names is a better match.
template <class A, class B, class... None>
std::common_type_t<A, B> min(A a, B b, None...) { return b < a ? b : a; }
template <class A, class B, class... None>
std::common_type_t<A, B> max(A a, B b, None...) { return a < b ? b : a; }
