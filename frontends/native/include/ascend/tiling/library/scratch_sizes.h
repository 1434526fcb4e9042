// How much scratch the library's routines with no tiling want. Kernels size their buffers by these figures.
#pragma once

#include <tiling/library/shapes.h>

namespace tileproof::ascend::sizes {

// So many copies of the source, or of one repeat.
inline Range copies(uint32_t number, Shape shape, uint32_t element_bytes) {
  return {number * std::max(count_of(shape) * element_bytes, repeat), number * repeat};
}

constexpr uint32_t copies_for_power(bool is_of_tensors, bool is_integer, uint32_t element_bytes) {
  return is_integer ? 7 - is_of_tensors : element_bytes == 4 ? 5 - is_of_tensors : 14;
}

inline Range for_power(Shape base, Shape exponent, bool is_integer, uint32_t element_bytes) {
  const auto is_tensor = [](Shape shape) { return shape.GetDimNum() != 1 || shape.GetDim(0) != 1; };
  const uint32_t number = copies_for_power(is_tensor(base) && is_tensor(exponent), is_integer, element_bytes);
  const uint32_t smallest = 64 * element_bytes;
  const uint32_t whole = std::max(count_of(is_tensor(base) ? base : exponent) * element_bytes, smallest);
  const uint32_t constants = is_integer ? 0 : repeat;
  return {number * whole + constants, number * smallest + constants};
}

// The greatest that is below the count, or 1.
constexpr uint32_t power_of_two_below(uint32_t count) { return count <= 2 ? 1 : 1u << (31 - __builtin_clz(count - 1)); }

inline uint32_t for_fold(Shape shape, uint32_t element_bytes, AscendC::ReducePattern pattern, bool is_sum) {
  const uint32_t rows = shape.GetDim(0);
  const uint32_t row_bytes = shape.GetDim(1) * element_bytes;
  if (pattern != AscendC::ReducePattern::AR) return power_of_two_below(rows) * rounded_up(row_bytes, block);
  if (!is_sum) return row_bytes <= block ? 0 : rows * (row_bytes < repeat ? block : repeat);
  return row_bytes <= repeat ? 0 : rows * power_of_two_below(shape.GetDim(1) + (rows == 1)) * element_bytes;
}

inline Range for_broadcast(Shape from, Shape to, uint32_t element_bytes) {
  const uint32_t staged = element_bytes == 1 ? 2 * (rounded_up(count_of(from), 16) + rounded_up(count_of(to), 16)) : 0;
  if (count_of(from) == count_of(to) || count_of(from) == 1) return exactly(staged ? staged + block : 0);
  if (from.GetDim(1) != 1) return exactly(staged + block);
  const uint32_t width = std::max(element_bytes, 2u);
  const uint32_t row_bytes = to.GetDim(1) * width;
  const uint32_t padded = row_bytes % block ? rounded_up(row_bytes, block) : 0;
  const uint32_t rows = to.GetDim(0);
  return {staged + rounded_up(rows, 8) * block + rows * padded, staged + block / width * (block + padded)};
}

inline Range for_antiquant(Shape source, Shape scales, bool is_transposed, ge::DataType result) {
  if (result == ge::DT_FLOAT16) return exactly(0);
  if (count_of(scales) == 1) return {4 * count_of(source), 1024};
  return exactly(is_transposed ? 320 * count_of(scales) : 8 * count_of(scales) + repeat * source.GetDim(0));
}

inline Range for_select(Shape a, Shape b, Shape mask, uint32_t mask_bytes, bool reuses) {
  Shape tensor = count_of(a) <= 1 ? b : a;
  const bool has_gaps = columns_of(mask) != columns_of(tensor) && columns_of(mask) > 1;
  const uint32_t of_mask = has_gaps && !reuses ? rounded_up(count_of(tensor) * mask_bytes, block) : 0;
  const auto taking = [&](uint32_t count) { return std::max(1024u, 2 * rounded_up(count, 32) + 512) + of_mask; };
  return {taking(count_of(tensor)), taking(std::min(count_of(tensor), 4096u))};
}

constexpr uint32_t for_top(uint32_t columns, uint32_t rows, bool has_indices, AscendC::TopKMode mode, bool is_largest,
                           uint32_t element_bytes) {
  const uint32_t of_indices = has_indices ? 0 : 4;
  if (mode == AscendC::TopKMode::TOPK_NORMAL) return columns * (16 + of_indices);
  return rows * columns * (8 + of_indices + (is_largest ? 0 : element_bytes)) + 64;
}

}  // namespace tileproof::ascend::sizes

#define TILEPROOF_SHAPE const ge::Shape &
#define TILEPROOF_PLATFORM const platform_ascendc::PlatformAscendC &

