// The library's routines that have a tiling. Each helper fills in either the host's class or the kernel's struct.
//
// The fields that only steer the vendor's own instructions in TopK, Pad and UnPad stay zero.
#pragma once

#include <register/tilingdata_base.h>
#include <tileproof/library/softmax_rounds.h>
#include <tiling/library/scratch_sizes.h>

namespace optiling {

#define TILEPROOF_CLASS(Tiling, fields) BEGIN_TILING_DATA_DEF(Tiling) fields(TILING_DATA_FIELD_DEF) END_TILING_DATA_DEF
TILEPROOF_LIBRARY_TILINGS(TILEPROOF_CLASS)
#undef TILEPROOF_CLASS

}  // namespace optiling

namespace tileproof::ascend::sizes {

// Where a helper puts its tiling. The class and the struct have the same bytes.
template <class Plain, class OfHost>
class Destination {
 public:
  static_assert(sizeof(Plain) == sizeof(OfHost));

  Destination(Plain &tiling) : bytes(&tiling) {}
  Destination(OfHost &tiling) : bytes(&tiling) {}

  void set(const Plain &tiling) const { set_field(bytes, &tiling, sizeof tiling); }

  Plain get() const {
    Plain tiling;
    memcpy(&tiling, bytes, sizeof tiling);
    return tiling;
  }

 private:
  void *bytes;
};

#define TILEPROOF_DESTINATION(Tiling, fields) using To##Tiling = Destination<::Tiling, optiling::Tiling>;
TILEPROOF_LIBRARY_TILINGS(TILEPROOF_DESTINATION)
#undef TILEPROOF_DESTINATION

inline library::SoftmaxRows softmax_rows(Shape shape, uint32_t element_bytes, uint32_t statistic_bytes = 0) {
  return {rows_of(shape), columns_of(shape), element_bytes, statistic_bytes ? statistic_bytes : element_bytes};
}

// The host allows rows of float as much as it does rows of half.
inline uint32_t for_softmax(Shape shape, uint32_t element_bytes, bool updates = false) {
  const library::SoftmaxRows rows = softmax_rows(shape, 2, element_bytes);
  return updates ? rows.for_flash_update() : rows.for_softmax();
}

inline uint32_t for_flash_v2(const library::SoftmaxRows &rows, bool is_basic) {
  return rows.for_flash_v2(is_basic) + (is_basic && rows.are_basic() && rows.length == 1024 ? 64 : 0);
}

template <class Tiling = SoftMaxTiling>
Tiling tile_softmax(Shape shape, uint32_t element_bytes, uint32_t scratch_bytes, uint32_t of_row) {
  const library::SoftmaxRows rows = softmax_rows(shape, element_bytes);
  return rows.tiling<Tiling>(rows.in_equal_rounds(rows.that_fit(scratch_bytes / 4, of_row)));
}

// Cuts the scratch that is left after `reserved` floats into slabs of whole rows. Returns whether a row fits.
template <class Tiling>
bool tile_layers(Tiling &tiling, uint32_t rows, uint32_t pitch, uint32_t floats, uint32_t reserved, uint32_t slabs) {
  const uint32_t at_once = floats > reserved && pitch ? std::min(rows, (floats - reserved) / slabs / pitch) : 0;
  if (at_once == 0) return false;
  tiling.inputXSize = rows * pitch;
  tiling.meanVarSize = rows;
  tiling.numberOfTmpBuf = slabs;
  tiling.varianceTmpSize = rounded_up(rows, 8);
  tiling.tmpBufSize = floats;
  tiling.oneTmpSize = tiling.inputRoundSize = at_once * pitch;
  tiling.firstTmpStartPos = reserved;
  tiling.secondTmpStartPos = reserved + tiling.oneTmpSize;
  tiling.thirdTmpStartPos = reserved + 2 * tiling.oneTmpSize;
  tiling.loopRound = rows / at_once;
  tiling.meanVarRoundSize = at_once;
  tiling.meanVarTailSize = rows % at_once;
  tiling.meanVarTailPos = rows - tiling.meanVarTailSize;
  tiling.inputTailSize = tiling.meanVarTailSize * pitch;
  tiling.inputTailPos = tiling.meanVarTailPos * pitch;
  return true;
}

// The floats of scratch for so many rows.
constexpr uint32_t for_rms(uint32_t rows, uint32_t pitch, uint32_t element_bytes) {
  return rows * pitch * (4 / element_bytes) + rounded_up(rows, 8);
}

inline bool is_basic_rms(Shape shape) {
  return columns_of(shape) % 64 == 0 && columns_of(shape) < 2048 && rows_of(shape) % 8 == 0;
}

}  // namespace tileproof::ascend::sizes

