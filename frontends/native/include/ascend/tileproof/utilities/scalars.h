// Functions of one number, and the scalar unit's other uses of GM.
#pragma once

#include <tileproof/sync.h>
#include <tileproof/vector.h>

namespace tileproof::ascend {

// To a whole number.
inline double rounded(double value, AscendC::RoundMode mode) {
  switch (mode) {
    case AscendC::RoundMode::CAST_FLOOR: return floor(value);
    case AscendC::RoundMode::CAST_CEIL: return ceil(value);
    case AscendC::RoundMode::CAST_ROUND: return round(value);
    case AscendC::RoundMode::CAST_TRUNC: return trunc(value);
    default: return rint(value);
  }
}

// Towards zero, with the last bit set if any was lost.
inline half rounded_to_odd(float value) {
  const half near = value;
  if (near == value || value != value) return near;
  const uint16_t bits = bits_of(near) - (fabsf(near) > fabsf(value));
  return __builtin_bit_cast(half, static_cast<uint16_t>(bits | 1));
}

}  // namespace tileproof::ascend

namespace AscendC {

template <int bit>
int64_t ScalarGetCountOfValue(uint64_t word) {
  return __builtin_popcountll(bit ? word : ~word);
}

// The position of the lowest such bit, or -1.
template <int bit>
int64_t ScalarGetSFFValue(uint64_t word) {
  return __builtin_ffsll(bit ? word : ~word) - 1;
}

inline int64_t ScalarCountLeadingZero(uint64_t word) { return word ? __builtin_clzll(word) : 64; }

template <int bit>
int64_t GetBitCount(uint64_t word) {
  return ScalarGetCountOfValue<bit>(word);
}

template <int bit>
int64_t GetSFFValue(uint64_t word) {
  return ScalarGetSFFValue<bit>(word);
}

inline int64_t CountLeadingZero(uint64_t word) { return ScalarCountLeadingZero(word); }

template <class From, class To, RoundMode mode>
To ScalarCast(From value) {
  if constexpr (std::is_same_v<To, half>) {
    return tileproof::ascend::rounded_to_odd(value);
  } else {
    return value != value ? 0 : fmax(INT32_MIN, fmin(INT32_MAX, tileproof::ascend::rounded(value, mode)));
  }
}

template <class From, class To, RoundMode mode>
To Cast(From value) {
  return ScalarCast<From, To, mode>(value);
}

inline bfloat16_t ToBfloat16(float value) { return static_cast<bfloat16_t>(value); }
inline bfloat16_t Cast(float value) { return ToBfloat16(value); }
inline float Cast(bfloat16_t value) { return static_cast<float>(value); }

template <class T>
float ToFloat(T value) {
  return static_cast<float>(value);
}

template <class T>
uint64_t GetScalarBitcodeValue(T value) {
  return tileproof::ascend::bits_of(value);
}

template <class From, class To>
constexpr To GetScalarBitcodeValue(From value) {
  return __builtin_bit_cast(To, value);
}

constexpr uint32_t ConstCeil(uint32_t dividend, uint32_t divisor) { return (dividend + divisor - 1) / divisor; }

template <class T>
T ReadGmByPassDCache(T *from) {
  std::remove_cv_t<T> value;
  tileproof::ascend::fetch("ReadGmByPassDCache", PIPE_S, &value, tileproof::ascend::view_of(from));
  return value;
}

template <class T>
void WriteGmByPassDCache(T *to, tileproof::ascend::Scalar<T> value) {
  tileproof::ascend::Routine("WriteGmByPassDCache", PIPE_S).fill(tileproof::ascend::view_of(to), value);
  DataSyncBarrier<MemDsbT::DDR>();
}

}  // namespace AscendC

// Any function of the user's or of the standard library with these names is a better match.
template <class A, class B, class... None>
constexpr std::common_type_t<A, B> min(A a, B b, None...) {
  return b < a ? b : a;
}

template <class A, class B, class... None>
constexpr std::common_type_t<A, B> max(A a, B b, None...) {
  return a < b ? b : a;
}
