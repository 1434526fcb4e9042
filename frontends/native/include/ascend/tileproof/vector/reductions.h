// The sum and the extremes of a whole tensor. The library makes them of several folds, with syncs of its own.
#pragma once

#include <tileproof/vector/folds.h>

namespace tileproof::ascend {

// The library's scalar code stores the result, and waits both before and after that.
inline void pass_through_scalar_unit() {
  order(PIPE_V, PIPE_S);
  order(PIPE_S, PIPE_V);
  order(PIPE_S, PIPE_MTE3);
}

inline View one_at(const View &to) { return to.aligned_to(to.element_bytes()).first(1); }

// It needs no work tensor.
inline void sum_by_register(const Fold &fold, const View &to, const Mask &mask) {
  if (is_cube() || first_repeat_of(mask, fold.lanes()) == 0) return;
  {
    Routine routine(fold.name, PIPE_V);
    const View sum = accumulate(routine.stepwise(), fold, mask, 1);
    if (reads_totals()) keep_sum(routine, sum);
    routine.copy(one_at(to), sum);
  }
  pass_through_scalar_unit();
}

// Whether there is anything to do. The library sets the mask as bits, whichever mode the register is in.
inline bool begin_reduction(const Fold &fold, const GivenMask &given, int64_t repeats) {
  if (is_cube() || repeats <= 0 || (given.words[0] | given.words[1]) == 0) return false;
  if (state().mask.is_count) unmodelled("`", fold.name, "` while the mask is in count mode");
  given.set();
  return true;
}

inline void sum_by_tree(const Fold &fold, const View &to, const View &work, const GivenMask &given, int64_t repeats) {
  if (!begin_reduction(fold, given, repeats)) return;
  {
    Routine routine(fold.name, PIPE_V);
    const View sum = routine.stepwise().temporary(to.type, 1);
    routine.reduce(sum, "add", fold.padded(routine, state().mask, repeats));
    routine.spoil(work.first(repeats)).copy(one_at(to), sum);
  }
  // The mask is left as the last fold had it.
  if (repeats > fold.lanes()) return GivenMask(ceil_div(repeats, fold.lanes())).set();
  if (repeats > 1) state().mask = {{static_cast<uint64_t>(repeats), 0}};
  pass_through_scalar_unit();
}

// Each round leaves a value and a position for each repeat of the round before. To find the position, all are kept.
inline void spoil_rounds(Routine &routine, View work, int64_t repeats, bool keeps_all) {
  const int64_t of_block = block_bytes / work.element_bytes();
  routine.spoil(work.first(2 * repeats));
  while (keeps_all && repeats > 1) {
    work = work.skip(align_up(2 * repeats, of_block));
    repeats = ceil_div(2 * repeats, 8 * of_block);
    routine.spoil(work.first(2 * repeats));
  }
}

// The mask of the last round, which takes every other lane.
inline Mask mask_after_rounds(int64_t repeats, int64_t lanes, bool finds_position) {
  int64_t values = finds_position ? repeats : ceil_div(2 * repeats, lanes);
  while (2 * values > lanes) values = ceil_div(2 * values, lanes);
  const Bits bits = lowest_bits(2 * values) / 3;
  return {{static_cast<uint64_t>(bits), static_cast<uint64_t>(bits >> 64)}};
}

// `rest` lanes follow the repeats. The position counts elements from the source's start, gaps included.
inline void find_extreme(const Fold &fold, const View &to, const View &work, const GivenMask &given, int64_t repeats,
                         int64_t rest, bool finds_position) {
  if (!begin_reduction(fold, given, repeats)) return;
  const int64_t lanes = fold.lanes();
  const bool is_one_fold = finds_position && repeats == 1 && rest == 0;
  {
    Routine routine(fold.name, PIPE_V);
    const Mask mask = rest ? Mask{{static_cast<uint64_t>(repeats * lanes + rest), 0}, true} : state().mask;
    const View value = routine.stepwise().temporary(to.type, 1);
    const View position = routine.temporary<int32_t>(1);
    routine.reduce(value, position, fold.function(), fold.padded(routine, mask, repeats));
    keep_extreme(routine, {fold.name, fold.type, value}, {{1, 0}}, 1);
    if (!is_one_fold) spoil_rounds(routine, work, repeats, finds_position);
    routine.copy(is_one_fold ? one_at(to).aligned_to(2 * to.element_bytes()) : one_at(to), value);
    if (finds_position) {
      routine.map(one_at(to).skip(1).bits(), "a b quotient c mul a b remainder add wrap",
                  {position, static_cast<int32_t>(lanes), static_cast<int32_t>(fold.pitch())});
    }
  }
  if (repeats > 1) state().mask = mask_after_rounds(repeats, lanes, finds_position);
  if (rest) GivenMask(2).set();
  if (!is_one_fold) pass_through_scalar_unit();
}

inline void find_extreme(const Fold &fold, const View &to, const View &work, int64_t count, bool finds_position) {
  const int64_t lanes = fold.lanes();
  if (count < lanes) return find_extreme(fold, to, work, count, 1, 0, finds_position);
  find_extreme(fold, to, work, lanes, count / lanes, count % lanes, finds_position);
}

}  // namespace tileproof::ascend

#define TILEPROOF_EXTREME(name, type)                                                                                \
  template <class T>                                                                                                 \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<T> &work,                        \
            tileproof::ascend::GivenMask mask, int32_t repeats, int32_t repeat_stride, bool finds_position = false) { \
    using namespace tileproof::ascend;                                                                               \
    find_extreme(fold_of(#name, ReduceType::type, from.pointer(), 1, repeat_stride), view_of(to), view_of(work),     \
                 mask, repeats, 0, finds_position);                                                                  \
  }                                                                                                                  \
  template <class T>                                                                                                 \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<T> &work, int32_t count,         \
            bool finds_position = false) {                                                                           \
    using namespace tileproof::ascend;                                                                               \
    find_extreme(fold_of(#name, ReduceType::type, from.pointer()), view_of(to), view_of(work), count, finds_position); \
  }

namespace AscendC {

TILEPROOF_EXTREME(ReduceMax, MAX)
TILEPROOF_EXTREME(ReduceMin, MIN)

template <class T>
void ReduceSum(const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<T> &work,
               tileproof::ascend::GivenMask mask, int32_t repeats, int32_t repeat_stride) {
  using namespace tileproof::ascend;
  const Fold fold = fold_of("ReduceSum", ReduceType::SUM, from.pointer(), 1, repeat_stride);
  sum_by_tree(fold, view_of(to), view_of(work), mask, repeats);
}

template <class T, bool sets_mask = true>
void ReduceSum(const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<T> &, int32_t count) {
  using namespace tileproof::ascend;
  const Fold fold = fold_of("ReduceSum", ReduceType::SUM, from.pointer());
  if (count != 0) sum_by_register(fold, view_of(to), sets_mask ? counted(count) : state().mask);
}

}  // namespace AscendC

#undef TILEPROOF_EXTREME