namespace AscendC {

// Both ends of the range of a routine of the softmax family, given the floats that a row takes.
#define TILEPROOF_ROW_ENDS(name, of_row, ...)                                                  \
  inline uint32_t Get##name##MinTmpSize(const ge::Shape &shape, uint32_t bytes, __VA_ARGS__) { \
    using namespace tileproof::ascend::sizes;                                                  \
    return 4 * of_row;                                                                         \
  }                                                                                            \
  inline uint32_t Get##name##MaxTmpSize(const ge::Shape &shape, uint32_t bytes, __VA_ARGS__) { \
    using namespace tileproof::ascend::sizes;                                                  \
    return 4 * of_row * rows_of(shape);                                                        \
  }

TILEPROOF_ROW_ENDS(SoftMax, for_softmax(shape, bytes), bool)
TILEPROOF_ROW_ENDS(LogSoftMax, for_softmax(shape, bytes), bool)
TILEPROOF_ROW_ENDS(SoftMaxFlash, for_softmax(shape, bytes, updates), bool updates, bool)
TILEPROOF_ROW_ENDS(SoftMaxGrad, softmax_rows(shape, bytes).for_gradient(is_front), bool is_front, bool)

#undef TILEPROOF_ROW_ENDS

inline void SoftMaxFlashTilingFunc(const ge::Shape &shape, uint32_t bytes, uint32_t scratch_bytes,
                                   tileproof::ascend::sizes::ToSoftMaxTiling tiling, bool updates = false) {
  using namespace tileproof::ascend::sizes;
  tiling.set(tile_softmax(shape, bytes, scratch_bytes, for_softmax(shape, bytes, updates)));
}

inline void SoftMaxTilingFunc(const ge::Shape &shape, uint32_t bytes, uint32_t scratch_bytes,
                              tileproof::ascend::sizes::ToSoftMaxTiling tiling) {
  SoftMaxFlashTilingFunc(shape, bytes, scratch_bytes, tiling);
}

inline void LogSoftMaxTilingFunc(const ge::Shape &shape, uint32_t bytes, uint32_t scratch_bytes,
                                 tileproof::ascend::sizes::ToLogSoftMaxTiling tiling) {
  using namespace tileproof::ascend::sizes;
  tiling.set(tile_softmax<LogSoftMaxTiling>(shape, bytes, scratch_bytes, for_softmax(shape, bytes)));
}

inline void SoftMaxGradTilingFunc(const ge::Shape &shape, uint32_t bytes, uint32_t scratch_bytes,
                                  tileproof::ascend::sizes::ToSoftMaxTiling tiling, bool is_front = false) {
  using namespace tileproof::ascend::sizes;
  tiling.set(tile_softmax(shape, bytes, scratch_bytes, softmax_rows(shape, bytes).for_gradient(is_front)));
}

inline bool IsBasicBlockInSoftMax(tileproof::ascend::sizes::ToSoftMaxTiling given, uint32_t bytes = 2) {
  const SoftMaxTiling tiling = given.get();
  return tiling.tailM == 0 && tiling.srcK * bytes >= 256 && tiling.srcK < 2048 && tiling.srcK % 64 == 0;
}

inline uint32_t GetSoftMaxFlashV2MaxTmpSize(const ge::Shape &shape, uint32_t bytes, uint32_t statistic_bytes, bool,
                                            bool is_basic = false, bool = false) {
  using namespace tileproof::ascend::sizes;
  const auto rows = softmax_rows(shape, bytes, statistic_bytes);
  uint32_t at_once = rows.count;
  while (is_basic && rows.are_basic() && at_once * rows.length >= 256 * 64) at_once /= 2;
  return 4 * at_once * for_flash_v2(rows, is_basic);
}