// Each takes its parameters in brackets, and then an expression of them.
#define TILEPROOF_PARAMETERS(...) __VA_ARGS__
#define TILEPROOF_RANGE(name, parameters, ...)                                                             \
  inline bool Get##name##MaxMinTmpSize(TILEPROOF_PARAMETERS parameters, uint32_t &most, uint32_t &least) { \
    using namespace tileproof::ascend::sizes;                                                              \
    return (__VA_ARGS__).give(most, least), true;                                                          \
  }

#define TILEPROOF_ENDS(name, parameters, ...)        \
  TILEPROOF_RANGE(name, parameters, __VA_ARGS__)     \
  inline uint32_t Get##name##MaxTmpSize parameters { \
    using namespace tileproof::ascend::sizes;        \
    return (__VA_ARGS__).most;                       \
  }                                                  \
  inline uint32_t Get##name##MinTmpSize parameters { \
    using namespace tileproof::ascend::sizes;        \
    return (__VA_ARGS__).least;                      \
  }

// The copies of the source that a routine wants, for half and for float. The latter may depend on `reuses`.
#define TILEPROOF_COPIES(name, of_half, of_float)                                                \
  TILEPROOF_RANGE(name, (TILEPROOF_SHAPE shape, uint32_t bytes, bool reuses),                    \
                  copies(bytes == 4 ? of_float : of_half, shape, bytes))                         \
  inline void Get##name##TmpBufferFactorSize(uint32_t bytes, uint32_t &number, uint32_t &more) { \
    [[maybe_unused]] constexpr bool reuses = false;                                              \
    number = bytes == 4 ? of_float : of_half;                                                    \
    more = 0;                                                                                    \
  }

