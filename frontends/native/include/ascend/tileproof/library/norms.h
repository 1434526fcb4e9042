// LayerNorm, its second half Normalize, and RmsNorm. All work in float.
#pragma once

#include <tileproof/library/call.h>
#include <tileproof/library_tilings.h>

namespace AscendC {

struct LayerNormConfig {
  bool isNoBeta = false;
  bool isNoGamma = false;
  bool isOnlyOutput = false;
  bool isOutputRstd = true;
};

inline constexpr LayerNormConfig LNCFG_NORM = {};

struct NormalizeConfig {
  ReducePattern reducePattern = ReducePattern::AR;
  int32_t aLength = -1;
  bool isNoBeta = false;
  bool isNoGamma = false;
  bool isOnlyOutput = false;
};

inline constexpr NormalizeConfig NLCFG_NORM = {}, NLCFG_NOBETA = {{}, -1, true}, NLCFG_NOGAMMA = {{}, -1, false, true},
                                 NLCFG_NOOPT = {{}, -1, true, true};

struct NormalizePara {
  uint32_t aLength;
  uint32_t rLength;
  uint32_t rLengthWithPadding;
};

struct LayerNormPara {
  uint32_t aLength;
  uint32_t rLength;
  uint32_t rLengthWithPadding;
};

}  // namespace AscendC

namespace tileproof::ascend::library {

struct NormOperands {
  Tensor to, means, spreads, from, gamma, beta;
};

// The first `columns` of each row count. Each term of a mean is multiplied by `share` before it is added.
struct NormRows {
  int64_t count, columns, pitch;
  float share;
};

inline void require_rows(const char *name, const NormRows &rows) {
  if (rows.count > 0 && rows.columns > 0 && rows.columns <= rows.pitch && rows.pitch % 8 == 0) return;
  unmodelled("`", name, "` of rows that are empty or not whole blocks");
}

// Scales and shifts the deviations `y` in place. Returns the reciprocal of each row's standard deviation.
inline View standardise(Call &call, const View &y, const View &variances, const NormOperands &operands,
                        const NormRows &rows, float epsilon) {
  const View factors = call.value("1 a b add sqrt div", {variances, epsilon});
  call.map(y, "a b mul", {y, each_along_row(factors, rows.count, rows.pitch)});
  if (operands.gamma.is_given) call.map(y, "a b f32 mul", {y, rows_of(operands.gamma.view, rows.count, rows.pitch, 0)});
  if (operands.beta.is_given) call.map(y, "a b f32 add", {y, rows_of(operands.beta.view, rows.count, rows.pitch, 0)});
  return factors;
}

inline View extent_of(const Tensor &row, const NormRows &rows) { return row.view.first(row.is_given ? rows.pitch : 0); }

// The floats of scratch that Normalize takes if it may: two slabs and two rows.
constexpr int64_t floats_to_normalise(int64_t rows, int64_t pitch) { return 2 * (align_up(rows, 8) + 1) * pitch; }

// It reads the means, and writes the reciprocals of the deviations as its spreads.
inline void normalise(NormOperands operands, const View &variances, const Scratch &scratch, float epsilon,
                      const AscendC::NormalizePara &shape, const AscendC::NormalizeConfig &config) {
  if (!is_vector_core()) return;
  if (config.isNoGamma) operands.gamma = {};
  if (config.isNoBeta) operands.beta = {};
  const NormRows rows = {shape.aLength, shape.rLength, shape.rLengthWithPadding};
  require_rows("Normalize", rows);
  scratch.units("Normalize", 8 * rows.pitch);
  const View source = operands.from.view.first(rows.count * rows.pitch);
  const View to = operands.to.view.first(source.count());
  const View to_factors = operands.spreads.view.first(rows.count);
  Call call("Normalize", End::fenced);
  const View y = call.widened(source);
  call.map(y, "a b sub", {y, each_along_row(operands.means.view, rows.count, rows.pitch)});
  call.store(to_factors, standardise(call, y, variances.first(rows.count), operands, rows, epsilon));
  call.store(to, y);
  call.use(scratch.first(least(scratch.bytes(), 4 * floats_to_normalise(rows.count, rows.pitch))), {to, to_factors},
           {source, extent_of(operands.gamma, rows), extent_of(operands.beta, rows)});
}

// The spread that it writes is the variance, or the reciprocal of the deviation.
inline void normalise_layers(const NormOperands &operands, const NormRows &rows, float epsilon, bool gives_variance,
                             const View &used, bool spoils_source) {
  require_rows("LayerNorm", rows);
  const View source = operands.from.view.first(rows.count * rows.pitch);
  const View to = operands.to.view.first(source.count());
  Call call("LayerNorm", End::fenced);
  const auto sums_of = [&](const View &terms) {
    return call.sum_by_lanes(terms, rows.count, rows.columns, rows.pitch);
  };
  const View x = call.widened(source);
  const View means = sums_of(call.value("a b mul", {x, rows.share}));
  const View y = call.value("a b sub", {x, each_along_row(means, rows.count, rows.pitch)});
  const View variances = sums_of(call.value("a a mul b mul", {y, rows.share}));
  const View factors = standardise(call, y, variances, operands, rows, epsilon);
  if (spoils_source) call.spoil(source);
  const View to_means = operands.means.view.first(rows.count);
  const View to_spreads = operands.spreads.view.first(rows.count);
  call.store(to_means, means);
  call.store(to_spreads, gives_variance ? variances : factors);
  call.store(to, y);
  call.use(used, {to, to_means, to_spreads},
           {source, extent_of(operands.gamma, rows), extent_of(operands.beta, rows)});
}

// The padding of a row counts, as the vendor's sums take all of it.
inline void normalise_layers(const NormOperands &operands, const Scratch &scratch, float epsilon,
                             const LayerNormTiling &tiling, bool reuses) {
  if (!is_vector_core()) return;
  const bool spoils_source = reuses && operands.from.view.element_bytes() == 4;
  const int64_t rows = tiling.loopRound * tiling.bsCurLength + tiling.meanVarTailSize;
  const int64_t last_slab = spoils_source ? tiling.secondTmpStartPos : tiling.thirdTmpStartPos;
  normalise_layers(operands, {rows, tiling.hLength, tiling.hLength, tiling.lastDimValueBack}, epsilon, true,
                   scratch.first(4 * (last_slab + tiling.bshCurLength)), spoils_source);
}

inline void normalise_layers(NormOperands operands, const Scratch &scratch, float epsilon,
                             const AscendC::LayerNormPara &shape, const LayerNormSeparateTiling &tiling,
                             const AscendC::LayerNormConfig &config) {
  if (!is_vector_core()) return;
  if (config.isNoGamma) operands.gamma = {};
  if (config.isNoBeta) operands.beta = {};
  // The scalar unit fetches the means.
  order(PIPE_V, PIPE_S);
  order(PIPE_S, PIPE_V);
  // Its second pass is Normalize, in the scratch after the variances.
  const int64_t wanted = align_up(shape.aLength, 8) + floats_to_normalise(shape.aLength, shape.rLengthWithPadding);
  const int64_t second_pass = least(scratch.bytes() / 4, wanted);
  const int64_t floats = greatest(tiling.secondTmpStartPos + tiling.arCurLength, second_pass);
  normalise_layers(operands, {shape.aLength, shape.rLength, shape.rLengthWithPadding, tiling.rValueBack}, epsilon,
                   false, scratch.first(4 * floats), false);
}

inline void normalise_by_rms(View to, View source, const View &gamma, const Scratch &scratch, float epsilon,
                             const RmsNormTiling &tiling, bool is_basic) {
  if (!is_vector_core()) return;
  const int64_t rows = tiling.loopRound * tiling.mainBsLength + tiling.tailBsLength;
  const int64_t pitch = tiling.hLength;
  require_rows("RmsNorm", {rows, tiling.originalHLength, pitch});
  to = to.first(rows * pitch);
  source = source.first(rows * pitch);
  // The scalar unit fetches the factors, unless a basic block has many rows.
  if (!is_basic || tiling.mainBsLength <= greatest(8, pitch / 64)) order(PIPE_V, PIPE_S);
  Call call("RmsNorm", End::fenced);
  const View x = call.widened(source);
  const View squares = call.value("a a mul", {x});
  const View sums = is_basic ? call.sum_by_lanes(squares, rows, pitch, pitch) : call.temporary<float>(rows);
  if (!is_basic) call.reduce(sums, "add", rows_of(squares, rows, tiling.originalHLength, pitch));
  const View factors = call.value("a b mul c add log -0.5 mul exp", {sums, tiling.reciprocalOfHLength, epsilon});
  call.map(x, "a b mul c f32 mul", {x, each_along_row(factors, rows, pitch), rows_of(gamma, rows, pitch, 0)});
  call.store(to, x);
  const int64_t slabs = 4 / source.element_bytes();
  call.use(scratch.first(4 * (tiling.mainBsLengthAlign + slabs * tiling.mainBshLength)), {to},
           {source, gamma.first(pitch)});
}

}  // namespace tileproof::ascend::library

