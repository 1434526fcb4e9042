// Loads and fills of whole fractals.
#pragma once

#include <tileproof/matrices.h>

namespace AscendC {

// Its index, stride and gap count fractals.
struct LoadData2DParams {
  LoadData2DParams() {}
  LoadData2DParams(uint16_t start, uint8_t repeats, uint16_t source_stride, uint8_t sid, uint16_t target_gap,
                   bool transposes, uint8_t goes_back)
      : startIndex(start), dstGap(target_gap), srcStride(source_stride), ifTranspose(transposes), repeatTimes(repeats),
        sid(sid), addrMode(goes_back) {}

  uint16_t startIndex = 0, dstGap = 0, srcStride = 0;
  bool ifTranspose = false;
  uint8_t repeatTimes = 0, sid = 0, addrMode = 0;
};
using LoadData2dParams = LoadData2DParams;

// Its index and stride count squares, and its gaps count fractals.
struct LoadData2dTransposeParams {
  LoadData2dTransposeParams() {}
  LoadData2dTransposeParams(uint16_t start, uint8_t repeats, uint16_t source_stride, uint16_t target_gap,
                            uint16_t fractal_gap, uint8_t goes_back = 0)
      : startIndex(start), repeatTimes(repeats), srcStride(source_stride), dstGap(target_gap), dstFracGap(fractal_gap),
        addrMode(goes_back) {}

  uint16_t startIndex = 0;
  uint8_t repeatTimes = 0;
  uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0;
  uint8_t addrMode = 0;
};

// These two are for later chips.
struct LoadData2DParamsV2 {
  uint32_t mStartPosition = 0, kStartPosition = 0;
  uint16_t mStep = 0, kStep = 0;
  int32_t srcStride = 0;
  uint16_t dstStride = 0;
  bool ifTranspose = false;
  uint8_t sid = 0;
};

struct LoadData2dTransposeParamsV2 {
  uint16_t startIndex = 0;
  uint8_t repeatTimes = 0;
  uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0, srcFracGap = 0;
  uint8_t addrMode = 0;
};

// Its lengths count blocks in L1, and fractals in L0.
template <class T>
struct InitConstValueParams {
  InitConstValueParams() {}
  InitConstValueParams(uint16_t repeats, T value) : repeatTimes(repeats), initValue(value) {}
  InitConstValueParams(uint16_t repeats, uint16_t length, uint16_t gap, T value)
      : repeatTimes(repeats), blockNum(length), dstGap(gap), initValue(value) {}

  uint16_t repeatTimes = 0, blockNum = 0, dstGap = 0;
  T initValue = {};
};

}  // namespace AscendC

namespace tileproof::ascend {

using AscendC::Hardware;

inline View aligned_in(Hardware memory, const View &view) {
  return view.aligned_to(memory == Hardware::L0A || memory == Hardware::L0B ? fractal_bytes : block_bytes);
}

inline void load_fractals(Hardware target, const View &to, Hardware source, const View &from,
                          const AscendC::LoadData2DParams &how) {
  tileproof_uses_cube_core();
  if (!is_cube()) return;
  if (how.ifTranspose && (source == Hardware::GM || to.element_bytes() != 2)) {
    unmodelled("A `LoadData` that transposes from GM, or elements that do not have 16 bits,");
  }
  if (how.addrMode && target != Hardware::L1) unmodelled("A `LoadData` into L0 that goes backwards");
  const int64_t fractal = fractal_bytes / to.element_bytes();
  const Axis repeats = {how.repeatTimes, (how.addrMode ? -fractal : fractal) * how.srcStride};
  const View first = from.skip(how.startIndex * fractal);
  const View read = how.ifTranspose ? first.with_axes({repeats, {fractal_rows}, {fractal_rows, fractal_rows}})
                                    : first.with_axes({repeats, {fractal}});
  const View written = aligned_in(target, to).with_axes({{how.repeatTimes, (1 + how.dstGap) * fractal}, {fractal}});
  Routine("LoadData", source == Hardware::GM ? PIPE_MTE2 : PIPE_MTE1).copy(written, read);
}

// A square of bytes is two fractals, one above the other. One of 32-bit elements is two side by side.
inline void load_squares(const View &to, const View &from, const AscendC::LoadData2dTransposeParams &how) {
  tileproof_uses_cube_core();
  const int64_t size = to.element_bytes();
  const int64_t fractal = fractal_bytes / size;
  const int64_t fractals = size == 2 ? 1 : 2;
  const int64_t square = fractals * fractal;
  const Axis repeats = {how.repeatTimes, (how.addrMode ? -square : square) * how.srcStride};
  const View first = from.skip(how.startIndex * square);
  const View read = size == 1   ? first.with_axes({repeats, {32}, {32, 32}})
                    : size == 2 ? first.with_axes({repeats, {16}, {16, 16}})
                                : first.with_axes({repeats, {2, 64}, {2, fractal}, {8}, {8, 8}});
  const View written = to.aligned_to(fractal_bytes).with_axes(
      {{how.repeatTimes, (1 + how.dstGap) * fractal}, {fractals, (1 + how.dstFracGap) * fractal}, {fractal}});
  Routine("LoadDataWithTranspose", PIPE_MTE1).copy(written, read);
}

}  // namespace tileproof::ascend

namespace AscendC {

template <class T>
void LoadData(const LocalTensor<T> &to, const LocalTensor<T> &from, const LoadData2DParams &how) {
  using namespace tileproof::ascend;
  load_fractals(to.memory(), view_of(to).bits(), from.memory(), view_of(from).bits(), how);
}

template <class T>
void LoadData(const LocalTensor<T> &to, const GlobalTensor<T> &from, const LoadData2DParams &how) {
  using namespace tileproof::ascend;
  load_fractals(to.memory(), view_of(to).bits(), from.memory(), view_of(from).bits(), how);
}

template <class T>
void LoadDataWithTranspose(const LocalTensor<T> &to, const LocalTensor<T> &from, const LoadData2dTransposeParams &how) {
  using namespace tileproof::ascend;
  if (std::is_same_v<PrimT<T>, int4b_t>) unmodelled("`LoadDataWithTranspose` of int4b_t");
  load_squares(view_of(to).bits(), view_of(from).bits(), how);
}

template <class T, class From>
void LoadData(const LocalTensor<T> &, const From &, const LoadData2DParamsV2 &) {
  tileproof::ascend::unmodelled("`LoadData` with `LoadData2DParamsV2`");
}

template <class T>
void LoadDataWithTranspose(const LocalTensor<T> &, const LocalTensor<T> &, const LoadData2dTransposeParamsV2 &) {
  tileproof::ascend::unmodelled("`LoadDataWithTranspose` with `LoadData2dTransposeParamsV2`");
}

template <class T, class U = PrimT<T>>
void InitConstValue(const LocalTensor<T> &to, const InitConstValueParams<U> &how) {
  using namespace tileproof::ascend;
  const bool is_in_l1 = to.memory() == Hardware::L1;
  const int64_t unit = (is_in_l1 ? block_bytes : fractal_bytes) / sizeof(U);
  const View first = aligned_in(to.memory(), view_of(to).template as<U>().bits());
  Routine("InitConstValue", is_in_l1 ? PIPE_MTE2 : PIPE_MTE1)
      .fill(first.with_axes({{how.repeatTimes, (how.blockNum + how.dstGap) * unit}, {how.blockNum * unit}}),
            how.initValue);
}

template <class T, class U = PrimT<T>>
void Fill(const LocalTensor<T> &to, const InitConstValueParams<U> &how) {
  InitConstValue(to, how);
}

}  // namespace AscendC
