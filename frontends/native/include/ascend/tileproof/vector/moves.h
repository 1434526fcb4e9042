// The vector instructions that move elements by a fixed pattern, and the one that counts up.
#pragma once

#include <tileproof/lanes.h>

namespace AscendC {

struct CopyRepeatParams {
  CopyRepeatParams() = default;
  CopyRepeatParams(uint16_t to_block, uint16_t from_block, uint16_t to_repeat, uint16_t from_repeat)
      : dstStride(to_block), srcStride(from_block), dstRepeatSize(to_repeat), srcRepeatSize(from_repeat) {}

  uint16_t dstStride = 0, srcStride = 0;
  uint16_t dstRepeatSize = 8, srcRepeatSize = 8;
};

struct BrcbRepeatParams {
  BrcbRepeatParams() = default;
  BrcbRepeatParams(uint16_t to_block, uint16_t to_repeat) : dstRepStride(to_repeat), dstBlkStride(to_block) {}

  uint32_t blockNumber = 8;
  uint16_t dstRepStride = 8, dstBlkStride = 1;
  uint8_t src0BlkStride = 1, src1BlkStride = 1, src0RepStride = 8, src1RepStride = 8;
  bool repeatStrideMode = false, strideSizeMode = false;
};

}  // namespace AscendC

namespace tileproof::ascend {

// An instruction that only moves elements takes any of 16 or 32 bits.
template <class T>
View movable(const char *name, const T *elements) {
  tileproof_uses_vector_core();
  if (sizeof(T) != 2 && sizeof(T) != 4) require_type<T, half>(name);
  return view_of(elements).bits();
}

// Repeats that may be longer than eight blocks. Its strides are in elements.
struct LongRepeats {
  View first;
  int64_t block_pitch, repeat_pitch;
  // Between the elements that are taken from a block.
  int64_t step = 1;

  static LongRepeats of(const Strided &own, int64_t step = 1) {
    const int64_t of_block = block_bytes / own.operand.view.element_bytes();
    return {own.operand.view, own.block_stride * of_block, own.repeat_stride * of_block, step};
  }

  View blocks(int64_t repeats, int64_t start, int64_t count, int64_t of_each) const {
    return first.skip(start * block_pitch).with_axes({{repeats, repeat_pitch}, {count, block_pitch}, {of_each, step}});
  }
};

// Each repeat has `count` elements, of which a whole block gives `of_block`.
inline void copy_repeats(Routine &routine, const LongRepeats &to, const LongRepeats &from, int64_t repeats,
                         int64_t count, int64_t of_block) {
  const int64_t whole = count / of_block;
  routine.copy(to.blocks(repeats, 0, whole, of_block), from.blocks(repeats, 0, whole, of_block));
  routine.copy(to.blocks(repeats, whole, 1, count % of_block), from.blocks(repeats, whole, 1, count % of_block));
}

// In count mode its mask is the length of each repeat, and it keeps its repeats.
inline void copy_lanes(const char *name, const Strided &to, const Strided &from, const Mask &mask, int64_t repeats) {
  if (!mask.is_count) return map_lanes(name, "a", {to, from}, mask, repeats);
  const int64_t of_block = block_bytes / to.operand.view.element_bytes();
  require_block_stride(name, to.block_stride, mask.words[0] > static_cast<uint64_t>(of_block));
  Routine routine(name, PIPE_V);
  const bool is_dense = to.block_stride == 1 && from.block_stride == 1;
  const Runs written(to.operand.view, mask.words[0], to.repeat_stride * of_block);
  const Runs read(from.operand.view, mask.words[0], from.repeat_stride * of_block);
  if (is_dense && written.start <= read.start && !written.overtake(read, repeats)) routine.in_any_place();
  copy_repeats(routine, LongRepeats::of(to), LongRepeats::of(from), repeats, mask.words[0], of_block);
}

// Each repeat fills eight blocks from the next eight elements.
inline void fill_blocks(const char *name, const Strided &to, const View &from, int64_t repeats) {
  const int64_t of_block = block_bytes / from.element_bytes();
  require_block_stride(name, to.block_stride, repeats > 0);
  const LongRepeats blocks = LongRepeats::of(to);
  const Runs written(blocks.first, 7 * blocks.block_pitch + of_block, blocks.repeat_pitch);
  require_apart(name, is_cube() || !written.overtake({from, 8, 8}, repeats));
  const View spread = from.with_axes({{8 * repeats}, {of_block, 0}});
  Routine(name, PIPE_V).in_any_place().copy(blocks.blocks(repeats, 0, 8, of_block), spread);
}

// Each lane gets `first` and its own number, counted over whole repeats.
inline void number_lanes(pipe_t pipe, const Strided &to, const Operand &first, const Mask &mask, int64_t repeats) {
  const Lanes lanes(&to, 1, mask, repeats);
  const bool is_float = (to.operand.view.type & ~uint64_t{0xff}) != signed_integer;
  Routine routine("CreateVecIndex", pipe);
  const View numbers = routine.stepwise().temporary<int32_t>(lanes.repeat_count() * lanes.lanes);
  routine.count_up(numbers, 0);
  lanes.each([&](const Piece &piece) {
    const char *recipe = is_float ? "a f32 b f32 add result" : "a wrap b add";
    routine.map(lanes.part(to, piece).view, recipe, {numbers_of(piece, numbers, lanes.lanes), first});
  });
}

// The library's scalar code writes the start, and the vector unit adds to that.
template <class T>
bool begin_index(const Strided &to, T first, const Mask &start) {
  tileproof_uses_vector_core();
  require_type<T, half, float, int16_t, int32_t>("CreateVecIndex");
  if (is_cube()) return false;
  number_lanes(PIPE_S, to, first, start, 1);
  order(PIPE_S, PIPE_V);
  return true;
}

}  // namespace tileproof::ascend

