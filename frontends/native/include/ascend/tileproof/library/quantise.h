// AscendQuant, which makes int8, and AscendAntiQuant, which undoes that.
#pragma once

#include <tileproof/library/call.h>

namespace AscendC {

// A count that is not 0 stands in for the call's.
struct AscendQuantConfig {
  uint32_t calcCount = 0;
  uint32_t offsetCount = 0;
  uint32_t scaleCount = 0;
  uint32_t workLocalSize = 0;
};

inline constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG = {};

struct AntiQuantShapeInfo {
  uint32_t offsetHeight = 0;
  uint32_t offsetWidth = 0;
  uint32_t scaleHeight = 0;
  uint32_t scaleWidth = 0;
};

}  // namespace AscendC

namespace tileproof::ascend::library {

// It works in half. Tensors of scales or offsets are for each column, and those of float become half in place.
inline void quantise(View to, View source, const Scratch &scratch, const Operand &scale, const Operand &offset,
                     int64_t columns, int64_t count, const AscendC::AscendQuantConfig &config) {
  if (!is_vector_core()) return;
  if (source.type != element_code<half>() && source.type != element_code<float>()) {
    misuse("`AscendQuant` takes only half and float");
  }
  if (config.calcCount && (scale.is_view ? config.scaleCount : config.workLocalSize)) {
    count = config.calcCount;
    columns = config.scaleCount;
  }
  if (!scale.is_view) columns = count;
  if (count == 0) return;
  if (columns == 0) unmodelled("`AscendQuant` with no scales");
  const int64_t rows = count / columns;
  require_whole_blocks("AscendQuant", to, rows, columns);
  to = to.first(rows * columns);
  source = source.first(rows * columns);
  const View used = scratch.first(2 * least(columns, 32 * scratch.units("AscendQuant", 64)));
  Call call("AscendQuant", End::fenced);
  const auto in_half = [&](const Operand &given) -> Operand {
    if (!given.is_view) return given;
    const View halves = given.view.as<half>().first(columns);
    const View row = given.view.first(columns);
    if (row.type != halves.type) call.copy(halves, call.value(halves.type, columns, "a f16", {row}));
    return rows_of(halves, rows, columns, 0);
  };
  const View results = call.temporary<int8_t>(to.count());
  call.map(results, "a f16 b mul c add result", {source, in_half(scale), in_half(offset)});
  // A source of half is read once, so it may be the scratch.
  const bool is_source = source.element_bytes() == 2 && start_of(used) == start_of(source);
  call.copy(to, results);
  call.use(used, {to}, {is_source ? source.first(0) : source});
}

// The elements of int8 or of int4, as int8.
inline View unpacked(Call &call, const View &source, int64_t count, bool is_int4) {
  const View bytes = source.as<int8_t>().first(is_int4 ? count / 2 : count);
  if (!is_int4) return bytes;
  const View all = call.temporary<int8_t>(count);
  call.map(all.with_axes({{count / 2, 2}}), "a 4 shift-left 4 shift-right", {bytes});
  call.map(all.skip(1).with_axes({{count / 2, 2}}), "a 4 shift-right", {bytes});
  return all;
}

struct AntiquantSource {
  Tensor tensor;
  bool is_int4;
  bool is_transposed;
  int64_t k;
};

// The source is k by n, with a scale for each column, or n by k, with `groups` scales for each row.
inline void antiquantise(View to, const AntiquantSource &from, const Operand *offset, Operand scale, int64_t groups,
                         const Scratch &scratch) {
  if (!is_vector_core()) return;
  const int64_t count = from.tensor.size;
  const int64_t k = from.k;
  const bool is_half = to.type == element_code<half>();
  if (scale.is_view && (k == 0 || count % k || groups == 0 || k % groups || (groups > 1 && !from.is_transposed))) {
    unmodelled("`AscendAntiQuant` in these groups");
  }
  const int64_t n = scale.is_view ? count / k : 0;
  const auto spread = [&](const Operand &given) -> Operand {
    if (!given.is_view) return given;
    return from.is_transposed ? each_along_row(given.view, n * groups, k / groups) : rows_of(given.view, k, n, 0);
  };
  int64_t used = 0;
  if (is_half && from.is_transposed && groups == 1) used = (offset ? 2 : 1) * block_bytes * n;
  if (is_half && used > scratch.bytes()) used = 0;
  if (!is_half) used = !scale.is_view ? 4 * count : from.is_transposed ? 320 * n : 8 * n + 256 * least(k, 255);
  to = to.first(count);
  const View source = from.tensor.view.first(from.is_int4 ? count / 2 : count);
  Call call("AscendAntiQuant", End::fenced);
  const uint64_t type = is_half ? to.type : element_code<float>();
  const View values = call.value(type, count, "a result", {unpacked(call, source, count, from.is_int4)});
  if (offset) call.map(values, "a b result add", {values, spread(*offset)});
  call.map(values, "a b result mul", {values, spread(scale)});
  call.store(to, values);
  call.use(scratch.first(used ? least(used, scratch.bytes()) : 0), {to}, {source});
  if (meets(source, to)) call.unknown(to);
}

template <bool is_transposed, class From>
AntiquantSource antiquant_source(const AscendC::LocalTensor<From> &tensor, uint32_t k) {
  return {tensor, std::is_same_v<From, AscendC::int4b_t>, is_transposed, k};
}

// The number of scales along k.
template <class T>
int64_t groups_of(const AscendC::LocalTensor<T> &scales, const AscendC::AntiQuantShapeInfo &shape, bool is_transposed) {
  const uint32_t given = is_transposed ? shape.scaleWidth : shape.scaleHeight;
  return given ? given : scales.GetShapeInfo().shapeDim ? scales.GetShapeInfo().shape[is_transposed] : 1;
}

}  // namespace tileproof::ascend::library

