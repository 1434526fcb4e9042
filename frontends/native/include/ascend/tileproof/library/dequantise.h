// AscendDequant, which scales the sums of a product.
#pragma once

#include <tileproof/library/call.h>

namespace AscendC {

enum class DeQuantMode : uint8_t { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };

struct DequantParams {
  uint32_t m;
  uint32_t n;
  uint32_t calCount;
};

}  // namespace AscendC

namespace tileproof::ascend::library {

// `count` elements in rows of `shape.n`. Only the first `shape.calCount` of each are scaled; the rest are converted.
inline void dequantise(const View &to, const View &sums, Operand scale, const Scratch &scratch,
                       AscendC::DequantParams shape, int64_t count, AscendC::DeQuantMode mode) {
  if (!is_vector_core()) return;
  if (shape.n == 0 || shape.calCount == 0) unmodelled("`AscendDequant` of empty rows");
  const int64_t of_block = block_bytes / to.element_bytes();
  const bool is_one_row = mode == AscendC::DeQuantMode::DEQUANT_WITH_SINGLE_ROW && shape.m == 1;
  if (is_one_row && shape.calCount % of_block == 0 && shape.n % shape.calCount == 0) {
    shape = {shape.n / shape.calCount, shape.calCount, shape.calCount};
  }
  const int64_t n = shape.n;
  if (n % 8 || shape.calCount > n) unmodelled("`AscendDequant` of rows that are not whole blocks or lack `calCount`");
  // The scratch has the scales as float, and then as many rows as fit.
  const int64_t of_scales = align_up(shape.calCount, 8);
  scratch.units("AscendDequant", 4 * (of_scales + n));
  const int64_t at_once = least(count, (scratch.bytes() / 4 - of_scales) / n * n);

  // A scale of 64 bits has a float in its low half.
  const bool is_packed = scale.is_view && scale.view.element_bytes() == 8;
  const View given = is_packed ? scale.view.as<float>().with_axes({{shape.calCount, 2}})
                     : scale.is_view ? scale.view.first(shape.calCount)
                                     : sums.first(0);
  if (scale.is_view) scale = given;
  Call call("AscendDequant", End::fenced);
  const View scales = call.value(element_code<float>(), shape.calCount, "a f32", {scale});
  const View values = call.widened(sums.first(count));
  const int64_t pitch = align_up(n, of_block);
  const auto finish = [&](int64_t first_row, int64_t rows, int64_t columns) {
    const int64_t scaled = least(columns, shape.calCount);
    const View own = rows_of(values.skip(first_row * n), rows, scaled, n);
    call.map(own, "a b mul", {own, rows_of(scales, rows, scaled, 0)});
    // A float result is written by adding 0, which leaves no negative zero.
    call.map(rows_of(to.skip(first_row * pitch), rows, columns, pitch), of_block == 8 ? "a 0 add" : "a result",
             {rows_of(values.skip(first_row * n), rows, columns, n)});
  };
  finish(0, count / n, n);
  finish(count / n, 1, count % n);
  const View results = to.first(count / n * pitch + count % n);
  call.use(scratch.first(4 * (of_scales + at_once)), {results}, {sums.first(count), given});
}

template <class To, class Scale>
void require_dequantisation() {
  constexpr bool is_of_floats = is_one_of<To, float, bfloat16_t> && is_one_of<Scale, float, bfloat16_t>;
  if (is_of_floats || is_cube() || (std::is_same_v<To, half> && std::is_same_v<Scale, uint64_t>)) return;
  misuse("the 910B has no `AscendDequant` to ", name_of_type<To>(), " by scales of ", name_of_type<Scale>());
}

}  // namespace tileproof::ascend::library

#define TILEPROOF_DEQUANT(...)                                                              \
  template <class To, class Scale, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW> \
  void AscendDequant(const LocalTensor<To> &to, const LocalTensor<int32_t> &sums, __VA_ARGS__)

namespace AscendC {

TILEPROOF_DEQUANT(const LocalTensor<Scale> &scales, const tileproof::ascend::library::Scratch &scratch,
                  DequantParams shape) {
  using namespace tileproof::ascend;
  library::require_dequantisation<To, Scale>();
  library::dequantise(view_of(to), view_of(sums), view_of(scales), scratch, shape, shape.m * shape.n, mode);
}

TILEPROOF_DEQUANT(Scale scale, const tileproof::ascend::library::Scratch &scratch, DequantParams shape) {
  using namespace tileproof::ascend;
  library::require_dequantisation<To, Scale>();
  library::dequantise(view_of(to), view_of(sums), scale, scratch, shape, shape.m * shape.n, mode);
}

TILEPROOF_DEQUANT(const LocalTensor<Scale> &scales, const tileproof::ascend::library::Scratch &scratch,
                  uint32_t count) {
  using namespace tileproof::ascend;
  library::require_dequantisation<To, Scale>();
  const uint32_t n = scales.GetSize();
  library::dequantise(view_of(to), view_of(sums), view_of(scales), scratch, {n ? sums.GetSize() / n : 0, n, n}, count,
                      mode);
}

TILEPROOF_DEQUANT(const LocalTensor<Scale> &scales, DequantParams shape) {
  AscendDequant<To, Scale, mode>(to, sums, scales, {}, shape);
}

TILEPROOF_DEQUANT(Scale scale, DequantParams shape) { AscendDequant<To, Scale, mode>(to, sums, scale, {}, shape); }

TILEPROOF_DEQUANT(const LocalTensor<Scale> &scales, uint32_t count) {
  AscendDequant<To, Scale, mode>(to, sums, scales, {}, count);
}

TILEPROOF_DEQUANT(const LocalTensor<Scale> &scales, const LocalTensor<uint8_t> &scratch) {
  AscendDequant<To, Scale, mode>(to, sums, scales, scratch, sums.GetSize());
}

TILEPROOF_DEQUANT(const LocalTensor<Scale> &scales) {
  AscendDequant<To, Scale, mode>(to, sums, scales, sums.GetSize());
}

}  // namespace AscendC

#undef TILEPROOF_DEQUANT
