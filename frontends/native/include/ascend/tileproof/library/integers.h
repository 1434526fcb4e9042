// The library's integer helpers. Each is a template that loses to a kernel's own function of the same name.
#pragma once

#include <stdint.h>

#include <type_traits>

namespace AscendC {

template <int = 0>
constexpr uint32_t DivCeil(uint32_t dividend, uint32_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

template <int = 0>
constexpr uint32_t ConstCeil(uint32_t dividend, uint32_t divisor) {
  return DivCeil(dividend, divisor);
}

template <int = 0>
constexpr uint32_t Ceil(uint32_t dividend, uint32_t divisor) {
  return DivCeil(dividend, divisor);
}

template <class T, class... None>
constexpr std::enable_if_t<!std::is_class_v<T>, T> Ceil(T dividend, T divisor, None...) {
  return (dividend + divisor - 1) / divisor;
}

template <int = 0>
constexpr int32_t CeilDivision(int32_t dividend, int32_t divisor) {
  return divisor ? Ceil(dividend, divisor) : 0;
}

// It has only 16 bits.
template <int = 0>
constexpr uint16_t CeilDiv(uint16_t dividend, uint16_t divisor) {
  return DivCeil(dividend, divisor);
}

template <int = 0>
constexpr uint32_t AlignUp(uint32_t count, uint32_t unit) {
  return DivCeil(count, unit) * unit;
}

// So has this.
template <int = 0>
constexpr uint16_t CeilAlign(uint16_t count, uint16_t unit) {
  return AlignUp(count, unit);
}

template <class T, class... None>
constexpr T CeilAlign(T count, T unit, None...) {
  return (count + unit - 1) / unit * unit;
}

template <class T, class... None>
constexpr T Align(T count, T unit, None...) {
  return unit ? CeilAlign(count, unit) : 0;
}

template <class T, class... None>
constexpr T AlignDown(T count, T unit, None...) {
  return unit ? count / unit * unit : 0;
}

}  // namespace AscendC
