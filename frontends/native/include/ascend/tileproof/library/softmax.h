// The library's softmax family. Sums and maxima may be float where the rows are half.
#pragma once

#include <tileproof/library/softmax_steps.h>

namespace AscendC {

#define TILEPROOF_TENSOR const tileproof::ascend::library::Tensor &
#define TILEPROOF_SOURCE const tileproof::ascend::library::Shaped &
#define TILEPROOF_CONFIG const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG
#define TILEPROOF_SHAPE const SoftMaxShapeInfo &shape = {}
#define TILEPROOF_WITH_STATISTICS \
  TILEPROOF_TENSOR to, TILEPROOF_TENSOR sums, TILEPROOF_TENSOR maxima, TILEPROOF_SOURCE from
#define TILEPROOF_EARLIER TILEPROOF_TENSOR weights, TILEPROOF_TENSOR old_sums, TILEPROOF_TENSOR old_maxima

TILEPROOF_TWO_FORMS(
    (template <class = void, bool = false, bool is_basic = false, bool is_nz = false, TILEPROOF_CONFIG> void SoftMax),
    (TILEPROOF_WITH_STATISTICS), (const SoftMaxTiling &tiling, TILEPROOF_SHAPE),
    library::softmax({"SoftMax", library::Softmax::plain, is_basic, is_nz, config}, {to, sums, maxima, from}, scratch,
                     tiling, shape))

// It has no code of its own for basic blocks.
TILEPROOF_TWO_FORMS(
    (template <class = void, bool = false, bool = false, TILEPROOF_CONFIG> void SoftMax),
    (TILEPROOF_TENSOR to, TILEPROOF_SOURCE from), (const SoftMaxTiling &tiling, TILEPROOF_SHAPE),
    library::softmax({"SoftMax", library::Softmax::plain, false, false, config}, {to, {}, {}, from}, scratch, tiling,
                     shape))

TILEPROOF_TWO_FORMS(
    (template <class = void, bool = false, bool is_basic = false, bool is_nz = false, TILEPROOF_CONFIG>
     void SimpleSoftMax),
    (TILEPROOF_WITH_STATISTICS), (const SoftMaxTiling &tiling, TILEPROOF_SHAPE),
    library::softmax({"SimpleSoftMax", library::Softmax::given_statistics, is_basic, is_nz, config},
                     {to, sums, maxima, from}, scratch, tiling, shape))

TILEPROOF_TWO_FORMS(
    (template <class = void, bool = false, bool is_nz = false> void LogSoftMax),
    (TILEPROOF_WITH_STATISTICS), (const LogSoftMaxTiling &tiling, TILEPROOF_SHAPE),
    library::softmax({"LogSoftMax", library::Softmax::logarithm, false, is_nz}, {to, sums, maxima, from}, scratch,
                     __builtin_bit_cast(SoftMaxTiling, tiling), shape))

TILEPROOF_TWO_FORMS(
    (template <class = void, bool = false, bool is_basic = false> void SoftmaxFlash),
    (TILEPROOF_WITH_STATISTICS, TILEPROOF_EARLIER),
    (const SoftMaxTiling &tiling, bool updates = false, TILEPROOF_SHAPE),
    library::softmax({"SoftmaxFlash", updates ? library::Softmax::flash_update : library::Softmax::flash, is_basic},
                     {to, sums, maxima, from, weights, old_sums, old_maxima}, scratch, tiling, shape))

#define TILEPROOF_FLASH_V2(own_maxima, ...)                                                                         \
  TILEPROOF_TWO_FORMS(                                                                                              \
      (template <class = void, bool updates = false, bool = false, bool is_basic = false, bool is_nz = false,       \
                 TILEPROOF_CONFIG> void SoftmaxFlashV2),                                                            \
      (__VA_ARGS__, TILEPROOF_EARLIER), (const SoftMaxTiling &tiling, TILEPROOF_SHAPE),                             \
      library::softmax({"SoftmaxFlashV2", updates ? library::Softmax::flash_v2_update : library::Softmax::flash_v2, \
                        is_basic, is_nz, config},                                                                   \
                       {to, sums, maxima, from, weights, old_sums, old_maxima, own_maxima}, scratch, tiling, shape))

TILEPROOF_FLASH_V2({}, TILEPROOF_WITH_STATISTICS)
TILEPROOF_FLASH_V2(own_maxima, TILEPROOF_TENSOR to, TILEPROOF_TENSOR own_maxima, TILEPROOF_TENSOR sums,
                   TILEPROOF_TENSOR maxima, TILEPROOF_SOURCE from)

TILEPROOF_TWO_FORMS(
    (template <class = void, bool = false, bool is_nz = false> void SoftmaxGrad),
    (TILEPROOF_TENSOR to, TILEPROOF_TENSOR gradient, TILEPROOF_SOURCE from),
    (const SoftMaxTiling &tiling, bool is_front = false, TILEPROOF_SHAPE),
    library::softmax({"SoftmaxGrad", is_front ? library::Softmax::front : library::Softmax::gradient, false, is_nz},
                     {to, {}, {}, from, {}, {}, {}, {}, gradient}, scratch, tiling, shape))

TILEPROOF_TWO_FORMS(
    (template <class = void, bool is_basic = false, bool is_nz = false> void SoftmaxGradFront),
    (TILEPROOF_TENSOR to, TILEPROOF_TENSOR gradient, TILEPROOF_SOURCE from),
    (const SoftMaxTiling &tiling, TILEPROOF_SHAPE),
    library::softmax({"SoftmaxGradFront", library::Softmax::front, is_basic, is_nz},
                     {to, {}, {}, from, {}, {}, {}, {}, gradient}, scratch, tiling, shape))

#undef TILEPROOF_FLASH_V2
#undef TILEPROOF_EARLIER
#undef TILEPROOF_WITH_STATISTICS
#undef TILEPROOF_SHAPE
#undef TILEPROOF_CONFIG
#undef TILEPROOF_SOURCE
#undef TILEPROOF_TENSOR

// Fills each row whose maximum has the given bits, and returns whether there was one.
template <class T, class Statistic, bool is_nz = false, uint8_t is_compact = 0>
bool AdjustSoftMaxRes(const LocalTensor<T> &rows, const LocalTensor<Statistic> &maxima, uint32_t bits,
                      tileproof::ascend::Scalar<T> value, const SoftMaxShapeInfo &shape) {
  using namespace tileproof::ascend;
  if (!library::is_vector_core()) return false;
  if (is_nz) unmodelled("`AdjustSoftMaxRes` in the NZ format");
  state().mask = {};
  order(PIPE_V, PIPE_S);
  bool has_filled = false;
  for (uint32_t row = 0; row < shape.srcM; ++row) {
    const Statistic maximum = maxima.GetValue(is_compact ? row : row * block_bytes / sizeof(Statistic));
    if (bits_of(maximum) != Unsigned<sizeof(Statistic)>(bits)) continue;
    Routine("AdjustSoftMaxRes", PIPE_V).of_library().fill(view_of(rows[row * shape.srcK]).first(shape.srcK), value);
    has_filled = true;
  }
  return has_filled;
}

// Its scratch is counted in floats.
constexpr SoftMaxTiling SoftMaxFlashV2TilingFuncImpl(uint32_t count, uint32_t length, uint32_t element_bytes,
                                                     uint32_t statistic_bytes, uint32_t floats, bool = false,
                                                     bool is_basic = false, bool is_nz = false,
                                                     bool is_compact = false) {
  const tileproof::ascend::library::SoftmaxRows rows = {count, length, element_bytes, statistic_bytes};
  const uint32_t of_row = is_nz ? 48 + length : rows.for_flash_v2(is_basic);
  const uint32_t most = rows.that_fit(floats, of_row, is_compact && element_bytes == 2 ? 16 : 8);
  return rows.tiling(is_basic && !is_nz ? rows.in_equal_rounds(most) : most);
}

constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo &shape, uint32_t element_bytes,
                                                 uint32_t statistic_bytes, uint32_t scratch_bytes, bool updates = false,
                                                 bool is_basic = false, bool is_nz = false, bool is_compact = false) {
  return SoftMaxFlashV2TilingFuncImpl(shape.srcM, shape.srcK, element_bytes, statistic_bytes, scratch_bytes / 4,
                                      updates, is_basic, is_nz, is_compact);
}

}  // namespace AscendC
