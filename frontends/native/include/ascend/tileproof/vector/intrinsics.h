// The compiler's own vector instructions, on pointers into UB. They take the mask as it is.
#pragma once

#include <tileproof/elementwise.h>
#include <tileproof/vector/casts.h>
#include <tileproof/vector/comparisons.h>
#include <tileproof/vector/folds.h>
#include <tileproof/vector/gathers.h>
#include <tileproof/vector/transposes.h>

typedef enum { VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX } Order_t;

namespace tileproof::ascend {

template <class T>
View raw(const T *pointer) {
  return view_at<T>(reinterpret_cast<uint64_t>(pointer));
}

template <class T>
const T *in_ub(const T *pointer) {
  return reinterpret_cast<const T *>(raw(pointer).address);
}

}  // namespace tileproof::ascend

// The strides that end most lists of parameters, and the operands that they make.
#define TILEPROOF_TWO_STRIDES \
  uint8_t repeats, uint16_t to_block, uint16_t a_block, uint16_t to_repeat, uint16_t a_repeat
#define TILEPROOF_THREE_STRIDES \
  uint8_t repeats, uint8_t to_block, uint8_t a_block, uint8_t b_block, uint8_t to_repeat, uint8_t a_repeat, \
      uint8_t b_repeat
#define TILEPROOF_OPERAND(name) {tileproof::ascend::raw(name), name##_block, name##_repeat}
#define TILEPROOF_MASK tileproof::ascend::state().mask

