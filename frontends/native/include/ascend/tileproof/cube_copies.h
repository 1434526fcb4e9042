// The forms of DataCopy that turn ND into NZ and back, and that fill the bias table.
#pragma once

#include <tileproof/copies.h>
#include <tileproof/matrices.h>

enum pad_t { PAD_NONE, PAD_MODE1, PAD_MODE2, PAD_MODE3, PAD_MODE4, PAD_MODE5, PAD_MODE6, PAD_MODE7, PAD_MODE8 };

namespace AscendC {

// The strides of the target's strips and rows count blocks, and the rest count elements.
struct Nd2NzParams {
  Nd2NzParams() {}
  Nd2NzParams(uint16_t count, uint16_t rows, uint16_t columns, uint16_t source_stride, uint16_t source_pitch,
              uint16_t strip_pitch, uint16_t row_pitch, uint16_t target_stride)
      : ndNum(count), nValue(rows), dValue(columns), srcNdMatrixStride(source_stride), srcDValue(source_pitch),
        dstNzC0Stride(strip_pitch), dstNzNStride(row_pitch), dstNzMatrixStride(target_stride) {}

  uint16_t ndNum = 0, nValue = 0, dValue = 0, srcNdMatrixStride = 0, srcDValue = 0;
  uint16_t dstNzC0Stride = 0, dstNzNStride = 0, dstNzMatrixStride = 0;
};

// The source's strides count fractals and rows of 16 elements.
struct Nz2NdParamsFull {
  Nz2NdParamsFull() {}
  Nz2NdParamsFull(uint16_t count, uint16_t rows, uint16_t columns, uint16_t source_stride, uint16_t strip_pitch,
                  uint16_t target_pitch, uint16_t target_stride)
      : ndNum(count), nValue(rows), dValue(columns), srcNdMatrixStride(source_stride), srcNStride(strip_pitch),
        dstDStride(target_pitch), dstNdMatrixStride(target_stride) {}

  uint16_t ndNum = 1, nValue = 0, dValue = 0, srcNdMatrixStride = 1, srcNStride = 0;
  uint16_t dstDStride = 0, dstNdMatrixStride = 1;
};

enum class BlockMode : uint8_t {
  BLOCK_MODE_NORMAL, BLOCK_MODE_MATRIX, BLOCK_MODE_VECTOR, BLOCK_MODE_SMALL_CHANNEL, BLOCK_MODE_DEPTHWISE,
};
enum class DeqScale : uint8_t { DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 };

struct DataCopyEnhancedParams {
  DataCopyEnhancedParams() {}
  DataCopyEnhancedParams(BlockMode mode, DeqScale scale, uint64_t word, uint8_t store_mode, bool has_relu, pad_t padding,
                         uint64_t pad_value)
      : blockMode(mode), deqScale(scale), deqValue(word), sidStoreMode(store_mode), isRelu(has_relu), padMode(padding),
        padValue(pad_value) {}

  BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
  DeqScale deqScale = DeqScale::DEQ_NONE;
  uint64_t deqValue = 0;
  uint8_t sidStoreMode = 0;
  bool isRelu = false;
  pad_t padMode = PAD_NONE;
  uint64_t padValue = 0;
  uint64_t deqTensorAddr = 0;
};

}  // namespace AscendC

