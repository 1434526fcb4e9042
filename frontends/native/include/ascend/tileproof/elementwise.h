// The vector instructions that work element by element, in count form and with a mask.
#pragma once

#include <tileproof/lanes.h>

// Each takes its name, its recipe, and the types that the 910B has it for. Kernels pass some of these as
// template arguments, so the types of their parameters are exactly the vendor's.
#define TILEPROOF_UNARY(name, recipe, ...)                                                                           \
  template <class T, bool sets_mask = true>                                                                          \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, tileproof::ascend::GivenMask mask, uint8_t repeats,   \
            const UnaryRepeatParams &by) {                                                                           \
    using namespace tileproof::ascend;                                                                               \
    require_type<PrimT<T>, __VA_ARGS__>(#name);                                                                      \
    map_lanes(#name, recipe, {result(to, by), source(a, by)}, mask_of<sets_mask>(mask), repeats);                    \
  }                                                                                                                  \
  template <class T>                                                                                                 \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, const int32_t &count) {                               \
    using namespace tileproof::ascend;                                                                               \
    require_type<PrimT<T>, __VA_ARGS__>(#name);                                                                      \
    map_lanes(#name, recipe, {to, a}, counted(count), 1);                                                            \
  }

// `c` is what the result held.
#define TILEPROOF_BINARY(name, recipe, ...)                                                                          \
  template <class T, bool sets_mask = true>                                                                          \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, const LocalTensor<T> &b,                              \
            tileproof::ascend::GivenMask mask, uint8_t repeats, const BinaryRepeatParams &by) {                      \
    using namespace tileproof::ascend;                                                                               \
    require_type<PrimT<T>, __VA_ARGS__>(#name);                                                                      \
    map_pairs(#name, recipe, result(to, by), first_source(a, by), second_source(b, by), mask_of<sets_mask>(mask),    \
              repeats);                                                                                              \
  }                                                                                                                  \
  template <class T, bool sets_mask = true>                                                                          \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, const LocalTensor<T> &b, uint64_t mask,               \
            uint8_t repeats, const BinaryRepeatParams &by) {                                                         \
    name<T, sets_mask>(to, a, b, tileproof::ascend::GivenMask(mask), repeats, by);                                   \
  }                                                                                                                  \
  template <class T>                                                                                                 \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, const LocalTensor<T> &b, const int32_t &count) {      \
    using namespace tileproof::ascend;                                                                               \
    require_type<PrimT<T>, __VA_ARGS__>(#name);                                                                      \
    map_pairs(#name, recipe, to, a, b, counted(count), 1);                                                           \
  }

// `b` is the number. If the count form does not set the mask, it ignores its count.
#define TILEPROOF_WITH_NUMBER(name, recipe, ...)                                                                     \
  template <class T, bool sets_mask = true>                                                                          \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, tileproof::ascend::Scalar<T> b,                       \
            tileproof::ascend::GivenMask mask, uint8_t repeats, const UnaryRepeatParams &by) {                       \
    using namespace tileproof::ascend;                                                                               \
    require_type<PrimT<T>, __VA_ARGS__>(#name);                                                                      \
    map_lanes(#name, recipe, {result(to, by), source(a, by), b}, mask_of<sets_mask>(mask), repeats);                 \
  }                                                                                                                  \
  template <class T, bool sets_mask = true>                                                                          \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, tileproof::ascend::Scalar<T> b, int32_t count) {      \
    using namespace tileproof::ascend;                                                                               \
    require_type<PrimT<T>, __VA_ARGS__>(#name);                                                                      \
    map_lanes(#name, recipe, {to, a, b}, sets_mask ? counted(count) : state().mask, 1);                              \
  }                                                                                                                  \
  template <class T, class Number, bool sets_mask = true, class... Rest>                                             \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, tileproof::ascend::Scalar<Number> b, Rest... rest) {  \
    name<T, sets_mask>(to, a, b, rest...);                                                                           \
  }

// The count form takes 32-bit integers too, but still counts in 16 bits.
#define TILEPROOF_BITWISE(name, recipe)                                                                              \
  template <class T, bool sets_mask = true>                                                                          \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, const LocalTensor<T> &b,                              \
            tileproof::ascend::GivenMask mask, uint8_t repeats, const BinaryRepeatParams &by) {                      \
    using namespace tileproof::ascend;                                                                               \
    require_type<PrimT<T>, int16_t, uint16_t>(#name);                                                                \
    map_pairs(#name, recipe, result(to, by), first_source(a, by), second_source(b, by), mask_of<sets_mask>(mask),    \
              repeats);                                                                                              \
  }                                                                                                                  \
  template <class T>                                                                                                 \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, const LocalTensor<T> &b, int32_t count) {             \
    using namespace tileproof::ascend;                                                                               \
    map_pairs(#name, recipe, halves_of(view_of(to)), halves_of(view_of(a)), halves_of(view_of(b)), counted(count), 1); \
  }

namespace tileproof::ascend {

inline View halves_of(const View &view) { return view.as<uint16_t>(); }

inline void map_pairs(const char *name, const char *recipe, const Strided &to, const Strided &a, const Strided &b,
                      const Mask &mask, int64_t repeats) {
  if (strstr(recipe, "c ")) return map_lanes(name, recipe, {to, a, b, to}, mask, repeats);
  map_lanes(name, recipe, {to, a, b}, mask, repeats);
}

constexpr const char *leaky_relu = "a 0 less a b mul a select";
constexpr const char *add_product = "a result b result c fma";

// The product is in the result's type, which may be wider.
template <class To, class From>
void require_product_types(const char *name) {
  require_type<To, half, float>(name);
  require_type<From, half, To>(name);
}

template <class T>
void require_shift(const char *name, int64_t places) {
  require_type<T, int16_t, uint16_t, int32_t, uint32_t>(name);
  const bool is_defined = places >= 0 && places <= static_cast<int64_t>(8 * sizeof(T));
  if (!is_defined && !is_cube()) unmodelled("`", name, "` of ", name_of_type<T>(), " by ", places, " places");
}

// The manual says that a signed integer keeps its sign bit, but the vendor's own kernels shift into it.
template <class T>
void shift_left(const char *name, const Strided &to, const Strided &a, int64_t places, const Mask &mask,
                int64_t repeats) {
  require_shift<T>(name, places);
  map_lanes(name, "a b shift-left", {to, a, static_cast<T>(places)}, mask, repeats);
}

// To round is to add the last bit that is shifted out. Only signed integers do.
template <class T>
void shift_right(const char *name, const Strided &to, const Strided &a, int64_t places, const Mask &mask,
                 int64_t repeats, bool rounds) {
  require_shift<T>(name, places);
  const bool adds = rounds && std::is_signed_v<T> && places > 0;
  const char *recipe = adds ? "a b shift-right a b 1 sub shift-right 1 and add" : "a b shift-right";
  map_lanes(name, recipe, {to, a, static_cast<T>(places)}, mask, repeats);
}

// The vendor's own kernels give a block stride of 0 where they mean 1.
template <class T>
void duplicate(const char *name, Strided to, T value, const Mask &mask, int64_t repeats) {
  if (to.block_stride == 0) to.block_stride = 1;
  require_type<T, half, bfloat16_t, float, int16_t, uint16_t, int32_t, uint32_t>(name);
  map_lanes(name, "a", {to, bits_of(value)}, mask, repeats);
}

}  // namespace tileproof::ascend

namespace AscendC {

TILEPROOF_UNARY(Abs, "a abs", half, float)
TILEPROOF_UNARY(Exp, "a exp", half, float)
TILEPROOF_UNARY(Ln, "a log", half, float)
TILEPROOF_UNARY(Not, "a not", int16_t, uint16_t)
TILEPROOF_UNARY(Reciprocal, "a reciprocal", half, float)
TILEPROOF_UNARY(Relu, "a relu", half, float, int32_t)
TILEPROOF_UNARY(Rsqrt, "a rsqrt", half, float)
TILEPROOF_UNARY(Sqrt, "a sqrt", half, float)

TILEPROOF_BINARY(Add, "a b add", half, float, int16_t, int32_t)
TILEPROOF_BINARY(Sub, "a b sub", half, float, int16_t, int32_t)
TILEPROOF_BINARY(Mul, "a b mul", half, float, int16_t, int32_t)
TILEPROOF_BINARY(Div, "a b div", half, float)
TILEPROOF_BINARY(Max, "a b max", half, float, int16_t, int32_t)
TILEPROOF_BINARY(Min, "a b min", half, float, int16_t, int32_t)
TILEPROOF_BINARY(AddRelu, "a b add relu", half, float, int16_t)
TILEPROOF_BINARY(SubRelu, "a b sub relu", half, float, int16_t)
TILEPROOF_BINARY(FusedMulAdd, "a c b fma", half, float)
TILEPROOF_BINARY(FusedMulAddRelu, "a c b fma relu", half, float)
TILEPROOF_BINARY(MulAddRelu, "a c b fma relu", half, float)
TILEPROOF_BITWISE(And, "a b and")
TILEPROOF_BITWISE(Or, "a b or")

TILEPROOF_WITH_NUMBER(Adds, "a b add", half, float, int16_t, int32_t)
TILEPROOF_WITH_NUMBER(Muls, "a b mul", half, float, int16_t, int32_t)
TILEPROOF_WITH_NUMBER(Maxs, "a b max", half, float, int16_t, int32_t)
TILEPROOF_WITH_NUMBER(Mins, "a b min", half, float, int16_t, int32_t)
TILEPROOF_WITH_NUMBER(LeakyRelu, leaky_relu, half, float)

template <class T, bool sets_mask = true>
void ShiftLeft(const LocalTensor<T> &to, const LocalTensor<T> &a, tileproof::ascend::Scalar<T> places,
               tileproof::ascend::GivenMask mask, uint8_t repeats, const UnaryRepeatParams &by) {
  using namespace tileproof::ascend;
  shift_left<PrimT<T>>("ShiftLeft", result(to, by), source(a, by), places, mask_of<sets_mask>(mask), repeats);
}

template <class T, bool sets_mask = true>
void ShiftLeft(const LocalTensor<T> &to, const LocalTensor<T> &a, tileproof::ascend::Scalar<T> places, int32_t count) {
  using namespace tileproof::ascend;
  shift_left<PrimT<T>>("ShiftLeft", to, a, places, sets_mask ? counted(count) : state().mask, 1);
}

template <class T, bool sets_mask = true>
void ShiftRight(const LocalTensor<T> &to, const LocalTensor<T> &a, tileproof::ascend::Scalar<T> places,
                tileproof::ascend::GivenMask mask, uint8_t repeats, const UnaryRepeatParams &by, bool rounds = false) {
  using namespace tileproof::ascend;
  shift_right<PrimT<T>>("ShiftRight", result(to, by), source(a, by), places, mask_of<sets_mask>(mask), repeats, rounds);
}

template <class T, bool sets_mask = true>
void ShiftRight(const LocalTensor<T> &to, const LocalTensor<T> &a, tileproof::ascend::Scalar<T> places, int32_t count) {
  using namespace tileproof::ascend;
  shift_right<PrimT<T>>("ShiftRight", to, a, places, sets_mask ? counted(count) : state().mask, 1, false);
}

template <class T, class U, bool sets_mask = true>
void Axpy(const LocalTensor<T> &to, const LocalTensor<U> &a, tileproof::ascend::Scalar<U> b,
          tileproof::ascend::GivenMask mask, uint8_t repeats, const UnaryRepeatParams &by) {
  using namespace tileproof::ascend;
  require_product_types<PrimT<T>, PrimT<U>>("Axpy");
  map_pairs("Axpy", add_product, result(to, by), source(a, by), b, mask_of<sets_mask>(mask), repeats);
}

template <class T, class U>
void Axpy(const LocalTensor<T> &to, const LocalTensor<U> &a, tileproof::ascend::Scalar<U> b, int32_t count) {
  using namespace tileproof::ascend;
  require_product_types<PrimT<T>, PrimT<U>>("Axpy");
  map_pairs("Axpy", add_product, to, a, b, counted(count), 1);
}

template <class T, class U, bool sets_mask = true>
void MulAddDst(const LocalTensor<T> &to, const LocalTensor<U> &a, const LocalTensor<U> &b,
               tileproof::ascend::GivenMask mask, uint8_t repeats, const BinaryRepeatParams &by) {
  using namespace tileproof::ascend;
  require_product_types<PrimT<T>, PrimT<U>>("MulAddDst");
  map_pairs("MulAddDst", add_product, result(to, by), first_source(a, by), second_source(b, by),
            mask_of<sets_mask>(mask), repeats);
}

template <class T, class U>
void MulAddDst(const LocalTensor<T> &to, const LocalTensor<U> &a, const LocalTensor<U> &b, int32_t count) {
  using namespace tileproof::ascend;
  require_product_types<PrimT<T>, PrimT<U>>("MulAddDst");
  map_pairs("MulAddDst", add_product, to, a, b, counted(count), 1);
}

template <class T, bool sets_mask = true>
void Duplicate(const LocalTensor<T> &to, tileproof::ascend::Scalar<T> value, tileproof::ascend::GivenMask mask,
               uint8_t repeats, uint16_t block_stride, uint8_t repeat_stride) {
  using namespace tileproof::ascend;
  duplicate("Duplicate", {to, block_stride, repeat_stride}, value, mask_of<sets_mask>(mask), repeats);
}

template <class T>
void Duplicate(const LocalTensor<T> &to, tileproof::ascend::Scalar<T> value, int32_t count) {
  tileproof::ascend::duplicate("Duplicate", to, value, tileproof::ascend::counted(count), 1);
}

}  // namespace AscendC

#undef TILEPROOF_UNARY
#undef TILEPROOF_BINARY
#undef TILEPROOF_WITH_NUMBER
#undef TILEPROOF_BITWISE