namespace AscendC {

TILEPROOF_TWO_FORMS(
    (template <class T, bool reuses = false> void LayerNorm),
    (const LocalTensor<T> &to, const LocalTensor<T> &means, const LocalTensor<T> &variances, const LocalTensor<T> &from,
     const LocalTensor<T> &gamma, const LocalTensor<T> &beta),
    (tileproof::ascend::Scalar<T> epsilon, const LayerNormTiling &tiling),
    require_type<T, half, float>("LayerNorm");
    library::normalise_layers({to, means, variances, from, gamma, beta}, scratch, epsilon, tiling, reuses))

TILEPROOF_TWO_FORMS(
    (template <class U, class T, bool = false, const LayerNormConfig &config = LNCFG_NORM> void LayerNorm),
    (const LocalTensor<T> &to, const LocalTensor<float> &means, const LocalTensor<float> &reciprocals,
     const LocalTensor<T> &from, const LocalTensor<U> &gamma, const LocalTensor<U> &beta, float epsilon),
    (const LayerNormPara &shape, const LayerNormSeparateTiling &tiling),
    require_type<T, half, float>("LayerNorm");
    library::normalise_layers({to, means, reciprocals, from, gamma, beta}, scratch, epsilon, shape, tiling, config))

TILEPROOF_TWO_FORMS(
    (template <class U, class T, bool = false, const NormalizeConfig &config = NLCFG_NORM> void Normalize),
    (const LocalTensor<T> &to, const LocalTensor<float> &reciprocals, const LocalTensor<float> &means,
     const LocalTensor<float> &variances, const LocalTensor<T> &from, const LocalTensor<U> &gamma,
     const LocalTensor<U> &beta),
    (float epsilon, const NormalizePara &shape),
    require_type<T, half, float>("Normalize");
    library::normalise({to, means, reciprocals, from, gamma, beta}, view_of(variances), scratch, epsilon, shape,
                       config))

TILEPROOF_TWO_FORMS(
    (template <class T, bool is_basic = false> void RmsNorm),
    (const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<T> &gamma),
    (tileproof::ascend::Scalar<T> epsilon, const RmsNormTiling &tiling),
    require_type<T, half, float>("RmsNorm");
    library::normalise_by_rms(view_of(to), view_of(from), view_of(gamma), scratch, epsilon, tiling, is_basic))

}  // namespace AscendC
