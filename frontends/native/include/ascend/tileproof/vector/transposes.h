// The transposes of the vector unit.
#pragma once

#include <tileproof/lanes.h>

namespace AscendC {

constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16;

enum class TransposeType : uint8_t {
  TRANSPOSE_TYPE_NONE, TRANSPOSE_NZ2ND_0213, TRANSPOSE_NZ2NZ_0213, TRANSPOSE_NZ2NZ_012_WITH_N,
  TRANSPOSE_NZ2ND_012_WITH_N, TRANSPOSE_NZ2ND_012_WITHOUT_N, TRANSPOSE_NZ2NZ_012_WITHOUT_N, TRANSPOSE_ND2ND_ONLY,
  TRANSPOSE_ND_UB_GM, TRANSPOSE_GRAD_ND_UB_GM, TRANSPOSE_ND2ND_B16, TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW,
};

struct TransDataTo5HDParams {
  constexpr TransDataTo5HDParams() = default;
  constexpr TransDataTo5HDParams(bool to_high, bool from_high, uint8_t repeats, uint16_t to_stride,
                                 uint16_t from_stride)
      : dstHighHalf(to_high), srcHighHalf(from_high), repeatTimes(repeats), dstRepStride(to_stride),
        srcRepStride(from_stride) {}

  bool dstHighHalf = false, srcHighHalf = false;
  uint8_t repeatTimes = 1;
  uint16_t dstRepStride = 0, srcRepStride = 0;
};

struct TransposeParamsExt {
  constexpr TransposeParamsExt() = default;
  constexpr TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w, TransposeType type)
      : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}

  uint16_t nSize = 0, cSize = 0, hSize = 0, wSize = 0;
  TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

}  // namespace AscendC

namespace tileproof::ascend {

inline void transpose_square(const char *name, const View &to, const View &from) {
  tileproof_uses_vector_core();
  const View columns = from.as<uint16_t>().with_axes({{16, 1}, {16, 16}});
  Routine(name, PIPE_V).in_any_place().copy(to.as<uint16_t>().first(256), columns);
}

// Sixteen blocks anywhere in UB, which all move on by one stride.
struct BlockList {
  const uint64_t *addresses;
  uint64_t type;
  int64_t stride;
  // Of bytes, it takes one half of each block.
  bool is_high;

  int64_t of_block() const { return block_bytes / (type & 0xff); }
  int64_t taken() const { return of_block() < 16 ? of_block() : 16; }

  View block(int number, int64_t first_repeat, int64_t repeats) const {
    const int64_t pitch = stride * of_block();
    const View first = view_at<uint8_t>(addresses[number]).as(type);
    return first.skip(first_repeat * pitch + is_high * (of_block() - taken())).with_axes({{repeats, pitch}, {taken()}});
  }

  Runs hull() const {
    uint32_t lowest = UINT32_MAX;
    uint32_t highest = 0;
    for (int number = 0; number < 16; ++number) {
      const auto address = static_cast<uint32_t>(addresses[number]);
      lowest = address < lowest ? address : lowest;
      highest = address > highest ? address : highest;
    }
    return {view_at<uint8_t>(lowest), highest - lowest + block_bytes, stride * block_bytes};
  }
};

// The sources are the rows of a matrix, whose columns fill the results in turn. A lone repeat starts one stride on.
inline void transpose_blocks(const char *name, const BlockList &to, const BlockList &from, int64_t repeats) {
  tileproof_uses_vector_core();
  if (is_cube() || repeats == 0) return;
  const int64_t columns = from.taken();
  const int64_t at_once = to.hull().meet(from.hull(), repeats) ? 1 : repeats;
  Routine routine(name, PIPE_V);
  const View turned = routine.stepwise().temporary(to.type, at_once * 16 * columns);
  for (int64_t done = 0; done < repeats; done += at_once) {
    const int64_t first = repeats == 1 ? 1 : done;
    for (int row = 0; row < 16; ++row) {
      const View column = turned.skip(row).with_axes({{at_once, 16 * columns}, {columns, 16}});
      routine.copy(column, from.block(row, first, at_once));
    }
    for (int number = 0; number < 16; ++number) {
      const View part = turned.skip(number * columns).with_axes({{at_once, 16 * columns}, {columns}});
      routine.copy(to.block(number, first, at_once), part);
    }
  }
}

// Each image has `rows` by `columns` elements.
inline void transpose_images(const View &to, const View &from, const View &work, int64_t images, int64_t rows,
                             int64_t columns) {
  tileproof_uses_vector_core();
  const int64_t count = images * rows * columns;
  if (is_cube() || count == 0) return;
  require_apart("Transpose", !Runs(to, count).meet({from, count}));
  const View turned = from.with_axes({{images, rows * columns}, {columns, 1}, {rows, columns}});
  Routine("Transpose", PIPE_V).of_library().spoil(work).copy(to.first(count), turned);
}

}  // namespace tileproof::ascend

