// Pad and UnPad, which change the width of rows.
#pragma once

#include <tileproof/library/call.h>
#include <tileproof/library_tilings.h>

namespace AscendC {

struct PadParams {
  PadParams() = default;
  PadParams(uint16_t left, uint16_t right, int32_t value) : leftPad(left), rightPad(right), padValue(value) {}

  uint16_t leftPad = 0;
  uint16_t rightPad = 0;
  int32_t padValue = 0;
};

struct UnPadParams {
  UnPadParams() = default;
  UnPadParams(uint16_t left, uint16_t right) : leftPad(left), rightPad(right) {}

  uint16_t leftPad = 0;
  uint16_t rightPad = 0;
};

}  // namespace AscendC

namespace tileproof::ascend::library {

// Rows of whole blocks keep their width, and are padded only after their original columns.
inline void pad(const View &to, const View &from, const AscendC::PadParams &padding, const Operand &value,
                const Scratch &scratch, const PadTiling &tiling) {
  if (!is_vector_core()) return;
  const int64_t rows = tiling.srcHeight;
  const int64_t width = tiling.srcWidth;
  const int64_t of_block = block_bytes / to.element_bytes();
  const bool is_aligned = width % of_block == 0;
  const int64_t left = is_aligned ? 0 : padding.leftPad;
  const int64_t end = is_aligned ? tiling.srcOriWidth : left + width;
  const int64_t pitch = is_aligned ? width : end + padding.rightPad;
  if (pitch % of_block || end + padding.rightPad > pitch || (is_aligned && width - end > of_block)) {
    unmodelled("`Pad` that does not end within the last block of a row");
  }
  const View source = from.first(rows * width);
  Call call("Pad", End::open);
  call.copy(rows_of(to.skip(left), rows, width, pitch).bits(), source.bits());
  call.map(rows_of(to, rows, left, pitch), "a", {value});
  call.map(rows_of(to.skip(end), rows, padding.rightPad, pitch), "a", {value});
  if (is_aligned) return leave_mask(((uint64_t{1} << padding.rightPad) - 1) << (of_block - (width - end)));
  // Each element fills a block of one half of the scratch, and a row is put together in the other.
  const int64_t half_bytes = tiling.tmpBuffer2Offset * to.element_bytes();
  const View results = to.first(rows * pitch);
  call.use(scratch.first(least(half_bytes, source.count() / 8 * 8 * block_bytes)), {results}, {source});
  call.use(scratch.first(half_bytes).skip(half_bytes), {results}, {source});
  leave_mask((uint64_t{1} << of_block) - 1);
}

// Only the right padding goes, and the scratch is not used.
inline void unpad(const View &to, const View &from, const AscendC::UnPadParams &padding, const UnPadTiling &tiling) {
  if (!is_vector_core()) return;
  const int64_t columns = int64_t{tiling.srcWidth} - padding.rightPad;
  if (columns <= 0 || tiling.srcWidth * to.element_bytes() % block_bytes) {
    unmodelled("`UnPad` of rows that are empty or not whole blocks");
  }
  const View source = rows_of(from, tiling.srcHeight, columns, tiling.srcWidth).bits();
  Call call("UnPad", End::open);
  call.copy(to.first(source.count()).bits(), call.value("a", {source}));
}

}  // namespace tileproof::ascend::library

namespace AscendC {

TILEPROOF_TWO_FORMS((template <class T> void Pad),
                    (const LocalTensor<T> &to, const LocalTensor<T> &from, const PadParams &padding),
                    (const PadTiling &tiling),
                    library::pad(view_of(to), view_of(from), padding, T(padding.padValue), scratch, tiling))

TILEPROOF_TWO_FORMS((template <class T> void UnPad),
                    (const LocalTensor<T> &to, const LocalTensor<T> &from, const UnPadParams &padding),
                    (const UnPadTiling &tiling), library::unpad(view_of(to), view_of(from), padding, tiling))

}  // namespace AscendC
