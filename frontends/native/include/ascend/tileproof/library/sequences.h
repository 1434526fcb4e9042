// Running sums and arithmetic progressions.
#pragma once

#include <tileproof/library/call.h>

namespace AscendC {

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };

struct CumSumConfig {
  bool isLastAxis = true;
  bool isReuseSource = false;
  bool outputLastRow = false;
  CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};

struct CumSumInfo {
  uint32_t outter = 0;
  uint32_t inner = 0;
};

inline constexpr CumSumConfig defaultCumSumConfig = {true, false, true};

}  // namespace AscendC

namespace tileproof::ascend::library {

inline View transposed(const View &view, int64_t rows, int64_t columns) {
  return view.with_axes({{columns, 1}, {rows, columns}});
}

// The sums run in float.
inline void sum_cumulatively(View to, const View &last_row, View from, const Scratch &scratch,
                             AscendC::CumSumInfo shape, const AscendC::CumSumConfig &config) {
  if (!is_vector_core()) return;
  const int64_t rows = shape.outter;
  const int64_t columns = shape.inner;
  const bool is_half = to.element_bytes() == 2;
  if (rows == 0 || columns == 0 || columns * to.element_bytes() % block_bytes) {
    unmodelled("`CumSum` of rows that are empty or not whole blocks");
  }
  int64_t used = is_half ? 4 * rows * columns : 0;
  if (config.isLastAxis) {
    // It transposes 16 rows at a time.
    const int64_t unit = 16 * columns * (is_half ? 6 : 8);
    used = unit * least(scratch.units("CumSum", unit), ceil_div(rows, 16));
  }
  to = to.first(rows * columns);
  from = from.first(rows * columns);
  const auto along = [&](const View &view) {
    return config.isLastAxis ? rows_of(view, rows, columns, columns) : transposed(view, rows, columns);
  };
  Call call("CumSum", End::fenced);
  const View terms = call.widened(from);
  const View sums = call.temporary<float>(rows * columns);
  call.scan(along(sums), "add", along(terms));
  call.store(to, sums);
  call.use(scratch.first(used), {to}, {from});
  if (config.outputLastRow) call.copy(last_row.first(columns), to.skip((rows - 1) * columns).first(columns));
  if (is_half && !config.isLastAxis && !config.outputLastRow) state().mask = {{uint64_t(rows * columns), 0}, true};
}

// Makes each run of `length` elements the one before it plus `step`, as far as `end`.
inline void extend_by_steps(Call &call, const View &to, int64_t length, const Operand &step, int64_t end) {
  const int64_t runs = ceil_div(end, length);
  const View terms = call.value(to.type, runs * length, "a", {step});
  const View sums = call.temporary(to.type, runs * length);
  call.copy(terms.first(length), to.first(length));
  call.scan(transposed(sums, runs, length), "add", transposed(terms, runs, length));
  call.copy(to.skip(length).first(end - length), sums.skip(length).first(end - length));
}

// From its first block. It writes whole blocks, and leaves the mask of its last instruction.
inline void extend_progression(const View &to, const Operand &of_block, const Operand &of_repeat, int64_t count) {
  const int64_t block = block_bytes / to.element_bytes();
  const int64_t lanes = 8 * block;
  const int64_t end = align_up(count, block);
  barrier(PIPE_V);
  Call call("Arange", End::fenced);
  extend_by_steps(call, to, block, of_block, least(end, lanes));
  if (end > lanes) extend_by_steps(call, to, lanes, of_repeat, end);
  if (count <= lanes) GivenMask(block).set();
  if (count > lanes && count % lanes) GivenMask(align_up(count % lanes, block)).set();
}

}  // namespace tileproof::ascend::library

namespace AscendC {

template <class T, const CumSumConfig &config = defaultCumSumConfig>
void CumSum(const LocalTensor<T> &to, const LocalTensor<T> &last_row, const LocalTensor<T> &from,
            const tileproof::ascend::library::Scratch &scratch, const CumSumInfo &shape) {
  using namespace tileproof::ascend;
  require_type<T, half, float>("CumSum");
  library::sum_cumulatively(view_of(to), view_of(last_row), view_of(from), scratch, shape, config);
}

template <class T, const CumSumConfig &config = defaultCumSumConfig>
void CumSum(const LocalTensor<T> &to, const LocalTensor<T> &last_row, const LocalTensor<T> &from,
            const CumSumInfo &shape) {
  CumSum<T, config>(to, last_row, from, {}, shape);
}

// The scalar unit writes the first block. It waits for the vector pipe only if that is all.
template <class T>
void Arange(const LocalTensor<T> &to, tileproof::ascend::Scalar<T> first, tileproof::ascend::Scalar<T> step,
            int32_t count) {
  using namespace tileproof::ascend;
  using Wide = std::conditional_t<std::is_integral_v<T>, int64_t, float>;
  if (!library::is_vector_core()) return;
  constexpr int32_t block = block_bytes / sizeof(T);
  if (count <= block) order(PIPE_V, PIPE_S);
  for (int32_t at = 0; at < count && at < block; ++at) to.SetValue(at, Wide(first) + Wide(step) * at);
  order(PIPE_S, PIPE_V);
  if (count <= block) return;
  require_type<T, half, float, int16_t, int32_t>("Arange");
  library::extend_progression(view_of(to), T(Wide(step) * block), T(Wide(step) * (8 * block)), count);
}

template <class T>
void ArithProgression(const LocalTensor<T> &to, tileproof::ascend::Scalar<T> first, tileproof::ascend::Scalar<T> step,
                      int32_t count) {
  Arange(to, first, step, count);
}

}  // namespace AscendC
