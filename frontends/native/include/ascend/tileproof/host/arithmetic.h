// The small functions that operators share between their hosts and their kernels. A zero divisor does not trap.
#pragma once

#include <stdint.h>

namespace Ops::Base {

template <class T>
constexpr T FloorDiv(T value, T divisor) {
  return divisor == 0 ? value : value / divisor;
}

template <class T>
constexpr T CeilDiv(T value, T divisor) {
  if (divisor == 0) return value;
  const bool is_cut_down = value % divisor != 0 && (value < 0) == (divisor < 0);
  return value / divisor + is_cut_down;
}

template <class T>
constexpr T FloorAlign(T value, T unit) {
  return FloorDiv(value, unit) * unit;
}

template <class T>
constexpr T CeilAlign(T value, T unit) {
  return CeilDiv(value, unit) * unit;
}

// On the host, each takes a context.
template <class... Context>
constexpr uint32_t GetUbBlockSize(Context...) {
  return 32;
}

template <class... Context>
constexpr uint32_t GetVRegSize(Context...) {
  return 256;
}

}  // namespace Ops::Base
