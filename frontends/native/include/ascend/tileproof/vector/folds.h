// The instructions that fold each pair, block or repeat, and the registers in which they leave a total.
#pragma once

#include <tileproof/lanes.h>

// A register costs a round trip to fill, so it is filled only in a program that has a call which reads it. Each such
// call puts a byte in the section, and the linker then defines this.
extern "C" __attribute__((weak, visibility("hidden"))) const char __start_tileproof_reads_totals[];

namespace AscendC {

enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };
enum class ReduceType { NONE = -1, SUM, MAX, MIN };

}  // namespace AscendC

namespace tileproof::ascend {

inline bool reads_totals() { return __start_tileproof_reads_totals != nullptr; }

inline uint64_t read_total(const char *name, const Total &total) {
  __attribute__((section("tileproof_reads_totals"))) static const char presence = 0;
  [[maybe_unused]] const char *volatile keeps_it = &presence;
  if (!total.is_known && !is_cube()) unmodelled("`", name, "` with no reduction before it that is known to set it");
  return total.bits;
}

// One reduction's name, function and source.
struct Fold {
  const char *name;
  AscendC::ReduceType type;
  View from;
  int64_t block_stride = 1;
  int64_t repeat_stride = 8;

  bool is_sum() const { return type == AscendC::ReduceType::SUM; }
  const char *function() const { return is_sum() ? "add" : type == AscendC::ReduceType::MAX ? "max" : "min"; }
  int64_t of_block() const { return block_bytes / from.element_bytes(); }
  int64_t lanes() const { return 8 * of_block(); }
  int64_t pitch() const { return repeat_stride * of_block(); }

  // Every lane of some repeats. Those that the mask leaves out hold what changes no result, in a dense temporary.
  View padded(Routine &routine, const Mask &mask, int64_t repeats) const {
    const Strided own(from, block_stride, repeat_stride);
    const Lanes chosen(&own, 1, mask, repeats);
    repeats = chosen.repeat_count();
    if (mask.is_count ? mask.words[0] % lanes() == 0 : first_repeat_of(mask, lanes()) == lowest_bits(lanes())) {
      return from.with_axes({{repeats, pitch()}, {8, block_stride * of_block()}, {of_block()}});
    }
    const View all = routine.temporary(from.type, repeats * lanes());
    routine.map(all, "a result", {is_sum() ? 0.0f : type == AscendC::ReduceType::MAX ? -INFINITY : INFINITY});
    chosen.each([&](const Piece &piece) { routine.copy(chosen.part(all, piece).view, chosen.part(own, piece).view); });
    return all;
  }
};

template <class T>
Fold fold_of(const char *name, AscendC::ReduceType type, const T *from, int64_t block_stride = 1,
             int64_t repeat_stride = 8) {
  tileproof_uses_vector_core();
  require_type<T, half, float>(name);
  return {name, type, view_of(from), block_stride, repeat_stride};
}

// The register of sums takes that of each repeat in turn. Returns where the last is.
inline View accumulate(Routine &routine, const Fold &fold, const Mask &mask, int64_t repeats) {
  const View all = fold.padded(routine, mask, repeats);
  const View sums = routine.temporary(all.type, all.count() / fold.lanes());
  routine.reduce(sums, "add", all).scan(sums, "add", sums);
  return sums.skip(sums.count() - 1).first(1);
}

inline void keep_sum(Routine &routine, const View &sum) {
  state().vector.sum = {0, true};
  routine.copy(view_of(&state().vector.sum.bits).as(sum.type).first(1), sum);
}

// The register has the extreme of all repeats, and its position in the upper word. Only a dense source is documented.
inline void keep_extreme(Routine &routine, const Fold &fold, const Mask &mask, int64_t repeats) {
  if (fold.is_sum() || !reads_totals()) return;
  Total &total = state().vector.extreme;
  total = {0, !mask.is_count && fold.block_stride == 1 && (fold.repeat_stride == 8 || repeats == 1)};
  if (!total.is_known) return;
  const View words = view_of(&total.bits).as<uint32_t>();
  routine.reduce(words.as(fold.from.type).first(1), words.skip(1).first(1), fold.function(),
                 fold.padded(routine, mask, repeats));
}

// Where the results of a fold go. Each takes `width` elements.
struct Results {
  View first;
  int64_t repeat_stride;
  AscendC::ReduceOrder order = AscendC::ReduceOrder::ORDER_ONLY_VALUE;

