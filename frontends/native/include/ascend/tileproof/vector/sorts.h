// Sorts and merges. They work on records of eight bytes: a score at the start, and a label in the upper word.
#pragma once

#include <tileproof/vector/gathers.h>

namespace AscendC {

constexpr int32_t MRG_SORT_ELEMENT_LEN = 4;

struct MrgSort4Info {
  MrgSort4Info() = default;
  MrgSort4Info(const uint16_t lengths[4], bool stops, uint16_t lists, uint16_t repeats)
      : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]}, ifExhaustedSuspension(stops), validBit(lists),
        repeatTimes(repeats) {}

  uint16_t elementLengths[4] = {};
  bool ifExhaustedSuspension = false;
  uint16_t validBit = 0;
  uint8_t repeatTimes = 1;
};

template <class T>
struct MrgSortSrcList {
  MrgSortSrcList() = default;
  MrgSortSrcList(const LocalTensor<T> &a, const LocalTensor<T> &b, const LocalTensor<T> &c, const LocalTensor<T> &d)
      : src1(a), src2(b), src3(c), src4(d) {}

  LocalTensor<T> src1, src2, src3, src4;
};

}  // namespace AscendC

namespace tileproof::ascend {

constexpr int64_t record_bytes = 8;

// Sorts each `run` of the scores of some repeats, largest first. Equal scores keep their order.
inline void sort_records(const char *name, const View &to, const View &scores, const View &labels, int64_t repeats,
                         int64_t run, const View &work) {
  tileproof_uses_vector_core();
  if (is_cube() || repeats == 0) return;
  const int64_t count = 32 * repeats;
  const int64_t of_record = record_bytes / to.element_bytes();
  const Runs written(to, 32 * of_record, 32 * of_record);
  require_apart(name, !written.overtake({scores, 32, 32}, repeats) && !written.overtake({labels, 32, 32}, repeats));
  const auto rows = [&](const View &view) { return view.with_axes({{count / run, run}, {run}}); };
  Routine routine(name, PIPE_V);
  const View sorted = routine.stepwise().temporary(to.type, count);
  const View positions = rows(routine.temporary<int32_t>(count));
  routine.sort(sorted, positions, rows(scores), true);
  routine.gather(to.as<uint32_t>().skip(1).with_axes({{count, 2}}), rows(labels), positions);
  routine.copy(to.with_axes({{count, of_record}}), sorted);
  // The bytes between a half and its label are reserved.
  if (of_record == 4) routine.unknown(to.skip(1).with_axes({{count, of_record}}));
  if (Runs(work, 1).start != written.start) routine.spoil(work);
}

// Up to four lists of records. Each repeat takes the lists that follow those of the one before.
class Merge {
 public:
  Merge(const View (&lists)[4], const AscendC::MrgSort4Info &info)
      : lists(lists), lengths(info.elementLengths), count(__builtin_popcount(info.validBit & 15)),
        repeats(info.repeatTimes), stops(info.ifExhaustedSuspension) {
    const int valid = info.validBit & 15;
    if (valid != 3 && valid != 7 && valid != 15) unmodelled("`MrgSort` with a `validBit` of ", valid);
    bool may_repeat = count == 4 && !stops;
    for (int list = 0; list < count; ++list) {
      may_repeat &= lengths[list] == lengths[0];
      may_repeat &= Runs(lists[list], 1).start == Runs(lists[0], 1).start + total * record_bytes;
      if (stops && lengths[list] == 0) unmodelled("A `MrgSort` that is to stop at the end of an empty list");
      total += lengths[list];
    }
    if (repeats > 1 && !may_repeat) unmodelled("A repeated `MrgSort` of anything but four equal lists in a row");
  }

  void into(const View &to) const {
    int32_t taken[4] = {};
    if (stops) count_until_one_ends(taken);
    state().vector.merged = {0, stops};
    for (int list = 0; list < count; ++list) state().vector.merged.bits |= uint64_t(taken[list]) << 16 * list;
    const int64_t written = stops ? taken[0] + taken[1] + taken[2] + taken[3] : total;
    if (written == 0) return;
    Routine routine("MrgSort", PIPE_V);
    const View keys = keys_of(routine.stepwise());
    const View positions = rows(routine.temporary<int32_t>(repeats * total), total);
    const View all = rows(routine.temporary<uint16_t>(repeats * total), total);
    const View results = rows(to.as<uint64_t>(), written);
    for (int list = 0; list < count; ++list) {
      const View own = records(list);
      require_apart("MrgSort", own.count() == 0 || !Runs(results, results.count()).meet({own, span_of(own)}));
    }
    routine.sort(keys, positions, keys, true);
    // An element has one mark, so a record moves in parts, of which some may have no meaning.
    for (int part = 0; part < 4; ++part) {
      for (int64_t list = 0, start = 0; list < count; start += lengths[list++]) {
        routine.copy(rows(all.skip(start), lengths[list]), records(list).starts_as<uint16_t>().skip(part));
      }
      routine.gather(results.starts_as<uint16_t>().skip(part), all, rows(positions, written));
    }
  }

 private:
  View rows(const View &first, int64_t length) const { return first.with_axes({{repeats, total}, {length}}); }
  View records(int list) const { return rows(lists[list].as<uint64_t>().aligned_to(record_bytes), lengths[list]); }

  // A record cannot pass one before it in its list, so a merge is a stable sort by the least score so far.
  View keys_of(Routine &routine) const {
    const View keys = routine.temporary<float>(repeats * total);
    for (int64_t list = 0, start = 0; list < count; start += lengths[list++]) {
      const View own = rows(keys.skip(start), lengths[list]);
      const bool is_half = lists[list].element_bytes() == 2;
      is_half ? routine.map(own, "a f32", {records(list).starts_as<half>()})
              : routine.copy(own, records(list).starts_as<float>());
      routine.scan(own, "min", own);
    }
    return rows(keys, total);
  }

