// Which elements a vector instruction takes: its mask, its repeats and its strides.
#pragma once

#include <tileproof/vector/masks.h>
#include <tileproof/vector/overlaps.h>

namespace AscendC {

struct UnaryRepeatParams {
  UnaryRepeatParams() = default;
  UnaryRepeatParams(uint16_t to_block, uint16_t from_block, uint8_t to_repeat, uint8_t from_repeat,
                    bool is_half = false)
      : dstBlkStride(to_block), srcBlkStride(from_block), dstRepStride(to_repeat), srcRepStride(from_repeat),
        halfBlock(is_half) {}

  uint32_t blockNumber = 8;
  uint16_t dstBlkStride = 1, srcBlkStride = 1;
  uint8_t dstRepStride = 8, srcRepStride = 8;
  bool repeatStrideMode = false, strideSizeMode = false, halfBlock = false;
};

struct BinaryRepeatParams {
  BinaryRepeatParams() = default;
  BinaryRepeatParams(uint8_t to_block, uint8_t a_block, uint8_t b_block, uint8_t to_repeat, uint8_t a_repeat,
                     uint8_t b_repeat)
      : dstBlkStride(to_block), src0BlkStride(a_block), src1BlkStride(b_block), dstRepStride(to_repeat),
        src0RepStride(a_repeat), src1RepStride(b_repeat) {}

  uint32_t blockNumber = 8;
  uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
  uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
  bool repeatStrideMode = false, strideSizeMode = false;
};

}  // namespace AscendC

namespace tileproof::ascend {

// An operand of a vector instruction. A number has no strides, and bits are contiguous.
struct Strided {
  // The blocks of a contiguous repeat depend on the widest operand.
  static constexpr int64_t contiguous = -1;

  template <class Any>
  Strided(const Any &operand, int64_t block_stride = 1, int64_t repeat_stride = contiguous)
      : operand(operand), block_stride(block_stride), repeat_stride(repeat_stride) {}
  template <class T>
  Strided(const AscendC::LocalTensor<T> &tensor, int64_t block_stride = 1, int64_t repeat_stride = contiguous)
      : Strided(view_of(tensor), block_stride, repeat_stride) {}

  Operand operand;
  int64_t block_stride;
  int64_t repeat_stride;
};

template <class Any, class Params>
Strided result(const Any &to, const Params &by) {
  return {to, by.dstBlkStride, by.dstRepStride};
}

template <class Any>
Strided source(const Any &from, const AscendC::UnaryRepeatParams &by) {
  return {from, by.srcBlkStride, by.srcRepStride};
}

template <class Any>
Strided first_source(const Any &from, const AscendC::BinaryRepeatParams &by) {
  return {from, by.src0BlkStride, by.src0RepStride};
}

template <class Any>
Strided second_source(const Any &from, const AscendC::BinaryRepeatParams &by) {
  return {from, by.src1BlkStride, by.src1RepStride};
}

// Some elements of each of some repeats. They are `groups` runs that start `group_lanes` apart, and each run has
// `count` lanes that are `step` apart.
struct Piece {
  int64_t first_repeat, repeats;
  int64_t first_lane;
  int64_t groups, group_lanes;
  int64_t count, step;
};

// Cuts the elements of an instruction into pieces that are one view of each operand.
class Lanes {
 public:
  Lanes(const Strided *operands, size_t count, const Mask &mask, int64_t repeats) : mask(mask), repeats(repeats) {
    int64_t widest = 1;
    int64_t narrowest = 8;
    bool are_dense = true;
    for (const Strided *own = operands; own < operands + count; ++own) {
      const int64_t bytes = own->operand.is_view ? own->operand.view.element_bytes() : 0;
      if (bytes == 0) continue;
      widest = bytes > widest ? bytes : widest;
      narrowest = bytes < narrowest ? bytes : narrowest;
      are_dense &= own->block_stride == 1;
    }
    // A repeat of bytes has only as many lanes as the mask has bits.
    lanes = widest == 1 ? 128 : repeat_bytes / widest;
    granule = are_dense ? lanes : block_bytes / widest;
    are_blocks_alike = widest == narrowest;
  }

  // Those of one repeat.
  int64_t lanes;

  int64_t repeat_count() const { return mask.is_count ? ceil_div(mask.words[0], lanes) : repeats; }

  // `take` gets each piece.
  template <class Take>
  void each(Take take) const {
    if (!mask.is_count) return each_of(0, repeats, first_repeat_of(mask, lanes), take);
    const int64_t whole = mask.words[0] / lanes;
    each_of(0, whole, lowest_bits(lanes), take);
    each_of(whole, 1, lowest_bits(mask.words[0] % lanes), take);
  }

  Operand part(const Strided &own, const Piece &piece) const {
    if (!own.operand.is_view) return own.operand;
    const View &view = own.operand.view;
    const int64_t of_block = view.element_bytes() ? block_bytes / view.element_bytes() : lanes;
    const int64_t pitch = own.repeat_stride == Strided::contiguous ? lanes : own.repeat_stride * of_block;
    const auto place = [&](int64_t lane) { return lane / of_block * own.block_stride * of_block + lane % of_block; };
    return view.skip(piece.first_repeat * pitch + place(piece.first_lane))
        .with_axes({{piece.repeats, pitch}, {piece.groups, place(piece.group_lanes)}, {piece.count, piece.step}});
  }

