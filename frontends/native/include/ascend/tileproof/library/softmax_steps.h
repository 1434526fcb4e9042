// What the routines of the softmax family compute. They work in float, and round to half away from zero.
#pragma once

#include <tileproof/library/call.h>
#include <tileproof/library/softmax_rounds.h>

namespace AscendC {

struct SoftMaxShapeInfo {
  uint32_t srcM = 0;
  uint32_t srcK = 0;
  uint32_t oriSrcM = 0;
  uint32_t oriSrcK = 0;
};

constexpr uint32_t SOFTMAX_SHAPE_NZ_BASIC_COUNT = 16;

enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };

struct SoftmaxConfig {
  constexpr SoftmaxConfig(bool checks, uint32_t rows = 0, uint32_t columns = 0,
                          SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL)
      : isCheckTiling(checks), oriSrcM(rows), oriSrcK(columns), mode(mode) {}

  bool isCheckTiling;
  uint32_t oriSrcM;
  uint32_t oriSrcK;
  SoftmaxMode mode;
};

inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG = {true};

}  // namespace AscendC

namespace tileproof::ascend::library {

// A tensor whose own shape stands in when a call gives none.
struct Shaped : Tensor {
  template <class T>
  Shaped(const AscendC::LocalTensor<T> &tensor) : Tensor(tensor), shape(tensor.GetShapeInfo()) {}

  AscendC::ShapeInfo shape;
};

enum class Softmax {
  plain, logarithm, given_statistics, flash, flash_update, flash_v2, flash_v2_update, gradient, front,
};

struct SoftmaxOptions {
  const char *name;
  Softmax kind;
  bool is_basic;
  bool is_nz;
  AscendC::SoftmaxConfig config = AscendC::SOFTMAX_DEFAULT_CFG;
};

struct SoftmaxOperands {
  Tensor to, sums, maxima;
  Shaped from;
  // The weight of the earlier parts of the rows, and their statistics.
  Tensor weights = {}, old_sums = {}, old_maxima = {};
  // The maxima of this part alone.
  Tensor own_maxima = {};
  Tensor gradient = {};
};

// What a call takes on. Only the first `columns` of each row count, but it writes all `pitch`.
struct SoftmaxWork {
  int64_t rows, columns, pitch;
  // A statistic fills a block, unless the call asks for one element.
  bool is_spread;
  int64_t scratch_bytes;
};

inline AscendC::SoftMaxShapeInfo shape_of(const char *name, const AscendC::ShapeInfo &info) {
  if (info.shapeDim == 0 || info.originalShapeDim == 0) unmodelled("`", name, "` of a tensor with no shape");
  AscendC::SoftMaxShapeInfo shape = {1, info.shape[info.shapeDim - 1],
                                     1, info.originalShape[info.originalShapeDim - 1]};
  for (int axis = 0; axis + 1 < info.shapeDim; ++axis) shape.srcM *= info.shape[axis];
  for (int axis = 0; axis + 1 < info.originalShapeDim; ++axis) shape.oriSrcM *= info.originalShape[axis];
  return shape;
}

// The floats of scratch that a row is allowed.
inline uint32_t allowance(const SoftmaxOptions &options, const SoftmaxRows &rows) {
  switch (options.kind) {
    case Softmax::flash_update: return rows.for_flash_update();
    case Softmax::flash_v2: case Softmax::flash_v2_update: return rows.for_flash_v2(options.is_basic);
    case Softmax::gradient: case Softmax::front: return rows.for_gradient(options.kind == Softmax::front);
    default: return rows.for_softmax();
  }
}

// Those that it does not touch. Its last repeat is for partial results, which a short row does not need.
inline uint32_t unused(const SoftmaxOptions &options, const SoftmaxRows &rows, int64_t columns, bool has_statistics) {
  const bool is_half = rows.element_bytes == 2;
  const bool is_v2 = options.kind == Softmax::flash_v2;
  if (options.kind == Softmax::flash_update || (is_half && options.kind == Softmax::flash_v2_update)) return 0;
  if (options.kind == Softmax::given_statistics) return 64 + (rows.statistic_bytes == 4 ? 8 : 0);
  const bool keeps_none = has_statistics && rows.statistic_bytes == 4 && options.kind != Softmax::flash_v2_update;
  const uint32_t blocks = keeps_none + (is_v2 && is_half && !(options.is_basic && rows.are_basic()));
  return blocks * rows.of_block() + (columns < 64 ? 56 : 0);
}

// A tiling for another shape gives way to one that fits the scratch.
inline SoftmaxWork plan(const SoftmaxOptions &options, const SoftmaxOperands &operands, const Scratch &scratch,
                        const SoftMaxTiling &tiling, AscendC::SoftMaxShapeInfo shape) {
  const char *name = options.name;
  if (options.is_nz) unmodelled("`", name, "` in the NZ format");
  const uint64_t type = operands.from.view.type;
  if (type != element_code<half>() && type != element_code<float>()) misuse("`", name, "` takes only half and float");
  if (shape.srcM == 0 || shape.srcK == 0) shape = shape_of(name, operands.from.shape);
  const bool is_v2 = options.kind == Softmax::flash_v2 || options.kind == Softmax::flash_v2_update;
  const bool is_spread = !is_v2 || options.config.mode == AscendC::SoftmaxMode::SOFTMAX_NORMAL;
  const bool is_tiled = (tiling.srcM == shape.srcM && tiling.srcK == shape.srcK) ||
                        (is_v2 && !options.config.isCheckTiling);
  const bool follows_original = options.kind <= Softmax::given_statistics || options.kind == Softmax::flash;
  const uint32_t tiled_rows = tiling.rangeM * tiling.splitM + tiling.tailM;
  const Tensor &statistic = operands.sums.is_given ? operands.sums : operands.from;
  const SoftmaxRows rows = {is_tiled ? tiled_rows : follows_original ? shape.oriSrcM : shape.srcM,
                            is_tiled ? tiling.srcK : shape.srcK, uint32_t(type & 0xff),
                            uint32_t(statistic.view.element_bytes())};
  const bool is_fixed = options.config.oriSrcM && options.config.oriSrcK;
  int64_t columns = is_fixed ? options.config.oriSrcK : shape.oriSrcK;
  if (options.is_basic || options.kind == Softmax::given_statistics) columns = rows.length;
  if (rows.count == 0 || columns == 0 || columns > rows.length || rows.length % 8) {
    unmodelled("`", name, "` of rows that are empty or not whole blocks");
  }
  if (options.is_basic && !rows.are_basic()) unmodelled("`", name, "` of a basic block that is none");
  const bool has_other_blocks = operands.sums.is_given && is_spread && tiling.reduceK != rows.of_block();
  if (is_tiled && has_other_blocks) unmodelled("`", name, "` with a tiling for another type");

  const uint32_t allowed = allowance(options, rows);
  const int64_t of_row = allowed - unused(options, rows, columns, operands.sums.is_given);
  int64_t at_once = tiling.splitM;
  if (!is_tiled && of_row > 0) {
    at_once = rows.that_fit(scratch.units(name, 4 * allowed) * allowed, allowed);
    if (options.is_basic) at_once = rows.in_equal_rounds(at_once);
  }
  return {rows.count, columns, rows.length, is_spread, 4 * at_once * of_row};
}

// Statistics are kept as the vendor's are, with a lane for each element of a block.
class SoftmaxCall : public Call {
 public:
  SoftmaxCall(const char *name, const SoftmaxWork &work)
      : Call(name, End::open), work(work), lanes(work.is_spread ? 8 : 1) {}

