// The library's type traits, which are those of the standard library.
#pragma once

#include <tileproof/tensor.h>

#include <limits>
#include <tuple>

namespace AscendC {

namespace Std {

using namespace std;

template <class T>
using remove_cvref_t = std::remove_cv_t<std::remove_reference_t<T>>;
template <class T, class... Types>
constexpr bool is_one_of_v = tileproof::ascend::is_one_of<T, Types...>;
template <class>
constexpr bool always_false_v = false;
template <class T>
constexpr bool is_tuple_v = false;
template <class... Types>
constexpr bool is_tuple_v<std::tuple<Types...>> = true;

template <class A, class B>
constexpr A min(A a, B b) { return b < a ? b : a; }
template <class A, class B>
constexpr A max(A a, B b) { return a < b ? b : a; }
template <class A, class B>
constexpr A ceil_div(A a, B b) { return (a + b - 1) / b; }
template <class A, class B>
constexpr A ceil_align(A a, B b) { return ceil_div(a, b) * b; }

}  // namespace Std

template <class T, T constant>
struct IntegralConstant {
  static constexpr T value = constant;
};
using TrueType = IntegralConstant<bool, true>;
using FalseType = IntegralConstant<bool, false>;

template <class A, class B>
struct IsSameType : IntegralConstant<bool, std::is_same_v<A, B>> {};

template <class T>
struct SizeOfBits : IntegralConstant<uint32_t, std::is_same_v<T, int4b_t> ? 4 : 8 * sizeof(T)> {};

template <bool is_first, class A, class B>
struct Conditional : std::conditional<is_first, A, B> {};

template <class... Types>
struct Tuple {};

template <class T, class... Types>
constexpr bool SupportType() {
  return tileproof::ascend::is_one_of<T, Types...>;
}

template <class T>
struct NumericLimits {
  static constexpr T Max() { return of_half(0x7bff, Standard::max()); }
  static constexpr T Lowest() { return of_half(0xfbff, Standard::lowest()); }
  static constexpr T Min() { return of_half(0x0400, Standard::min()); }
  static constexpr T DeNormMin() { return of_half(0x0001, Standard::denorm_min()); }
  static constexpr T Infinity() { return of_half(0x7c00, Standard::infinity()); }
  static constexpr T NegativeInfinity() { return -Infinity(); }
  static constexpr T QuietNaN() { return of_half(0x7e00, Standard::quiet_NaN()); }

 private:
  using Standard = std::numeric_limits<T>;

  // The standard library may not know `half`.
  static constexpr T of_half(uint16_t bits, T otherwise) {
    return std::is_same_v<T, half> ? static_cast<T>(__builtin_bit_cast(half, bits)) : otherwise;
  }
};

}  // namespace AscendC