  int64_t width() const {
    if (order == AscendC::ReduceOrder::ORDER_ONLY_INDEX) return sizeof(uint32_t) / first.element_bytes();
    return order == AscendC::ReduceOrder::ORDER_ONLY_VALUE ? 1 : 2;
  }

  // `to` has the start of each.
  void add(Routine &routine, const View &to, const char *function, const View &from) const {
    using AscendC::ReduceOrder;
    if (order == ReduceOrder::ORDER_ONLY_VALUE) {
      routine.reduce(to, function, from);
    } else if (order == ReduceOrder::ORDER_ONLY_INDEX) {
      const View positions = to.as<uint32_t>().with_axes({{to.count(), repeat_stride}});
      routine.reduce(routine.temporary(to.type, to.count()), positions, function, from);
    } else {
      const bool is_value_first = order == ReduceOrder::ORDER_VALUE_INDEX;
      routine.reduce(to.skip(!is_value_first), to.skip(is_value_first).bits(), function, from);
    }
  }
};

// Folds each of the `groups` equal parts of every repeat. A part with no lane in the mask writes nothing.
inline void fold_groups(const Fold &fold, Results results, int64_t groups, const Mask &mask, int64_t repeats) {
  if (is_cube()) return;
  if (fold.is_sum()) results.order = AscendC::ReduceOrder::ORDER_ONLY_VALUE;
  const int64_t lanes = fold.lanes();
  const int64_t group = lanes / groups;
  const int64_t unit = groups * results.width();
  const int64_t pitch = results.repeat_stride * unit;
  const int64_t unit_bytes = unit * fold.from.element_bytes();
  const View to = results.first.aligned_to(unit_bytes < block_bytes ? unit_bytes : block_bytes);
  const Bits chosen = first_repeat_of(mask, lanes);
  if (mask.is_count) repeats = ceil_div(mask.words[0], lanes);
  if (chosen == 0 || repeats == 0) return;
  const int64_t last = last_bit(chosen);
  const int64_t span = last / fold.of_block() * fold.block_stride * fold.of_block() + last % fold.of_block() + 1;
  const Runs written(to, (last / group + 1) * results.width(), pitch);
  require_apart(fold.name, !written.overtake({fold.from, span, fold.pitch()}, repeats));

  Routine routine(fold.name, PIPE_V);
  keep_extreme(routine.stepwise(), fold, mask, repeats);
  const View all = fold.padded(routine, mask, repeats);
  const auto add = [&](int64_t first_repeat, int64_t count, Bits lanes_in) {
    Bits groups_in = 0;
    for (int64_t at = 0; at < groups; ++at) groups_in |= Bits{(lanes_in >> at * group & lowest_bits(group)) != 0} << at;
    each_run(groups_in, groups, [&](int64_t first, int64_t run) {
      const View from = all.skip(first_repeat * lanes + first * group).with_axes({{count, lanes}, {run * group}});
      const View own = to.skip(first_repeat * pitch + first).with_axes({{count, pitch}, {run}});
      results.add(routine, own, fold.function(), all.temporary ? from : all);
    });
  };
  const int64_t rest = mask.is_count ? mask.words[0] % lanes : 0;
  add(0, repeats - (rest > 0), chosen);
  add(repeats - 1, 1, lowest_bits(rest));
}

inline void fold_repeats(const Fold &fold, const Results &results, const Mask &mask, uint8_t repeats) {
  fold_groups(fold, results, 1, mask, repeats);
}

inline void fold_blocks(const Fold &fold, const Results &results, const Mask &mask, uint8_t repeats) {
  fold_groups(fold, results, 8, mask, repeats);
}

inline void fold_pairs(const Fold &fold, const Results &results, const Mask &mask, uint8_t repeats) {
  if (!fold.is_sum() && !is_cube()) misuse("`", fold.name, "` can only add");
  fold_groups(fold, results, fold.lanes() / 2, mask, repeats);
}

template <class T>
T from_low_bits(uint64_t bits) {
  return __builtin_bit_cast(T, static_cast<Unsigned<sizeof(T)>>(bits));
}

}  // namespace tileproof::ascend

#define TILEPROOF_FOLD(name, fold, type, ...)                                                                        \
  using namespace tileproof::ascend;                                                                                 \
  fold(fold_of(#name, type, from.pointer(), block_stride, repeat_stride), {view_of(to), to_stride, __VA_ARGS__},     \
       mask_of<sets_mask>(mask), repeats)

// The older names for pairs and blocks take the repeats before the mask.
#define TILEPROOF_OF_PARTS(name, fold, type)                                                                         \
  template <class T, bool sets_mask = true>                                                                          \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &from, int32_t repeats, tileproof::ascend::GivenMask mask, \
            int32_t to_stride, int32_t block_stride, int32_t repeat_stride) {                                        \
    TILEPROOF_FOLD(name, fold, ReduceType::type);                                                                    \
  }