namespace AscendC {

#define TILEPROOF_QUANT(parameters, scale, offset, columns, count)                                  \
  TILEPROOF_TWO_FORMS(                                                                              \
      (template <class T, bool = false, const AscendQuantConfig &config = ASCEND_QUANT_DEFAULT_CFG> \
       void AscendQuant),                                                                           \
      (const LocalTensor<int8_t> &to, const LocalTensor<T> &from), parameters,                      \
      library::quantise(view_of(to), view_of(from), scratch, scale, offset, columns, count, config))

TILEPROOF_QUANT((float scale, float offset, uint32_t count), half(scale), half(offset), 0, count)
TILEPROOF_QUANT((float scale, float offset), half(scale), half(offset), 0, from.GetSize())
TILEPROOF_QUANT((const LocalTensor<T> &scales, tileproof::ascend::Scalar<T> offset, uint32_t columns, uint32_t count),
                view_of(scales), half(offset), columns, count)
TILEPROOF_QUANT((const LocalTensor<T> &scales, tileproof::ascend::Scalar<T> offset), view_of(scales), half(offset),
                scales.GetSize(), from.GetSize())
TILEPROOF_QUANT((const LocalTensor<T> &scales, const LocalTensor<T> &offsets, uint32_t columns, uint32_t,
                 uint32_t count),
                view_of(scales), view_of(offsets), columns, count)
TILEPROOF_QUANT((const LocalTensor<T> &scales, const LocalTensor<T> &offsets), view_of(scales), view_of(offsets),
                scales.GetSize(), from.GetSize())

#define TILEPROOF_ANTIQUANT(parameters, has_offset, offset, scale, groups)                        \
  TILEPROOF_TWO_FORMS(                                                                            \
      (template <class From, class To, bool is_transposed> void AscendAntiQuant),                 \
      (const LocalTensor<To> &to, const LocalTensor<From> &from, TILEPROOF_UNBRACKET parameters), \
      (uint32_t k, const AntiQuantShapeInfo &shape = {}),                                         \
      require_type<To, half, bfloat16_t>("AscendAntiQuant");                                      \
      const Operand added = offset;                                                               \
      library::antiquantise(view_of(to), library::antiquant_source<is_transposed>(from, k),       \
                            has_offset ? &added : nullptr, scale, groups, scratch))

TILEPROOF_ANTIQUANT((const LocalTensor<To> &offsets, const LocalTensor<To> &scales), true, view_of(offsets),
                    view_of(scales), library::groups_of(scales, shape, is_transposed))
TILEPROOF_ANTIQUANT((const LocalTensor<To> &scales), false, {}, view_of(scales),
                    library::groups_of(scales, shape, is_transposed))
TILEPROOF_ANTIQUANT((tileproof::ascend::Scalar<To> offset, tileproof::ascend::Scalar<To> scale), true, offset, scale, 0)
TILEPROOF_ANTIQUANT((tileproof::ascend::Scalar<To> scale), false, {}, scale, 0)

#undef TILEPROOF_ANTIQUANT
#undef TILEPROOF_QUANT

}  // namespace AscendC
