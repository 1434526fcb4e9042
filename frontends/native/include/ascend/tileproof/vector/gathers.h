// The vector instructions that pick elements by offsets or by bits.
#pragma once

#include <tileproof/vector/moves.h>

namespace AscendC {

struct GatherRepeatParams : BrcbRepeatParams {
  using BrcbRepeatParams::BrcbRepeatParams;
};

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V2;
constexpr GatherMaskMode defaultGahterMaskMode = defaultGatherMaskMode;

struct GatherMaskParams {
  GatherMaskParams() = default;
  GatherMaskParams(uint8_t block_stride, uint16_t repeats, uint16_t repeat_stride, uint8_t pattern_stride)
      : src0BlockStride(block_stride), repeatTimes(repeats), src0RepeatStride(repeat_stride),
        src1RepeatStride(pattern_stride) {}

  uint8_t src0BlockStride = 1;
  uint16_t repeatTimes = 0;
  uint16_t src0RepeatStride = 8;
  uint8_t src1RepeatStride = 8;
};

}  // namespace AscendC

namespace tileproof::ascend {

// Whether a repeat picks from where those before it write. The outermost axis of `to` has the repeats.
inline bool picks_own_results(const char *name, const View &to, const View &offsets, int32_t origin) {
  const int64_t repeats = to.axes[0].size;
  const int64_t of_repeat = offsets.count() / repeats;
  const Runs written(to, span_of(to) - (repeats - 1) * to.axes[0].stride, to.axes[0].stride);
  int32_t picks = 0;
  {
    Routine routine(name, PIPE_V);
    const View ends = routine.stepwise().temporary<int32_t>(repeats);
    const View found = routine.temporary<int32_t>(offsets.count());
    routine.count_up(ends, written.length - written.pitch, written.pitch).fill(ends.first(1), int32_t{0});
    routine.map(found, "a b add 0 greater-equal a b add c less 1 0 select 0 select",
                {offsets, static_cast<int32_t>(origin - written.start), ends.with_axes({{repeats}, {of_repeat, 0}})});
    routine.reduce(view_of(&picks).first(1), "max", found);
  }
  return picks;
}

// Each offset is in bytes from `base` bytes into `from`, and picks `width` elements. The instruction counts as reading
// all from the lowest offset to the highest.
inline void gather_at(const char *name, const View &to, const View &from, int32_t base, const View &offsets,
                      int32_t width) {
  const int32_t bytes = from.element_bytes();
  const int64_t count = offsets.count();
  if (count == 0) return;
  int32_t found[3] = {};
  const auto &[lowest, highest, misalignment] = found;
  {
    Routine routine(name, PIPE_V);
    const View places = routine.stepwise().temporary<int32_t>(count);
    routine.map(places, "a b add", {offsets, base});
    routine.reduce(view_of(&lowest).first(1), "min", places).reduce(view_of(&highest).first(1), "max", places);
    routine.map(places, "a b and", {places, bytes * width - 1}).reduce(view_of(&misalignment).first(1), "max", places);
  }
  if (misalignment) unmodelled("`", name, "` at an offset that is no multiple of ", bytes * width, " bytes");
  const View table = from.skip(lowest / bytes).first((int64_t{highest} - lowest) / bytes + width);
  if (to.axes[0].size > 1 && Runs(to, span_of(to)).meet({table, table.count()})) {
    require_apart(name, !picks_own_results(name, to, offsets, Runs(from, 1).start + base));
  }
  Routine routine(name, PIPE_V);
  const View starts = routine.stepwise().temporary<int32_t>(count);
  routine.map(starts, "a b add c quotient", {offsets, base - lowest, bytes});
  View positions = starts;
  if (width > 1) {
    const View within = routine.temporary<int32_t>(width);
    positions = routine.temporary<int32_t>(count * width);
    routine.count_up(within, 0);
    routine.map(positions, "a b add",
                {starts.with_axes({{count}, {width, 0}}), within.with_axes({{count, 0}, {width}})});
  }
  routine.gather(to, table, positions);
}

inline void gather_lanes(const char *name, const View &to, int64_t repeat_stride, const View &from, int32_t base,
                         const View &offsets, const Mask &mask, int64_t repeats) {
  if (is_cube()) return;
  const Strided own(to, 1, repeat_stride);
  const Lanes lanes(&own, 1, mask, repeats);
  lanes.each([&](const Piece &piece) {
    const View chosen = numbers_of(piece, offsets.as<int32_t>(), lanes.lanes);
    gather_at(name, lanes.part(own, piece).view, from, base, chosen, 1);
  });
}

inline void gather_blocks(const char *name, Strided to, const View &from, const View &offsets, int64_t repeats) {
  if (is_cube()) return;
  if (to.block_stride == 0) to.block_stride = 1;
  const int64_t of_block = block_bytes / from.element_bytes();
  const View blocks = LongRepeats::of(to).blocks(repeats, 0, 8, of_block);
  gather_at(name, blocks, from, 0, offsets.as<int32_t>().first(8 * repeats), of_block);
}

// Packs the chosen elements of each repeat. In count mode the mask is the length of a repeat; otherwise it is ignored.
class Compaction {
 public:
  Compaction(const char *name, const View &to, const View &from, const AscendC::GatherMaskParams &by)
      : name(name), to(to), from(from, by.src0BlockStride, by.src0RepeatStride), by(by),
        of_block(block_bytes / to.element_bytes()),
        length(state().mask.is_count ? state().mask.words[0] : 8 * of_block) {}