inline uint32_t GetSoftMaxFlashV2MinTmpSize(const ge::Shape &shape, uint32_t bytes, uint32_t statistic_bytes, bool,
                                            bool is_basic = false, bool is_compact = false) {
  using namespace tileproof::ascend::sizes;
  auto rows = softmax_rows(shape, bytes, statistic_bytes);
  rows.count = 8;
  const uint32_t fewest = is_compact ? std::min(block / bytes, rows_of(shape)) : is_basic && rows.are_basic() ? 8 : 1;
  return 4 * fewest * for_flash_v2(rows, is_basic);
}

inline void SoftMaxFlashV2TilingFunc(const ge::Shape &shape, uint32_t bytes, uint32_t statistic_bytes,
                                     uint32_t scratch_bytes, tileproof::ascend::sizes::ToSoftMaxTiling tiling, bool,
                                     bool is_basic = false, bool is_compact = false) {
  using namespace tileproof::ascend::sizes;
  const auto rows = softmax_rows(shape, bytes, statistic_bytes);
  const uint32_t most = std::min(rows.count, scratch_bytes / 4 / for_flash_v2(rows, is_basic));
  const uint32_t group = is_compact ? block / bytes : 8;
  tiling.set(rows.tiling(rows.that_fit(is_basic ? rows.in_equal_rounds(most) : most, 1, group)));
}

// The shape is b, s, h and the original h.
inline void GetLayerNormMaxMinTmpSize(const ge::Shape &shape, uint32_t bytes, bool reuses, uint32_t &most,
                                      uint32_t &least) {
  using namespace tileproof::ascend::sizes;
  const uint32_t rows = shape.GetDim(0) * shape.GetDim(1);
  const auto taking = [&](uint32_t count) {
    return (3 - (reuses && bytes == 4)) * rounded_up(4 * count * shape.GetDim(2), block) + 8 * rounded_up(rows, 8);
  };
  Range{taking(rows), taking(1)}.give(most, least);
}

inline void GetLayerNormNDTilingInfo(const ge::Shape &shape, uint32_t scratch_bytes, uint32_t bytes, bool reuses,
                                     tileproof::ascend::sizes::ToLayerNormTiling to) {
  using namespace tileproof::ascend::sizes;
  const auto extent = [&](size_t axis) -> uint32_t { return shape.GetDim(axis); };
  LayerNormTiling tiling = {extent(0), extent(1), extent(2), extent(shape.GetDimNum() > 3 ? 3 : 2)};
  const uint32_t rows = tiling.bLength * tiling.sLength;
  tiling.meanTmpSize = tiling.varianceTmpPos = rounded_up(rows, 8);
  const uint32_t reserved = bytes == 4 ? 0 : 2 * tiling.meanTmpSize;
  if (!tile_layers(tiling, rows, tiling.hLength, scratch_bytes / 4, reserved, 3 - (reuses && bytes == 4))) return;
  tiling.bshCurLength = tiling.inputRoundSize;
  tiling.bsCurLength = tiling.meanVarRoundSize;
  tiling.lastDimValueBack = 1.0f / tiling.originalHLength;
  to.set(tiling);
}

inline void GetLayerNormNDTillingInfo(const ge::Shape &shape, uint32_t scratch_bytes, uint32_t bytes, bool reuses,
                                      tileproof::ascend::sizes::ToLayerNormTiling to) {
  GetLayerNormNDTilingInfo(shape, scratch_bytes, bytes, reuses, to);
}

inline void GetNormalizeMaxMinTmpSize(const ge::Shape &shape, uint32_t gamma_bytes, uint32_t bytes, bool, bool, bool,
                                      uint32_t &most, uint32_t &least) {
  using namespace tileproof::ascend::sizes;
  const uint32_t rows = rounded_up(shape.GetDim(0), 8);
  const uint32_t pitch = rounded_up(shape.GetDim(1), block / bytes);
  Range{8 * (rows + 1) * pitch, 4 * std::max(rows, 8 / gamma_bytes * pitch)}.give(most, least);
}

// These two are for the form that gives the reciprocal of the deviation.
inline void GetLayerNormMaxMinTmpSize(const ge::Shape &shape, uint32_t bytes, bool, bool, bool, uint32_t &most,
                                      uint32_t &least) {
  GetNormalizeMaxMinTmpSize(shape, bytes, bytes, false, true, false, most, least);
  const uint32_t of_variances = 4 * tileproof::ascend::sizes::rounded_up(shape.GetDim(0), 8);
  most += of_variances;
  least += of_variances;
}