namespace AscendC {

template <class T, bool sets_mask = true>
void Copy(const LocalTensor<T> &to, const LocalTensor<T> &from, tileproof::ascend::GivenMask mask, uint8_t repeats,
          const CopyRepeatParams &by) {
  using namespace tileproof::ascend;
  copy_lanes("Copy", {movable("Copy", to.pointer()), by.dstStride, by.dstRepeatSize},
             {view_of(from).bits(), by.srcStride, by.srcRepeatSize}, mask_of<sets_mask>(mask), repeats);
}

template <class T>
void Brcb(const LocalTensor<T> &to, const LocalTensor<T> &from, uint8_t repeats, const BrcbRepeatParams &by) {
  using namespace tileproof::ascend;
  ResetMask();
  fill_blocks("Brcb", result(movable("Brcb", to.pointer()), by), view_of(from).bits(), repeats);
}

template <class T>
void CreateVecIndex(const LocalTensor<T> &to, tileproof::ascend::Scalar<T> first, tileproof::ascend::GivenMask given,
                    uint8_t repeats, uint16_t block_stride, uint8_t repeat_stride) {
  using namespace tileproof::ascend;
  constexpr uint64_t of_block = block_bytes / sizeof first;
  const Strided all(to, block_stride, repeat_stride);
  const Mask mask = given.as_bits();
  const Mask start = given.is_count && given.words[0] > of_block ? GivenMask(of_block).as_bits() : mask;
  if (!begin_index(all, first, start)) return;
  if (repeats <= 1 && start.words[0] == mask.words[0]) return;
  number_lanes(PIPE_V, all, first, mask, repeats ? repeats : 1);
  order(PIPE_V, PIPE_V);
  const uint64_t last_added = given.words[0] % of_block ? given.words[0] % of_block : of_block;
  (repeats > 1 ? given : GivenMask(last_added)).set();
}

template <class T>
void CreateVecIndex(const LocalTensor<T> &to, tileproof::ascend::Scalar<T> first, uint32_t count) {
  using namespace tileproof::ascend;
  constexpr uint32_t of_block = block_bytes / sizeof first;
  constexpr uint32_t lanes = 8 * of_block;
  if (!begin_index(to, first, {{count < of_block ? count : of_block, 0}, true}) || count <= of_block) return;
  number_lanes(PIPE_V, to, first, {{count, 0}, true}, 1);
  // No barrier follows a last repeat that is not whole.
  const uint32_t unit = count > lanes ? lanes : of_block;
  if (count < lanes || count % lanes == 0) order(PIPE_V, PIPE_V);
  GivenMask(count % unit ? count % unit : unit).set();
}

}  // namespace AscendC