  View all(const Tensor &tensor) const { return tensor.view.first(work.rows * work.pitch); }

  View maxima_of(const View &values) {
    const View maxima = temporary<float>(work.rows);
    reduce(maxima, "max", rows_of(values, work.rows, work.columns, work.pitch));
    return in_lanes(maxima);
  }

  View sums_of(const View &values) { return in_lanes(sum_by_lanes(values, work.rows, work.columns, work.pitch)); }

  // One for each element of the rows.
  View along_rows(const View &statistic) const {
    return statistic.with_axes({{work.rows, lanes}, {work.pitch / lanes, 0}, {lanes}});
  }

  View load(const Tensor &statistic) { return widened(rows_of(statistic.view, work.rows, lanes, width_of(statistic))); }

  View extent_of(const Tensor &statistic) const {
    return statistic.view.first(statistic.is_given ? work.rows * width_of(statistic) : 0);
  }

  void keep(const Tensor &to, const View &statistic) {
    if (!to.is_given) return;
    store(extent_of(to), statistic.with_axes({{work.rows, lanes}, {width_of(to) / lanes, 0}, {lanes}}), away);
  }

 private:
  int64_t width_of(const Tensor &tensor) const {
    return work.is_spread ? block_bytes / tensor.view.element_bytes() : 1;
  }

  View in_lanes(const View &column) { return value("a", {each_along_row(column, work.rows, lanes)}); }