  // How many records of each list come no later than the first that is a list's last.
  void count_until_one_ends(int32_t *taken) const {
    Routine routine("MrgSort", PIPE_V);
    const View keys = keys_of(routine.stepwise());
    const View positions = routine.temporary<int32_t>(total);
    const View ranks = routine.temporary<int32_t>(total);
    const View ends = routine.temporary<int32_t>(count);
    routine.sort(keys, positions, keys, true).sort(positions, ranks, positions, false);
    for (int64_t list = 0, end = 0; list < count; ++list) {
      end += lengths[list];
      routine.copy(ends.skip(list).first(1), ranks.skip(end - 1).first(1));
    }
    routine.reduce(ends.first(1), "min", ends);
    routine.map(ranks, "a b less-equal 1 0 select", {ranks, ends.with_axes({{total, 0}})});
    for (int64_t list = 0, start = 0; list < count; start += lengths[list++]) {
      routine.reduce(view_of(taken + list).first(1), "add", ranks.skip(start).first(lengths[list]));
    }
  }

  const View (&lists)[4];
  const uint16_t *lengths;
  int count;
  int64_t repeats;
  bool stops;
  int64_t total = 0;
};

inline uint16_t merged_from(int list) {
  const Total &merged = state().vector.merged;
  if (!merged.is_known && !is_cube()) unmodelled("`GetMrgSortResult` after no `MrgSort` that stops at a list's end");
  return merged.bits >> 16 * list;
}

}  // namespace tileproof::ascend

namespace AscendC {

template <class T>
uint32_t GetSortLen(uint32_t count) {
  return count * (tileproof::ascend::record_bytes / sizeof(PrimT<T>));
}

template <class T>
uint32_t GetSortOffset(uint32_t offset) {
  return GetSortLen<T>(offset);
}

template <class T>
void Sort32(const LocalTensor<T> &to, const LocalTensor<T> &scores, const LocalTensor<uint32_t> &labels,
            int32_t repeats) {
  using namespace tileproof::ascend;
  require_type<PrimT<T>, half, float>("Sort32");
  sort_records("Sort32", view_of(to), view_of(scores), view_of(labels), uint8_t(repeats), 32, view_of(to));
}

template <class T, bool is_full>
void Sort(const LocalTensor<T> &to, const LocalTensor<T> &scores, const LocalTensor<uint32_t> &labels,
          const LocalTensor<T> &work, int32_t repeats) {
  using namespace tileproof::ascend;
  if (!is_full) return Sort32(to, scores, labels, repeats);
  require_type<PrimT<T>, half, float>("Sort");
  if (is_cube()) return;
  if (repeats < 0 || repeats > 255) misuse("`Sort` takes at most 255 repeats, and has ", repeats);
  const View spoiled = view_of(work).first(GetSortLen<T>(32 * repeats));
  require_apart("Sort", repeats <= 1 || !Runs(view_of(to), spoiled.count()).meet({spoiled, spoiled.count()}));
  sort_records("Sort", view_of(to), view_of(scores), view_of(labels), repeats, 32 * repeats, spoiled);
  order(PIPE_V, PIPE_V);
}

template <class T>
void MrgSort(const LocalTensor<T> &to, const MrgSortSrcList<T> &from, const MrgSort4Info &info) {
  using namespace tileproof::ascend;
  tileproof_uses_vector_core();
  require_type<PrimT<T>, half, float>("MrgSort");
  const View lists[] = {view_of(from.src1), view_of(from.src2), view_of(from.src3), view_of(from.src4)};
  if (!is_cube() && info.repeatTimes > 0) Merge(lists, info).into(view_of(to));
}

template <class T, bool stops = false>
void MrgSort(const LocalTensor<T> &to, const MrgSortSrcList<T> &from, const uint16_t lengths[4], uint32_t taken[4],
             uint16_t lists, int32_t repeats) {
  MrgSort(to, from, MrgSort4Info(lengths, stops, lists, repeats));
  for (int list = 0; stops && list < 4; ++list) taken[list] = tileproof::ascend::merged_from(list);
}

inline void GetMrgSortResult(uint16_t &a, uint16_t &b, uint16_t &c, uint16_t &d) {
  uint16_t *taken[] = {&a, &b, &c, &d};
  for (int list = 0; list < 4; ++list) *taken[list] = tileproof::ascend::merged_from(list);
}

// The 910B sorts scores as they are.
template <class T>
void Concat(LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<T> &, int32_t) {
  to = from;
}

// Of halves, the library extracts twice as many labels as scores.
template <class T>
void Extract(const LocalTensor<T> &scores, const LocalTensor<uint32_t> &labels, const LocalTensor<T> &records,
             int32_t repeats) {
  using namespace tileproof::ascend;
  constexpr bool is_half = sizeof(PrimT<T>) == 2;
  require_type<PrimT<T>, half, float>("Extract");
  tileproof_uses_vector_core();
  state().mask = {{0, 0}};
  const GatherMaskParams of_scores(1, repeats, 8, 0);
  const GatherMaskParams of_labels(1, is_half ? 2 * repeats : repeats, 8, 0);
  Compaction("Extract", view_of(scores).bits(), view_of(records).bits(), of_scores).by_pattern(is_half ? 3 : 1);
  order(PIPE_V, PIPE_V);
  Compaction("Extract", view_of(labels), view_of(records).template as<uint32_t>(), of_labels).by_pattern(2);
}

}  // namespace AscendC