#define TILEPROOF_OF_REPEATS(name, type)                                                                             \
  template <class T, bool sets_mask = true>                                                                          \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &from, tileproof::ascend::GivenMask mask, int32_t repeats, \
            int32_t to_stride, int32_t block_stride, int32_t repeat_stride,                                          \
            ReduceOrder layout = ReduceOrder::ORDER_VALUE_INDEX) {                                                   \
    TILEPROOF_FOLD(name, fold_repeats, ReduceType::type, layout);                                                    \
  }

#define TILEPROOF_OF_ANY_TYPE(name, fold)                                                                            \
  template <ReduceType type, class T, class U, bool sets_mask = true>                                                \
  void name(const LocalTensor<T> &to, const LocalTensor<U> &from, tileproof::ascend::GivenMask mask, int32_t repeats, \
            int32_t to_stride, int32_t block_stride, int32_t repeat_stride) {                                        \
    tileproof::ascend::require_type<PrimT<T>, PrimT<U>>(#name);                                                      \
    TILEPROOF_FOLD(name, fold, type);                                                                                \
  }

#define TILEPROOF_READ_TOTALS(sum_name, extreme_name)                                                                \
  template <class T = int64_t>                                                                                       \
  T sum_name() {                                                                                                     \
    using namespace tileproof::ascend;                                                                               \
    return from_low_bits<T>(read_total(#sum_name, state().vector.sum));                                              \
  }                                                                                                                  \
  template <class T, class Word>                                                                                     \
  void extreme_name(Word &value, Word &position) {                                                                   \
    using namespace tileproof::ascend;                                                                               \
    const uint64_t both = read_total(#extreme_name, state().vector.extreme);                                         \
    value = from_low_bits<Word>(both);                                                                               \
    position = from_low_bits<Word>(both >> 32);                                                                      \
  }                                                                                                                  \
  template <int = 0, class T>                                                                                        \
  void extreme_name(T &value, T &position) {                                                                         \
    extreme_name<T>(value, position);                                                                                \
  }

namespace AscendC {

TILEPROOF_OF_PARTS(BlockReduceSum, fold_blocks, SUM)
TILEPROOF_OF_PARTS(BlockReduceMax, fold_blocks, MAX)
TILEPROOF_OF_PARTS(BlockReduceMin, fold_blocks, MIN)
TILEPROOF_OF_PARTS(PairReduceSum, fold_pairs, SUM)
TILEPROOF_OF_REPEATS(WholeReduceSum, SUM)
TILEPROOF_OF_REPEATS(WholeReduceMax, MAX)
TILEPROOF_OF_REPEATS(WholeReduceMin, MIN)
TILEPROOF_OF_ANY_TYPE(ReduceDataBlock, fold_blocks)
TILEPROOF_OF_ANY_TYPE(ReducePairElem, fold_pairs)
TILEPROOF_READ_TOTALS(GetAccVal, GetReduceMaxMinCount)
TILEPROOF_READ_TOTALS(GetReduceRepeatSumSpr, GetReduceRepeatMaxMinSpr)

template <ReduceType type, class T, class U, bool sets_mask = true>
void ReduceRepeat(const LocalTensor<T> &to, const LocalTensor<U> &from, tileproof::ascend::GivenMask mask,
                  int32_t repeats, int32_t to_stride, int32_t block_stride, int32_t repeat_stride,
                  ReduceOrder layout = ReduceOrder::ORDER_VALUE_INDEX) {
  tileproof::ascend::require_type<PrimT<T>, PrimT<U>>("ReduceRepeat");
  TILEPROOF_FOLD(ReduceRepeat, fold_repeats, type, layout);
}

// The result's block stride has no effect.
template <class T, bool sets_mask = true>
void RepeatReduceSum(const LocalTensor<T> &to, const LocalTensor<T> &from, int32_t repeats, int32_t mask, int32_t,
                     int32_t block_stride, int32_t to_stride, int32_t repeat_stride) {
  TILEPROOF_FOLD(RepeatReduceSum, fold_repeats, ReduceType::SUM);
}

}  // namespace AscendC

#undef TILEPROOF_FOLD
#undef TILEPROOF_OF_PARTS
#undef TILEPROOF_OF_REPEATS
#undef TILEPROOF_OF_ANY_TYPE
#undef TILEPROOF_READ_TOTALS