  SoftmaxWork work;
  int64_t lanes;
};

// Each of these writes its statistics, and returns the values of the rows.

inline View softmax_of_whole_rows(SoftmaxCall &call, Softmax kind, const SoftmaxOperands &operands, const View &x) {
  const bool is_given = kind == Softmax::given_statistics;
  const View maxima = is_given ? call.load(operands.maxima) : call.maxima_of(x);
  const View powers = call.value("a b sub exp", {x, call.along_rows(maxima)});
  const View sums = is_given ? call.load(operands.sums) : call.sums_of(powers);
  if (!is_given) call.keep(operands.maxima, maxima), call.keep(operands.sums, sums);
  if (kind == Softmax::flash_v2) return powers;
  // The vendor's logarithm is to base 10.
  return call.value(kind == Softmax::logarithm ? "a b div log 0.4342944819 mul" : "a b div",
                    {powers, call.along_rows(sums)});
}

inline View update_flash(SoftmaxCall &call, const SoftmaxOperands &operands, const View &x) {
  const View own_maxima = call.maxima_of(x);
  const View powers = call.value("a b sub exp", {x, call.along_rows(own_maxima)});
  const View old_maxima = call.load(operands.old_maxima);
  const View maxima = call.value("a b max", {old_maxima, own_maxima});
  const View own_weights = call.value("a b sub exp", {own_maxima, maxima});
  const View old_part = call.value("a b sub exp c mul", {old_maxima, maxima, call.load(operands.old_sums)});
  const View sums = call.value("a b c mul add", {old_part, own_weights, call.sums_of(powers)});
  call.keep(operands.maxima, maxima);
  call.keep(operands.weights, call.value("a b div", {old_part, sums}));
  call.keep(operands.sums, sums);
  return call.value("a b c div mul", {powers, call.along_rows(own_weights), call.along_rows(sums)});
}

inline View update_flash_v2(SoftmaxCall &call, const SoftmaxOperands &operands, const View &x) {
  const View own_maxima = call.maxima_of(x);
  const View old_maxima = call.load(operands.old_maxima);
  const View maxima = call.value("a b max", {old_maxima, own_maxima});
  const View weights = call.value("a b sub exp", {old_maxima, maxima});
  const View powers = call.value("a b sub exp", {x, call.along_rows(maxima)});
  const View sums = call.value("a b mul c add", {weights, call.load(operands.old_sums), call.sums_of(powers)});
  call.keep(operands.own_maxima, own_maxima);
  call.keep(operands.maxima, maxima);
  call.keep(operands.weights, weights);
  call.keep(operands.sums, sums);
  return powers;
}

inline void softmax(const SoftmaxOptions &options, const SoftmaxOperands &operands, const Scratch &scratch,
                    const SoftMaxTiling &tiling, const AscendC::SoftMaxShapeInfo &shape) {
  if (!is_vector_core()) return;
  const Softmax kind = options.kind;
  const SoftmaxWork work = plan(options, operands, scratch, tiling, shape);
  const View source = operands.from.view.first(work.rows * work.pitch);
  if (kind == Softmax::plain || kind == Softmax::flash || kind == Softmax::flash_v2) barrier(PIPE_V);
  SoftmaxCall call(options.name, work);
  const View x = call.widened(source);
  const View to = kind == Softmax::front ? call.extent_of(operands.to) : call.all(operands.to);
  const View gradient = operands.gradient.is_given ? call.all(operands.gradient) : source;
  if (operands.gradient.is_given) {
    const View wide = call.widened(gradient);
    const View sums = call.sums_of(call.value("a b mul", {x, wide}));
    if (kind == Softmax::front) call.keep(operands.to, sums);
    if (kind != Softmax::front) call.store(to, call.value("a b sub c mul", {wide, call.along_rows(sums), x}), away);
  } else if (kind == Softmax::flash_update) {
    call.store(to, update_flash(call, operands, x), away);
  } else if (kind == Softmax::flash_v2_update) {
    call.store(to, update_flash_v2(call, operands, x), away);
  } else {
    call.store(to, softmax_of_whole_rows(call, kind, operands, x), away);
  }
  const View used = scratch.first(work.scratch_bytes);
  const View sums = call.extent_of(operands.sums);
  const View maxima = call.extent_of(operands.maxima);
  if (kind == Softmax::given_statistics) return call.use(used, {to}, {source, sums, maxima});
  call.use(used, {to, sums, maxima}, {source, gradient});
}

}  // namespace tileproof::ascend::library