  // Whether no repeat writes where a later one reads, so that it is as if all were read first.
  bool keeps_behind(const Strided &to, const Strided &from) const {
    if (repeat_count() <= 1 || !from.operand.is_view) return true;
    return !runs_of(to).overtake(runs_of(from), repeat_count());
  }

 private:
  // From the first lane of each repeat to the last that is chosen.
  Runs runs_of(const Strided &own) const {
    const Bits chosen = first_repeat_of(mask, lanes);
    const View last = part(own, {0, 1, last_bit(chosen | 1), 1, 0, 1, 1}).view;
    const int64_t length = last.offset - own.operand.view.offset + 1;
    const int64_t pitch = last.axes[0].stride;
    if (last.element_bytes() == 0) return {own.operand.view.as<uint8_t>(), ceil_div(length, 8), pitch / 8};
    return {own.operand.view, length, pitch};
  }

  // Neighbouring granules with the same pattern of bits make one group each.
  template <class Take>
  void each_of(int64_t first_repeat, int64_t count, Bits chosen, Take &take) const {
    const auto pattern = [&](int64_t lane) { return chosen >> lane & lowest_bits(granule); };
    for (int64_t lane = 0; lane < lanes && count > 0;) {
      int64_t groups = 1;
      while (are_blocks_alike && lane + groups * granule < lanes && pattern(lane + groups * granule) == pattern(lane)) {
        ++groups;
      }
      for (Bits left = pattern(lane); left != 0;) {
        const int64_t first = first_bit(left);
        const Bits others = left & (left - 1);
        const int64_t step = others ? first_bit(others) - first : 1;
        int64_t run = 0;
        for (int64_t at = first; at < granule && (left >> at & 1); at += step, ++run) left &= ~(Bits{1} << at);
        take(Piece{first_repeat, count, lane + first, groups, granule, run, step});
      }
      lane += groups * granule;
    }
  }

  Mask mask;
  int64_t repeats;
  // No operand has a gap within so many lanes.
  int64_t granule;
  bool are_blocks_alike;
};

// The elements of a piece in a list that has one for every lane, whatever its type.
inline View numbers_of(const Piece &piece, const View &list, int64_t lanes) {
  return list.skip(piece.first_repeat * lanes + piece.first_lane)
      .with_axes({{piece.repeats, lanes}, {piece.groups, piece.group_lanes}, {piece.count, piece.step}});
}

inline void require_block_stride(const char *name, int64_t of_result, bool has_several_blocks) {
  if (of_result == 0 && has_several_blocks && !is_cube()) unmodelled("`", name, "` to blocks with a stride of 0");
}

constexpr size_t most_operands = 5;

// One vector instruction that works element by element. The first operand is its result.
inline void map_lanes(const char *name, const char *recipe, List<Strided> operands, const Mask &mask, int64_t repeats,
                      int rounding = 0) {
  tileproof_uses_vector_core();
  if (is_cube()) return;
  const Strided &to = *operands.begin();
  const Lanes lanes(operands.begin(), operands.size(), mask, repeats);
  const int64_t of_block = to.operand.view.element_bytes() ? block_bytes / to.operand.view.element_bytes() : 127;
  require_block_stride(name, to.block_stride, first_repeat_of(mask, lanes.lanes) >> of_block != 0);
  Routine routine(name, PIPE_V);
  const auto add = [&](const auto &part) {
    Operand parts[most_operands];
    size_t count = 0;
    for (const Strided &own : operands) parts[count++] = part(own);
    routine.map(parts[0].view, recipe, parts + 1, count - 1, rounding);
  };
  const auto add_piece = [&](const Piece &piece) { add([&](const Strided &own) { return lanes.part(own, piece); }); };
  bool is_plain = mask.is_count;
  bool accumulates = false;
  for (const Strided &own : operands) {
    is_plain &= own.block_stride == 1 && own.repeat_stride == Strided::contiguous;
    const bool is_there = own.operand.is_view && own.operand.view.address == to.operand.view.address;
    accumulates |= &own != &to && is_there && own.repeat_stride == 0 && to.repeat_stride == 0;
  }
  // A repeat is read whole before it is written. The model compares whole views, so it misjudges several pieces.
  bool is_behind = !is_plain || lanes.repeat_count() == 1;
  for (const Strided &own : operands) is_behind = is_behind && (&own == &to || lanes.keeps_behind(to, own));
  if (is_behind) routine.in_any_place();
  if (is_plain) {
    add([&](const Strided &own) { return own.operand.is_view ? own.operand.view.first(mask.words[0]) : own.operand; });
  } else if (accumulates) {
    routine.stepwise();
    lanes.each([&](Piece piece) {
      const int64_t end = piece.first_repeat + piece.repeats;
      for (piece.repeats = 1; piece.first_repeat < end; ++piece.first_repeat) add_piece(piece);
    });
  } else {
    lanes.each(add_piece);
  }
}

}  // namespace tileproof::ascend
