// The library's reductions of each row or of each column.
#pragma once

#include <tileproof/library/call.h>

namespace AscendC {

struct SumParams {
  uint32_t outter = 1;
  uint32_t inner;
  uint32_t n;
};

struct MeanParams {
  uint32_t outter = 1;
  uint32_t inner;
  uint32_t n;
};

// The axes of a source, outermost first: `R` is reduced and `A` stays.
namespace Pattern::Reduce {
struct R {};
struct RA {};
struct AR {};
struct ARA {};
struct RAR {};
}  // namespace Pattern::Reduce

}  // namespace AscendC

namespace tileproof::ascend::library {

enum class Average { no, in_own_type, in_float };

// Sum and Mean. Each repeat of a row is summed into the scratch, and then those sums are.
inline void sum_rows(const char *name, View to, const View &from, const Scratch &scratch, AscendC::SumParams shape,
                     Average average) {
  if (!is_vector_core()) return;
  if (shape.n == 0) unmodelled("`", name, "` of empty rows");
  require_whole_blocks(name, from, shape.outter, shape.inner);
  const bool is_widened = average == Average::in_float;
  const int64_t width = is_widened ? 4 : from.element_bytes();
  const int64_t lanes = repeat_bytes / width;
  const int64_t partials = ceil_div(shape.n, lanes);
  const View used = scratch.first(is_widened ? 4 * (shape.inner + partials) : partials > 1 ? partials * width : 0);
  const View rows = rows_of(from, shape.outter, shape.n, shape.inner);
  to = to.first(shape.outter).aligned_to(average == Average::in_own_type ? block_bytes : to.element_bytes());

  Call call(name, partials > 1 && average == Average::no ? End::fenced : End::open);
  const View terms = is_widened ? call.widened(rows) : rows;
  const View sums = call.temporary(terms.type, shape.outter);
  call.reduce(sums, "add", terms);
  const float share = 1.0f / shape.n;
  if (average != Average::no) call.map(sums, "a b mul", {sums, width == 4 ? Operand(share) : Operand(half(share))});
  call.spoil(used);
  call.store(to, sums);
  // A result or a partial sum may take the place of what has been read.
  const bool is_trailing = shape.outter == 1 && !is_widened && start_of(used) <= start_of(rows);
  const bool is_unknown = (meets(used, rows) && !is_trailing) ||
                          (shape.outter > 1 && (meets(used, to) || (meets(to, rows) && start_of(to) > start_of(rows))));
  if (is_unknown) call.unknown(to);

  if (partials == 1 || is_widened) return;
  int64_t last_count = partials;
  while (last_count > lanes) last_count = ceil_div(last_count, lanes);
  leave_mask(average == Average::no ? last_count : shape.outter);
}

struct Fold {
  const char *name;
  const char *function;
  const char *recipe;
  bool is_sum;
  bool is_mean;
};

constexpr int64_t power_of_two_below(int64_t count) { return int64_t{1} << (63 - __builtin_clzll(count - 1)); }

// The rows past a power of two are folded onto the first, again and again. Returns the one that is left.
inline View fold_columns(Call &call, const Fold &fold, View from, int64_t rows, int64_t columns) {
  const View work = call.value("a", {from});
  while (rows > 1) {
    const int64_t kept = power_of_two_below(rows);
    const View first = work.first((rows - kept) * columns);
    call.map(first, fold.recipe, {first, first.skip(kept * columns)});
    rows = kept;
  }
  return work.first(columns);
}

// In a sum of over a repeat, the elements past a power of two are first added to the first.
inline View fold_rows(Call &call, const Fold &fold, View from, int64_t rows, int64_t columns) {
  if (fold.is_sum && columns * from.element_bytes() > repeat_bytes) {
    const int64_t kept = power_of_two_below(columns);
    const View first = rows_of(call.value("a", {from}), rows, columns - kept, columns);
    call.map(first, fold.recipe, {first, first.skip(kept)});
    from = rows_of(first, rows, kept, columns);
  }
  const View results = call.temporary(from.type, rows);
  call.reduce(results, fold.function, from);
  return results;
}

// The elements of scratch that the forms with a pattern use.
inline int64_t scratch_to_fold(const Fold &fold, bool is_of_rows, int64_t rows, int64_t columns, int64_t of_block) {
  const int64_t lanes = 8 * of_block;
  if (!is_of_rows) return rows == 1 ? 0 : power_of_two_below(rows) * align_up(columns, of_block);
  if (fold.is_sum) return columns <= lanes ? 0 : least(rows, 248) * power_of_two_below(columns);
  return columns <= of_block ? 0 : rows * (columns < lanes ? of_block : lanes);
}

// Rows are padded to whole blocks, whatever the call says. A source that is reused is the scratch.
inline void reduce_by_pattern(const Fold &fold, View to, const View &from, const Scratch &scratch,
                              const uint32_t *shape, bool is_of_rows, bool reuses) {
  if (!is_vector_core()) return;
  const int64_t rows = shape[0];
  const int64_t columns = shape[1];
  if (rows == 0 || columns == 0) unmodelled("`", fold.name, "` of an empty source");
  const int64_t of_block = block_bytes / from.element_bytes();
  const View source = rows_of(from, rows, columns, align_up(columns, of_block));
  const int64_t needed = scratch_to_fold(fold, is_of_rows, rows, columns, of_block);
  const View used = reuses ? (needed && is_of_rows ? source : from.first(needed))
                           : scratch.first(needed * from.element_bytes());
  to = to.first(is_of_rows ? rows : columns);

  const bool is_fenced = !is_of_rows || fold.is_sum;
  Call call(fold.name, is_fenced ? End::fenced : End::open);
  const View results = (is_of_rows ? fold_rows : fold_columns)(call, fold, source, rows, columns);
  if (fold.is_mean) call.map(results, "a b mul", {results, 1.0f / (is_of_rows ? columns : rows)});
  call.spoil(used);
  call.store(to, results);
  const auto is_across = [](const View &one, const View &other) {
    return meets(one, other) && start_of(one) != start_of(other);
  };
  if ((!reuses && meets(used, source)) || is_across(to, source) || is_across(to, used)) call.unknown(to);
}

template <class T, class Axes, bool reuses>
void reduce_by_pattern(const Fold &fold, const AscendC::LocalTensor<T> &to, const AscendC::LocalTensor<T> &from,
                       const Scratch &scratch, const uint32_t *shape) {
  using namespace AscendC::Pattern::Reduce;
  fold.is_sum ? require_type<T, float>(fold.name) : require_type<T, half, float>(fold.name);
  if (!is_one_of<Axes, AR, RA>) misuse("the 910B has `", fold.name, "` only for the patterns AR and RA");
  reduce_by_pattern(fold, view_of(to), view_of(from), scratch, shape, std::is_same_v<Axes, AR>, reuses);
}

}  // namespace tileproof::ascend::library