  // Patterns 1 and 2 take one of each two, 3 to 6 one of each four, and 7 all.
  void by_pattern(int pattern) const {
    if (is_cube()) return;
    if (pattern < 1 || pattern > 7) misuse("`", name, "` has no pattern ", pattern);
    const int64_t step = pattern == 7 ? 1 : pattern < 3 ? 2 : 4;
    const int64_t first = pattern == 7 ? 0 : pattern < 3 ? pattern - 1 : pattern - 3;
    const int64_t kept = ceil_div(length - first, step);
    LongRepeats chosen = LongRepeats::of(from, step);
    chosen.first = chosen.first.skip(first);
    require_apart(name, !Runs(to, kept, kept).overtake(source_runs(), by.repeatTimes));
    Routine routine(name, PIPE_V);
    copy_repeats(routine.in_any_place(), {to, of_block / step, kept}, chosen, by.repeatTimes, kept, of_block / step);
    state().vector.kept = kept * by.repeatTimes;
  }

  void by_bits(const View &pattern) const {
    const int64_t count = by.repeatTimes * length;
    const View bits = pattern.as<Bit>().with_axes({{by.repeatTimes, by.src1RepeatStride * 8 * block_bytes}, {length}});
    state().vector.kept = 0;
    if (is_cube() || count == 0) return;
    int32_t kept = 0;
    {
      Routine routine(name, PIPE_V);
      routine.reduce(view_of(&kept).first(1), "add", ones_of(routine.stepwise(), bits));
    }
    // Results that start no later than a source without repeated elements stay behind it.
    const Runs read = source_runs();
    const Runs written(to, kept);
    const bool trails = written.start <= read.start && (by.repeatTimes == 1 || read.pitch >= read.length);
    const bool is_apart = written.start >= read.end(by.repeatTimes) || written.end(1) <= read.start;
    require_apart(name, trails || is_apart || count <= 8 * of_block);
    Routine routine(name, PIPE_V);
    const View ones = ones_of(routine.stepwise(), bits);
    const View positions = routine.temporary<int32_t>(count);
    const View all = routine.temporary(to.type, count);
    copy_repeats(routine, {all, of_block, length}, LongRepeats::of(from), by.repeatTimes, length, of_block);
    routine.sort(ones, positions, ones, true).gather(to.first(kept), all, positions.first(kept));
    state().vector.kept = kept;
  }

 private:
  static View ones_of(Routine &routine, const View &bits) {
    const View ones = routine.temporary<int32_t>(bits.count());
    routine.map(ones, "a b c select", {bits, int32_t{1}, int32_t{0}});
    return ones;
  }

  Runs source_runs() const {
    const int64_t span = (ceil_div(length, of_block) - 1) * from.block_stride * of_block + of_block;
    return {from.operand.view, span, from.repeat_stride * of_block};
  }

  const char *name;
  View to;
  Strided from;
  AscendC::GatherMaskParams by;
  int64_t of_block;
  int64_t length;
};

// The library leaves the register in normal mode, with the count as its bits.
template <class T>
Compaction begin_compaction(const T *to, const T *from, bool is_counted, uint32_t count,
                            const AscendC::GatherMaskParams &by) {
  state().mask = {{count, 0}, is_counted};
  const Compaction compaction("GatherMask", movable("GatherMask", to), view_of(from).bits(), by);
  state().mask.is_count = false;
  return compaction;
}

}  // namespace tileproof::ascend

namespace AscendC {

template <class T>
void Gather(const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<uint32_t> &offsets, uint32_t base,
            tileproof::ascend::GivenMask mask, uint8_t repeats, uint16_t repeat_stride) {
  using namespace tileproof::ascend;
  gather_lanes("Gather", movable("Gather", to.pointer()), repeat_stride, view_of(from).bits(), base, view_of(offsets),
               mask_of<true>(mask), repeats);
}

// It is no instruction in count mode, so no more than 255 whole repeats are done.
template <class T>
void Gather(const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<uint32_t> &offsets, uint32_t base,
            uint32_t count) {
  constexpr uint32_t lanes = tileproof::ascend::repeat_bytes / sizeof(PrimT<T>);
  const uint32_t whole = count / lanes * lanes;
  if (whole > 0) Gather(to, from, offsets, base, lanes, static_cast<uint8_t>(count / lanes), 8);
  if (count > whole) Gather(to[whole], from, offsets[whole], base, count - whole, 1, 8);
}

template <class T>
void Gatherb(const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<uint32_t> &offsets,
             uint8_t repeats, const GatherRepeatParams &by) {
  using namespace tileproof::ascend;
  ResetMask();
  const Strided blocks = result(movable("Gatherb", to.pointer()), by);
  gather_blocks("Gatherb", blocks, view_of(from).bits(), view_of(offsets), repeats);
}

template <class T, class U, GatherMaskMode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<U> &pattern, bool is_counted,
                uint32_t count, const GatherMaskParams &by, uint64_t &kept) {
  using namespace tileproof::ascend;
  // The pattern's type gives the width of the elements.
  const auto as_pattern = [](const LocalTensor<T> &tensor) { return tensor.template ReinterpretCast<U>().pointer(); };
  begin_compaction(as_pattern(to), as_pattern(from), is_counted, count, by).by_bits(view_of(pattern));
  kept = state().vector.kept;
}

template <class T, GatherMaskMode = defaultGatherMaskMode>
void GatherMask(const LocalTensor<T> &to, const LocalTensor<T> &from, uint8_t pattern, bool is_counted, uint32_t count,
                const GatherMaskParams &by, uint64_t &kept) {
  tileproof::ascend::begin_compaction(to.pointer(), from.pointer(), is_counted, count, by).by_pattern(pattern);
  kept = tileproof::ascend::state().vector.kept;
}

inline int64_t GetGatherMaskRemainCount() { return tileproof::ascend::state().vector.kept; }

}  // namespace AscendC