namespace AscendC {

template <class T>
void Transpose(const LocalTensor<T> &to, const LocalTensor<T> &from) {
  using namespace tileproof::ascend;
  if (sizeof(PrimT<T>) != 2) require_type<PrimT<T>, half>("Transpose");
  transpose_square("Transpose", view_of(to), view_of(from));
}

template <class T>
void Transpose(const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<uint8_t> &work,
               const TransposeParamsExt &shape) {
  using namespace tileproof::ascend;
  const TransposeType type = shape.transposeType;
  const int64_t channels = shape.cSize;
  const int64_t pixels = shape.hSize * shape.wSize;
  const int64_t tile_bytes = channels == 1 ? 0 : (sizeof(PrimT<T>) == 1 ? 32 : 16) * block_bytes;
  if (type == TransposeType::TRANSPOSE_ND2ND_B16 && shape.hSize == 16 && shape.wSize == 16) return Transpose(to, from);
  if (type == TransposeType::TRANSPOSE_TYPE_NONE || is_cube()) return;
  const bool is_to_nhwc = type == TransposeType::TRANSPOSE_NCHW2NHWC;
  if (!is_to_nhwc && type != TransposeType::TRANSPOSE_NHWC2NCHW) misuse("the 910B has no such `Transpose`");
  if (pixels * sizeof(PrimT<T>) % block_bytes) unmodelled("`Transpose` of planes that are not whole blocks");
  const View spoiled = view_of(work).first((is_to_nhwc ? channels + 2 : 2 * channels + 1) * tile_bytes);
  transpose_images(view_of(to).bits(), view_of(from).bits(), spoiled, shape.nSize, is_to_nhwc ? channels : pixels,
                   is_to_nhwc ? pixels : channels);
}

template <class T>
void TransDataTo5HD(const uint64_t to[16], const uint64_t from[16], const TransDataTo5HDParams &by) {
  using namespace tileproof::ascend;
  require_type<PrimT<T>, int8_t, uint8_t, int16_t, uint16_t, half, int32_t, uint32_t, float>("TransDataTo5HD");
  const uint64_t type = element_code<Unsigned<sizeof(PrimT<T>)>>();
  transpose_blocks("TransDataTo5HD", {to, type, by.dstRepStride, by.dstHighHalf},
                   {from, type, by.srcRepStride, by.srcHighHalf}, by.repeatTimes);
}

template <class T>
void TransDataTo5HD(const LocalTensor<T> (&to)[16], const LocalTensor<T> (&from)[16], const TransDataTo5HDParams &by) {
  uint64_t addresses[2][16];
  for (int number = 0; number < 16; ++number) {
    addresses[0][number] = reinterpret_cast<uint64_t>(to[number].pointer());
    addresses[1][number] = reinterpret_cast<uint64_t>(from[number].pointer());
  }
  TransDataTo5HD<T>(addresses[0], addresses[1], by);
}

// The library packs each list into its own first four elements, so a list serves only once.
template <class T>
void TransDataTo5HD(const LocalTensor<uint64_t> &to, const LocalTensor<uint64_t> &from,
                    const TransDataTo5HDParams &by) {
  using namespace tileproof::ascend;
  if (is_cube()) return;
  uint64_t addresses[2][16];
  fetch("TransDataTo5HD", PIPE_S, addresses[0], view_of(to).first(16));
  fetch("TransDataTo5HD", PIPE_S, addresses[1], view_of(from).first(16));
  Routine("TransDataTo5HD", PIPE_S).spoil(view_of(to).first(4)).spoil(view_of(from).first(4));
  order(PIPE_S, PIPE_V);
  TransDataTo5HD<T>(addresses[0], addresses[1], by);
}

}  // namespace AscendC