namespace tileproof::ascend {

// In L1, zeros fill the last block of each row.
inline void copy_to_strips(Hardware target, const View &to, const View &from, const AscendC::Nd2NzParams &how) {
  const int64_t strip = block_bytes / to.element_bytes();
  const int64_t whole = how.dValue / strip;
  const int64_t rest = how.dValue % strip;
  const auto in_target = [&](int64_t first_strip, int64_t strips, int64_t column, int64_t columns) {
    return to.skip(first_strip * how.dstNzC0Stride * strip + column)
        .with_axes({{how.ndNum, how.dstNzMatrixStride}, {strips, how.dstNzC0Stride * strip},
                    {how.nValue, how.dstNzNStride * strip}, {columns}});
  };
  const auto in_source = [&](int64_t first_strip, int64_t strips, int64_t columns) {
    return from.skip(first_strip * strip)
        .with_axes({{how.ndNum, how.srcNdMatrixStride}, {strips, strip}, {how.nValue, how.srcDValue}, {columns}});
  };
  Routine routine("DataCopy", PIPE_MTE2);
  routine.copy(in_target(0, whole, 0, strip), in_source(0, whole, strip));
  if (rest == 0) return;
  routine.copy(in_target(whole, 1, 0, rest), in_source(whole, 1, rest));
  const View padding = in_target(whole, 1, rest, strip - rest);
  Operand zero;
  zero.number = {padding.type, 0};
  target == Hardware::L1 ? routine.map(padding, "a", {zero}) : routine.unknown(padding);
}

inline void copy_from_strips(const View &to, const View &from, const AscendC::Nz2NdParamsFull &how) {
  if (how.dValue % fractal_rows) unmodelled("A copy from NZ whose last strip is short");
  const AtomicMode &mode = state().atomic;
  if (mode.function && mode.type != to.type) unmodelled("An atomic copy from NZ of another type");
  const int64_t strips = how.dValue / fractal_rows;
  Routine routine("DataCopy", PIPE_MTE3);
  if (mode.function) routine.atomic(mode);
  routine.copy(to.with_axes({{how.ndNum, how.dstNdMatrixStride}, {how.nValue, how.dstDStride}, {how.dValue}}),
               from.with_axes({{how.ndNum, how.srcNdMatrixStride * fractal_rows * fractal_rows},
                               {how.nValue, fractal_rows}, {strips, how.srcNStride * fractal_rows}, {fractal_rows}}));
}

}  // namespace tileproof::ascend

namespace AscendC {

template <class T>
void DataCopy(const LocalTensor<T> &to, const GlobalTensor<T> &from, const Nd2NzParams &how) {
  using namespace tileproof::ascend;
  copy_to_strips(to.memory(), view_of(to).bits(), view_of(from).bits(), how);
}

template <class T>
void DataCopy(const LocalTensor<T> &, const LocalTensor<T> &, const Nd2NzParams &) {
  tileproof::ascend::unmodelled("A copy between UB and L1");
}

template <class T, class Length>
void DataCopyPad(const LocalTensor<T> &, const LocalTensor<T> &, const tileproof::ascend::BurstParams<Length> &, const Nd2NzParams &) {
  tileproof::ascend::unmodelled("A copy between UB and L1");
}

template <class T>
void DataCopy(const GlobalTensor<T> &to, const LocalTensor<T> &from, const Nz2NdParamsFull &how) {
  tileproof::ascend::copy_from_strips(tileproof::ascend::view_of(to), tileproof::ascend::view_of(from), how);
}

// On its way to the bias table, half becomes float. The length counts 64 bytes of the source.
inline void DataCopy(const LocalTensor<float> &to, const LocalTensor<half> &from, const DataCopyParams &how) {
  using namespace tileproof::ascend;
  if (to.memory() != Hardware::BIAS || how.blockCount > 1) unmodelled("This copy from half to float");
  const int64_t count = how.blockCount * how.blockLen * 64 / sizeof(half);
  Routine("DataCopy", PIPE_MTE1).map(view_of(to).aligned_to(64).first(count), "a f32", {view_of(from).first(count)});
}

// The enhancements are those of a copy from L0C to UB, which the 910B lacks.
template <template <class> class To, class T, template <class> class From, class U>
void DataCopy(const To<T> &to, const From<U> &from, const DataCopyParams &how, const DataCopyEnhancedParams &more) {
  if (from.memory() == Hardware::L0C || to.memory() == Hardware::L0C || more.padMode != PAD_NONE ||
      !std::is_same_v<T, U>) {
    tileproof::ascend::unmodelled("This `DataCopy` with `DataCopyEnhancedParams`");
  }
  tileproof::ascend::copy_blocks(to, from, how);
}

}  // namespace AscendC