namespace AscendC {

TILEPROOF_COPIES(Acos, 6, 2)
TILEPROOF_COPIES(Acosh, 2, 1)
TILEPROOF_COPIES(Asin, 6, 2)
TILEPROOF_COPIES(Asinh, 3, 3)
TILEPROOF_COPIES(Atan, 12, 5)
TILEPROOF_COPIES(Atanh, 4, 1)
TILEPROOF_COPIES(Axpy, 4, 0)
TILEPROOF_COPIES(Ceil, 2, 1)
TILEPROOF_COPIES(Cos, 8, 3 - reuses)
TILEPROOF_COPIES(Cosh, 6, 2)
TILEPROOF_COPIES(Erf, 8, 3)
TILEPROOF_COPIES(Erfc, 16, 7)
TILEPROOF_COPIES(Exp, 8, 3 - reuses)
TILEPROOF_COPIES(Floor, 2, 0)
TILEPROOF_COPIES(Fmod, 8, 1)
TILEPROOF_COPIES(Frac, 4, 0)
TILEPROOF_COPIES(GeGLU, 4, 0)
TILEPROOF_COPIES(Log, 0, 0)
TILEPROOF_COPIES(Log10, 0, 0)
TILEPROOF_COPIES(Log2, 2, 0)
TILEPROOF_COPIES(Sigmoid, 1, 1)
TILEPROOF_COPIES(Sign, 3, 3)
TILEPROOF_COPIES(Sin, 8, 3 - reuses)
TILEPROOF_COPIES(Sinh, 4, 1)
TILEPROOF_COPIES(SwiGLU, 6, 0)
TILEPROOF_COPIES(Tan, 10, 4)
TILEPROOF_COPIES(Tanh, 4, 1)
TILEPROOF_COPIES(Trunc, 2, 1)
TILEPROOF_COPIES(Xor, 1, 1)

TILEPROOF_RANGE(Round, (TILEPROOF_PLATFORM, TILEPROOF_SHAPE shape, uint32_t bytes, bool),
                copies(bytes == 2, shape, bytes))
TILEPROOF_RANGE(ReGlu, (TILEPROOF_SHAPE shape, uint32_t bytes, bool),
                bytes == 4 ? exactly(repeat) : copies(6, shape, 2))
TILEPROOF_RANGE(Clamp, (TILEPROOF_SHAPE shape, uint32_t bytes, bool),
                Range{std::max(count_of(shape), repeat / bytes), repeat / bytes})
TILEPROOF_RANGE(Power, (TILEPROOF_SHAPE base, TILEPROOF_SHAPE exponent, bool is_integer, uint32_t bytes, bool),
                for_power(base, exponent, is_integer, bytes))
TILEPROOF_ENDS(Gelu, (TILEPROOF_SHAPE shape, uint32_t), copies(3, shape, 4))
TILEPROOF_ENDS(DropOut, (TILEPROOF_SHAPE shape, uint32_t, bool), copies(2, shape, 4))

TILEPROOF_RANGE(Sum, (uint32_t count, uint32_t bytes, bool),
                exactly(rounded_up(rounded_up(count * bytes, repeat) / repeat * bytes, block)))
TILEPROOF_RANGE(Mean, (uint32_t count, uint32_t bytes, uint32_t sum_bytes, bool),
                exactly(rounded_up(rounded_up(count * sum_bytes, repeat) / repeat, block) +
                        (sum_bytes > bytes ? 4 * rounded_up(count, 16) : 0)))
TILEPROOF_RANGE(CumSum, (TILEPROOF_SHAPE shape, uint32_t bytes, bool is_along_rows, bool),
                is_along_rows ? Range{rounded_up(rows_of(shape), 16) * columns_of(shape) * (4 + bytes),
                                      16 * columns_of(shape) * (4 + bytes)}
                              : exactly(bytes == 2 ? 4 * count_of(shape) : 0))

#define TILEPROOF_FOLD(name, is_sum)                                                                          \
  TILEPROOF_RANGE(name, (TILEPROOF_SHAPE shape, ge::DataType type, ReducePattern pattern, bool, bool reuses), \
                  exactly(reuses ? 0 : for_fold(shape, ge::GetSizeByDataType(type), pattern, is_sum)))

TILEPROOF_FOLD(ReduceSum, true)
TILEPROOF_FOLD(ReduceMean, true)
TILEPROOF_FOLD(ReduceMax, false)
TILEPROOF_FOLD(ReduceMin, false)

TILEPROOF_RANGE(BroadCast, (TILEPROOF_PLATFORM, TILEPROOF_SHAPE from, TILEPROOF_SHAPE to, uint32_t bytes, bool),
                for_broadcast(from, to, bytes))
TILEPROOF_RANGE(Pad, (TILEPROOF_SHAPE shape, uint32_t), Range{rounded_up(count_of(shape), 16) * 2 * block, 32 * block})
TILEPROOF_RANGE(UnPad, (TILEPROOF_PLATFORM, TILEPROOF_SHAPE, uint32_t), exactly(0))

TILEPROOF_RANGE(AscendQuant, (TILEPROOF_SHAPE shape, uint32_t),
                Range{rounded_up(std::max(2 * count_of(shape), 2 * repeat), block), 2 * repeat})
TILEPROOF_RANGE(AscendDequant, (TILEPROOF_SHAPE shape, uint32_t),
                Range{4 * (72 + columns_of(shape) + count_of(shape)), 4 * (72 + 2 * columns_of(shape))})
TILEPROOF_ENDS(AscendAntiQuant,
               (TILEPROOF_SHAPE source, TILEPROOF_SHAPE scales, bool is_transposed, ge::DataType, ge::DataType result),
               for_antiquant(source, scales, is_transposed, result))

#define TILEPROOF_SELECT(name)                                                                                        \
  TILEPROOF_ENDS(name,                                                                                                \
                 (TILEPROOF_SHAPE a, TILEPROOF_SHAPE b, uint32_t, TILEPROOF_SHAPE mask, uint32_t bytes, bool reuses), \
                 for_select(a, b, mask, bytes, reuses))

TILEPROOF_SELECT(Select)
TILEPROOF_SELECT(SelectWithBytesMask)

TILEPROOF_RANGE(TopK,
                (TILEPROOF_PLATFORM, int32_t columns, int32_t rows, bool, bool has_indices, TopKMode mode,
                 bool is_largest, uint32_t),
                exactly(for_top(columns, rows, has_indices, mode, is_largest, 4)))

inline uint32_t GetSortTmpSize(TILEPROOF_PLATFORM, uint32_t count, uint32_t) { return 8 * count; }
inline uint32_t GetConcatTmpSize(TILEPROOF_PLATFORM, uint32_t, uint32_t) { return 0; }

inline void GetArangeMaxMinTmpSize(uint32_t &most, uint32_t &least) { most = least = 0; }
inline void GetArithProgressionMaxMinTmpSize(uint32_t &most, uint32_t &least) { most = least = 0; }
inline void GetSiluTmpSize(TILEPROOF_SHAPE, uint32_t, bool, uint32_t &most, uint32_t &least) { most = least = 0; }
inline void GetSwishTmpSize(TILEPROOF_SHAPE, uint32_t, bool, uint32_t &most, uint32_t &least) { most = least = 0; }

// It alone takes its flag last.
inline void GetSwiGLUMaxMinTmpSize(TILEPROOF_SHAPE shape, uint32_t bytes, uint32_t &most, uint32_t &least,
                                   bool reuses = false) {
  GetSwiGLUMaxMinTmpSize(shape, bytes, reuses, most, least);
}

inline void GetPowerTmpBufferFactorSize(bool is_base_tensor, bool is_exponent_tensor, bool is_integer, uint32_t bytes,
                                        uint32_t &number, uint32_t &more) {
  using namespace tileproof::ascend::sizes;
  number = copies_for_power(is_base_tensor && is_exponent_tensor, is_integer, bytes);
  more = is_integer ? 0 : repeat;
}

}  // namespace AscendC

#undef TILEPROOF_SELECT
#undef TILEPROOF_FOLD
#undef TILEPROOF_COPIES
#undef TILEPROOF_ENDS
#undef TILEPROOF_RANGE
#undef TILEPROOF_PARAMETERS
#undef TILEPROOF_PLATFORM
#undef TILEPROOF_SHAPE