inline void GetLayerNormNDTilingInfo(const ge::Shape &shape, uint32_t scratch_bytes, uint32_t bytes, bool, bool,
                                     tileproof::ascend::sizes::ToLayerNormSeparateTiling to) {
  using namespace tileproof::ascend::sizes;
  LayerNormSeparateTiling tiling = {uint32_t(shape.GetDim(0)), uint32_t(shape.GetDim(1))};
  const uint32_t pitch = rounded_up(tiling.rLength, block / bytes);
  if (!tile_layers(tiling, tiling.aLength, pitch, scratch_bytes / 4, rounded_up(tiling.aLength, 8), 2)) return;
  tiling.arCurLength = tiling.inputRoundSize;
  tiling.aCurLength = tiling.meanVarRoundSize;
  tiling.rValueBack = 1.0f / tiling.rLength;
  to.set(tiling);
}

inline bool GetRmsNormMaxMinTmpSize(const ge::Shape &shape, uint32_t bytes, uint32_t &most, uint32_t &least,
                                    bool is_basic = false) {
  using namespace tileproof::ascend::sizes;
  if (is_basic && !is_basic_rms(shape)) return false;
  most = 4 * (count_of(shape) * (4 / bytes) + rounded_up(rows_of(shape), block / bytes));
  least = 4 * for_rms(1, columns_of(shape), bytes);
  return true;
}

inline bool GetRmsNormTilingInfo(const ge::Shape &shape, const ge::Shape &original, uint32_t scratch_bytes,
                                 uint32_t bytes, tileproof::ascend::sizes::ToRmsNormTiling to, bool is_basic = false) {
  using namespace tileproof::ascend::sizes;
  const uint32_t rows = rows_of(shape);
  const uint32_t pitch = columns_of(shape);
  const uint32_t columns = columns_of(original);
  const bool are_alike = shape.GetDimNum() == 3 && original.GetDimNum() == 3 && rows == rows_of(original);
  if (!are_alike || columns > pitch || pitch * bytes % block || (is_basic && !is_basic_rms(shape))) return false;
  uint32_t at_once = is_basic ? rows : std::min(rows, 255u);
  while (at_once > 0 && 4 * for_rms(at_once, pitch, bytes) > scratch_bytes) --at_once;
  if (at_once == 0) return false;
  if (is_basic && at_once > 8) at_once -= at_once % 8;
  const uint32_t tail = rows % at_once;
  to.set({uint32_t(shape.GetDim(0)), uint32_t(shape.GetDim(1)), pitch, columns, 1.0f / columns,
          at_once * pitch, at_once, rounded_up(at_once, 8), rows / at_once, (rows - tail) * pitch, tail * pitch, tail});
  return true;
}

inline bool TopKTilingFunc(const platform_ascendc::PlatformAscendC &, int32_t columns, int32_t rows, int32_t k,
                           uint32_t bytes, bool has_indices, TopKMode mode, bool is_largest,
                           tileproof::ascend::sizes::ToTopkTiling to) {
  using namespace tileproof::ascend::sizes;
  TopkTiling tiling;
  tiling.tmpLocalSize = for_top(columns, rows, has_indices, mode, is_largest, bytes) / bytes;
  tiling.allDataSize = rows * columns;
  tiling.kAlignFourBytes = rounded_up(k, 8);
  tiling.kAlignTwoBytes = rounded_up(k, 16);
  to.set(tiling);
  return true;
}

inline void PadTilingFunc(const ge::Shape &shape, const ge::Shape &original, uint32_t scratch_bytes, uint32_t bytes,
                          tileproof::ascend::sizes::ToPadTiling to) {
  using namespace tileproof::ascend::sizes;
  PadTiling tiling = {rows_of(shape), columns_of(shape), columns_of(original)};
  tiling.tmpBuffer1BlockNum = scratch_bytes / (32 * block);
  tiling.tmpBuffer2Offset = tiling.tmpBuffer1BlockNum * 16 * block / bytes;
  to.set(tiling);
}

inline void UnPadTilingFunc(const ge::Shape &shape, uint32_t, uint32_t, tileproof::ascend::sizes::ToUnPadTiling to) {
  using namespace tileproof::ascend::sizes;
  to.set({rows_of(shape), columns_of(shape)});
}

}  // namespace AscendC