#define TILEPROOF_UNARY(name, recipe)                                                                                \
  template <class T>                                                                                                 \
  void name(T *to, const T *a, TILEPROOF_TWO_STRIDES) {                                                              \
    using namespace tileproof::ascend;                                                                               \
    map_lanes(#name, recipe, {TILEPROOF_OPERAND(to), TILEPROOF_OPERAND(a)}, TILEPROOF_MASK, repeats);                \
  }
#define TILEPROOF_BINARY(name, recipe)                                                                               \
  template <class T, class U>                                                                                        \
  void name(T *to, const U *a, const U *b, TILEPROOF_THREE_STRIDES) {                                                \
    tileproof::ascend::map_pairs(#name, recipe, TILEPROOF_OPERAND(to), TILEPROOF_OPERAND(a), TILEPROOF_OPERAND(b),   \
                                 TILEPROOF_MASK, repeats);                                                           \
  }
#define TILEPROOF_WITH_NUMBER(name, recipe)                                                                          \
  template <class T, class U>                                                                                        \
  void name(T *to, const U *a, tileproof::ascend::Scalar<U> b, TILEPROOF_TWO_STRIDES, bool = false, bool = false) {  \
    using namespace tileproof::ascend;                                                                               \
    map_pairs(#name, recipe, TILEPROOF_OPERAND(to), TILEPROOF_OPERAND(a), b, TILEPROOF_MASK, repeats);               \
  }

TILEPROOF_UNARY(vabs, "a abs")
TILEPROOF_UNARY(vexp, "a exp")
TILEPROOF_UNARY(vln, "a log")
TILEPROOF_UNARY(vnot, "a not")
TILEPROOF_UNARY(vrec, "a reciprocal")
TILEPROOF_UNARY(vrelu, "a relu")
TILEPROOF_UNARY(vrsqrt, "a rsqrt")
TILEPROOF_UNARY(vsqrt, "a sqrt")
TILEPROOF_BINARY(vadd, "a b add")
TILEPROOF_BINARY(vsub, "a b sub")
TILEPROOF_BINARY(vmul, "a b mul")
TILEPROOF_BINARY(vdiv, "a b div")
TILEPROOF_BINARY(vmax, "a b max")
TILEPROOF_BINARY(vmin, "a b min")
TILEPROOF_BINARY(vand, "a b and")
TILEPROOF_BINARY(vor, "a b or")
TILEPROOF_BINARY(vmadd, "a c b fma")
TILEPROOF_BINARY(vmla, tileproof::ascend::add_product)
TILEPROOF_WITH_NUMBER(vadds, "a b add")
TILEPROOF_WITH_NUMBER(vmuls, "a b mul")
TILEPROOF_WITH_NUMBER(vmaxs, "a b max")
TILEPROOF_WITH_NUMBER(vmins, "a b min")
TILEPROOF_WITH_NUMBER(vlrelu, tileproof::ascend::leaky_relu)
TILEPROOF_WITH_NUMBER(vaxpy, tileproof::ascend::add_product)

template <class T>
void vshl(T *to, const T *a, uint32_t places, TILEPROOF_TWO_STRIDES) {
  using namespace tileproof::ascend;
  shift_left<T>("vshl", TILEPROOF_OPERAND(to), TILEPROOF_OPERAND(a), places, TILEPROOF_MASK, repeats);
}

template <class T>
void vshr(T *to, const T *a, int32_t places, TILEPROOF_TWO_STRIDES, bool rounds = false) {
  using namespace tileproof::ascend;
  shift_right<T>("vshr", TILEPROOF_OPERAND(to), TILEPROOF_OPERAND(a), places, TILEPROOF_MASK, repeats, rounds);
}

template <class T>
void vector_dup(T *to, tileproof::ascend::Scalar<T> value, uint8_t repeats, uint16_t to_block, uint16_t,
                uint16_t to_repeat, uint16_t) {
  tileproof::ascend::duplicate("vector_dup", TILEPROOF_OPERAND(to), value, TILEPROOF_MASK, repeats);
}

// The last letter of a conversion's name is its rounding.
#define TILEPROOF_CAST(name, From, To, mode)                                                                         \
  template <int = 0>                                                                                                 \
  void vconv_##name(void *to, const void *a, TILEPROOF_TWO_STRIDES) {                                                \
    using namespace tileproof::ascend;                                                                               \
    cast<To, From>("vconv_" #name, {raw(static_cast<To *>(to)), to_block, to_repeat},                                \
                   {raw(static_cast<const From *>(a)), a_block, a_repeat}, AscendC::RoundMode::CAST_##mode,          \
                   TILEPROOF_MASK, repeats);                                                                         \
  }
#define TILEPROOF_DIRECTED(name, From, To)                                                                           \
  TILEPROOF_CAST(name##r, From, To, RINT) TILEPROOF_CAST(name##f, From, To, FLOOR)                                   \
  TILEPROOF_CAST(name##c, From, To, CEIL) TILEPROOF_CAST(name##a, From, To, ROUND)                                   \
  TILEPROOF_CAST(name##z, From, To, TRUNC)
#define TILEPROOF_EITHER(name, From, To) TILEPROOF_CAST(name, From, To, NONE) TILEPROOF_DIRECTED(name, From, To)

TILEPROOF_EITHER(f322f16, float, half)
TILEPROOF_EITHER(f162s4, half, AscendC::int4b_t)
TILEPROOF_EITHER(f162s8, half, int8_t)
TILEPROOF_EITHER(f162u8, half, uint8_t)
TILEPROOF_EITHER(s162f16, int16_t, half)
TILEPROOF_EITHER(s322f32, int32_t, float)
TILEPROOF_DIRECTED(f322f32, float, float)
TILEPROOF_DIRECTED(f322bf16, float, bfloat16_t)
TILEPROOF_DIRECTED(f322s16, float, int16_t)
TILEPROOF_DIRECTED(f322s32, float, int32_t)
TILEPROOF_DIRECTED(f322s64, float, int64_t)
TILEPROOF_DIRECTED(f162s16, half, int16_t)
TILEPROOF_DIRECTED(f162s32, half, int32_t)
TILEPROOF_DIRECTED(bf162s32, bfloat16_t, int32_t)
TILEPROOF_DIRECTED(s642f32, int64_t, float)
TILEPROOF_CAST(f322f16o, float, half, ODD)
TILEPROOF_CAST(f162f32, half, float, NONE)
TILEPROOF_CAST(bf162f32, bfloat16_t, float, NONE)
TILEPROOF_CAST(s42f16, AscendC::int4b_t, half, NONE)
TILEPROOF_CAST(s82f16, int8_t, half, NONE)
TILEPROOF_CAST(u82f16, uint8_t, half, NONE)
TILEPROOF_CAST(s162f32, int16_t, float, NONE)
TILEPROOF_CAST(s322s16, int32_t, int16_t, NONE)
TILEPROOF_CAST(s322s64, int32_t, int64_t, NONE)
TILEPROOF_CAST(s642s32, int64_t, int32_t, NONE)
TILEPROOF_CAST(deq, int32_t, half, NONE)

#define TILEPROOF_COMPARISONS(suffix, mode)                                                                          \
  template <class T>                                                                                                 \
  void vcmpv_##suffix(uint8_t *to, const T *a, const T *b, TILEPROOF_THREE_STRIDES) {                                \
    using namespace tileproof::ascend;                                                                               \
    compare<T>("vcmpv_" #suffix, raw(to), TILEPROOF_OPERAND(a), TILEPROOF_OPERAND(b), AscendC::CMPMODE::mode,        \
               repeats);                                                                                             \
  }                                                                                                                  \
  template <class T>                                                                                                 \
  void vcmpvs_##suffix(uint8_t *to, const T *a, tileproof::ascend::Scalar<T> b, TILEPROOF_TWO_STRIDES) {             \
    using namespace tileproof::ascend;                                                                               \
    compare<T>("vcmpvs_" #suffix, raw(to), TILEPROOF_OPERAND(a), b, AscendC::CMPMODE::mode, repeats);                \
  }                                                                                                                  \
  template <class T>                                                                                                 \
  void vcmp_##suffix(const T *a, const T *b, TILEPROOF_THREE_STRIDES) {                                              \
    using namespace tileproof::ascend;                                                                               \
    if (repeats != 1) unmodelled("`vcmp_" #suffix "` of ", repeats, " repeats");                                     \
    compare_into_register<T>("vcmp_" #suffix, TILEPROOF_OPERAND(a), TILEPROOF_OPERAND(b), AscendC::CMPMODE::mode,    \
                             TILEPROOF_MASK);                                                                        \
  }

TILEPROOF_COMPARISONS(lt, LT)
TILEPROOF_COMPARISONS(gt, GT)
TILEPROOF_COMPARISONS(eq, EQ)
TILEPROOF_COMPARISONS(le, LE)
TILEPROOF_COMPARISONS(ge, GE)
TILEPROOF_COMPARISONS(ne, NE)

template <class T, class U>
void vsel(T *to, const T *a, const U *other, TILEPROOF_THREE_STRIDES, uint8_t mode = 0) {
  using namespace tileproof::ascend;
  const T *b = reinterpret_cast<const T *>(other);
  select_by_register<T>("vsel", TILEPROOF_OPERAND(to), TILEPROOF_OPERAND(a), TILEPROOF_OPERAND(b),
                        static_cast<AscendC::SELMODE>(mode), repeats);
}

inline void set_cmpmask(const void *from) {
  tileproof::ascend::load_compare_register("set_cmpmask", tileproof::ascend::raw(static_cast<const uint8_t *>(from)));
}

inline void get_cmpmask(void *to) {
  tileproof::ascend::store_compare_register("get_cmpmask", tileproof::ascend::raw(static_cast<uint8_t *>(to)));
}

#define TILEPROOF_FOLD_STRIDES uint8_t repeats, uint16_t to_stride, uint16_t block_stride, uint16_t repeat_stride
#define TILEPROOF_FOLD_OF(name, type) \
  fold_of(#name, AscendC::ReduceType::type, in_ub(from), block_stride, repeat_stride)
#define TILEPROOF_FOLD(name, fold, type)                                                                             \
  template <class T>                                                                                                 \
  void name(T *to, const T *from, TILEPROOF_FOLD_STRIDES) {                                                          \
    using namespace tileproof::ascend;                                                                               \
    fold(TILEPROOF_FOLD_OF(name, type), {raw(to), to_stride}, TILEPROOF_MASK, repeats);                              \
  }
#define TILEPROOF_EXTREME(name, type)                                                                                \
  template <class T>                                                                                                 \
  void name(T *to, const T *from, TILEPROOF_FOLD_STRIDES, Order_t layout = VALUE_INDEX) {                            \
    using namespace tileproof::ascend;                                                                               \
    const Results results = {raw(to), to_stride, static_cast<AscendC::ReduceOrder>(layout)};                         \
    fold_repeats(TILEPROOF_FOLD_OF(name, type), results, TILEPROOF_MASK, repeats);                                   \
  }

TILEPROOF_FOLD(vcgadd, fold_blocks, SUM)
TILEPROOF_FOLD(vcgmax, fold_blocks, MAX)
TILEPROOF_FOLD(vcgmin, fold_blocks, MIN)
TILEPROOF_FOLD(vcpadd, fold_pairs, SUM)
TILEPROOF_EXTREME(vcmax, MAX)
TILEPROOF_EXTREME(vcmin, MIN)

// When it accumulates, the sum goes to the register alone.
template <class T>
void vcadd(tileproof::ascend::Scalar<T> *to, const T *from, TILEPROOF_FOLD_STRIDES, bool accumulates = false) {
  using namespace tileproof::ascend;
  const Fold fold = TILEPROOF_FOLD_OF(vcadd, SUM);
  const Mask &mask = TILEPROOF_MASK;
  if (!accumulates) return fold_repeats(fold, {raw(to), to_stride}, mask, repeats);
  if (is_cube() || first_repeat_of(mask, fold.lanes()) == 0 || (repeats == 0 && !mask.is_count)) return;
  Routine routine("vcadd", PIPE_V);
  keep_sum(routine, accumulate(routine.stepwise(), fold, mask, repeats));
}

template <class T>
void vcopy(T *to, const T *a, TILEPROOF_TWO_STRIDES) {
  tileproof::ascend::copy_lanes("vcopy", TILEPROOF_OPERAND(to), TILEPROOF_OPERAND(a), TILEPROOF_MASK, repeats);
}

template <class T>
void vbrcb(T *to, const T *from, uint16_t to_block, uint16_t to_repeat, uint8_t repeats) {
  tileproof_uses_vector_core();
  tileproof::ascend::fill_blocks("vbrcb", TILEPROOF_OPERAND(to), tileproof::ascend::raw(from), repeats);
}

template <class T>
void vtranspose(T *to, const T *from) {
  tileproof::ascend::transpose_square("vtranspose", tileproof::ascend::raw(to), tileproof::ascend::raw(from));
}

template <class T>
void vgather(T *to, const uint32_t *offsets, uint32_t base, uint16_t to_repeat, uint8_t repeats) {
  using namespace tileproof::ascend;
  const View moved = movable("vgather", in_ub(to));
  gather_lanes("vgather", moved, to_repeat, view_at<T>(0).bits(), base, raw(offsets), TILEPROOF_MASK, repeats);
}

// Pattern 0 is that of the bits.
template <class T>
void vreducev2(T *to, const T *from, const void *bits, uint16_t repeats, uint8_t block_stride, uint8_t pattern,
               uint16_t repeat_stride, uint8_t bits_stride) {
  using namespace tileproof::ascend;
  const Compaction compaction("vreducev2", movable("vreducev2", in_ub(to)), raw(from).bits(),
                              {block_stride, repeats, repeat_stride, bits_stride});
  pattern ? compaction.by_pattern(pattern) : compaction.by_bits(raw(static_cast<const uint8_t *>(bits)));
}

inline void set_mask_count() { AscendC::SetMaskCount(); }
inline void set_mask_norm() { AscendC::SetMaskNorm(); }
inline void set_vector_mask(uint64_t high, uint64_t low) { AscendC::SetVectorMask<half>(high, low); }
inline void set_deqscale(half scale) { AscendC::SetDeqScale(scale); }
inline int64_t get_rsvd_cnt() { return AscendC::GetGatherMaskRemainCount(); }
inline int64_t get_acc_val() { return AscendC::GetAccVal(); }

inline int64_t get_max_min_cnt() {
  return tileproof::ascend::read_total("get_max_min_cnt", tileproof::ascend::state().vector.extreme);
}

#undef TILEPROOF_TWO_STRIDES
#undef TILEPROOF_THREE_STRIDES
#undef TILEPROOF_OPERAND
#undef TILEPROOF_MASK
#undef TILEPROOF_UNARY
#undef TILEPROOF_BINARY
#undef TILEPROOF_WITH_NUMBER
#undef TILEPROOF_CAST
#undef TILEPROOF_DIRECTED
#undef TILEPROOF_EITHER
#undef TILEPROOF_COMPARISONS
#undef TILEPROOF_FOLD_STRIDES
#undef TILEPROOF_FOLD_OF
#undef TILEPROOF_FOLD
#undef TILEPROOF_EXTREME