namespace AscendC {

template <class T, int32_t = -1, bool = false, bool = false>
void Sum(const LocalTensor<T> &to, const LocalTensor<T> &from, const tileproof::ascend::library::Scratch &scratch,
         const SumParams &shape) {
  using namespace tileproof::ascend;
  require_type<T, half, float>("Sum");
  library::sum_rows("Sum", view_of(to), view_of(from), scratch, shape, library::Average::no);
}

template <class T, int32_t = -1, bool = false, bool = false>
void Sum(const LocalTensor<T> &to, const LocalTensor<T> &from, const SumParams &shape) {
  Sum(to, from, {}, shape);
}

template <class T, class Sums = T, bool = false, bool = false, int32_t = -1>
void Mean(const LocalTensor<T> &to, const LocalTensor<T> &from, const tileproof::ascend::library::Scratch &scratch,
          const MeanParams &shape) {
  using namespace tileproof::ascend;
  require_type<T, half, float>("Mean");
  library::sum_rows("Mean", view_of(to), view_of(from), scratch, {shape.outter, shape.inner, shape.n},
                    sizeof(Sums) > sizeof(T) ? library::Average::in_float : library::Average::in_own_type);
}

template <class T, class Sums = T, bool = false, bool = false, int32_t = -1>
void Mean(const LocalTensor<T> &to, const LocalTensor<T> &from, const MeanParams &shape) {
  Mean<T, Sums>(to, from, {}, shape);
}

#define TILEPROOF_FOLD(name, ...)                                                                                   \
  template <class T, class Axes, bool reuses = false>                                                               \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<uint8_t> &scratch,              \
            const uint32_t *shape, bool) {                                                                          \
    tileproof::ascend::library::reduce_by_pattern<T, Axes, reuses>({#name, __VA_ARGS__}, to, from, scratch, shape); \
  }                                                                                                                 \
  template <class T, class Axes, bool reuses = false>                                                               \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &from, const uint32_t *shape, bool) {                    \
    tileproof::ascend::library::reduce_by_pattern<T, Axes, reuses>({#name, __VA_ARGS__}, to, from, {}, shape);      \
  }

TILEPROOF_FOLD(ReduceSum, "add", "a b add", true, false)
TILEPROOF_FOLD(ReduceMean, "add", "a b add", true, true)
TILEPROOF_FOLD(ReduceMax, "max", "a b max", false, false)
TILEPROOF_FOLD(ReduceMin, "min", "a b min", false, false)

#undef TILEPROOF_FOLD

}  // namespace AscendC
