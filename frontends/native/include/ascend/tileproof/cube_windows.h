// The LoadData of a convolution. It loads a part of a matrix that has a row for each place of a window, and a strip
// for each block of channels and point of the window. With a window of one point, that matrix is the source as NZ.
#pragma once

#include <tileproof/matrices.h>

namespace AscendC {

constexpr int32_t PAD_SIZE = 4;

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };

struct IsResetLoad3dConfig {
  bool isSetFMatrix = true;
  bool isSetPadding = true;
};
constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG = {true, true};

}  // namespace AscendC

namespace tileproof::ascend {

// What the forms of the parameters share.
struct Window {
  uint16_t channelSize = 0, kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
  uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
  bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
};

// The places of a window along one axis.
struct Sweep {
  int64_t padded, points, stride, dilation;

  int64_t places() const { return (padded - (points - 1) * dilation - 1) / stride + 1; }
};

// Fills `to`, a dense matrix with one strip, from row `first_row` of strip `number`.
inline void unfold_strip(Routine &routine, const Matrix &to, const View &from, const FeatureMap &map, const Sweep &down,
                         const Sweep &across, int64_t number, int64_t first_row) {
  const int64_t strip = to.columns;
  const int64_t point = number % (down.points * across.points);
  View picture = from.skip(number / (down.points * across.points) * map.height * map.width * strip);
  const int64_t line = across.padded * strip;
  if (down.padded > map.height || across.padded > map.width) {
    const View padded = routine.temporary(from.type, down.padded * line);
    Operand value;
    value.number = {from.type, state().cube.pad_value & ~uint64_t{0} >> (64 - 8 * from.element_bytes())};
    routine.map(padded, "a", {value});
    const View inside = padded.skip(map.padding[2] * line + map.padding[0] * strip);
    routine.copy(inside.with_axes({{map.height, line}, {map.width * strip}}),
                 picture.first(map.height * map.width * strip));
    picture = padded;
  }
  picture = picture.skip(point / across.points * down.dilation * line);
  picture = picture.skip(point % across.points * across.dilation * strip);
  for (int64_t row = 0; row < to.rows;) {
    const int64_t y = (first_row + row) / across.places();
    const int64_t x = (first_row + row) % across.places();
    const int64_t count = lesser(across.places() - x, to.rows - row);
    const View first = picture.skip(y * down.stride * line + x * across.stride * strip);
    routine.copy(to.part(row, 0, count, strip).by_rows(), first.with_axes({{count, across.stride * strip}, {strip}}));
    row += count;
  }
}

// L0B always takes the transpose. What lies past the matrix in the last fractals is not known.
inline void load_window(AscendC::Hardware target, const View &to, const View &from, const Window &how) {
  tileproof_uses_cube_core();
  const FeatureMap &map = state().cube.maps[how.fMatrixCtrl];
  const Sweep down = {map.height + map.padding[2] + map.padding[3], how.filterH + 256 * how.filterSizeH, how.strideH,
                      how.dilationFilterH};
  const Sweep across = {map.width + map.padding[0] + map.padding[1], how.filterW + 256 * how.filterSizeW, how.strideW,
                        how.dilationFilterW};
  if (!is_cube() || !map.height || !map.width || !down.points || !across.points) return;
  if (!how.channelSize || !how.kExtension || !how.mExtension) return;
  const int64_t strip = block_bytes / to.element_bytes();
  const bool is_right = target == AscendC::Hardware::L0B;
  const bool transposes = is_right || how.enTranspose;
  if (how.channelSize % strip || how.kStartPt % strip || how.enSmallK || !down.stride || !across.stride ||
      (transposes && to.element_bytes() == 1)) {
    unmodelled("A `LoadData` with such a window or such channels");
  }
  const int64_t points = down.points * across.points;
  const int64_t height = align_up(how.mExtension, is_right ? strip : fractal_rows);
  const int64_t width = align_up(how.kExtension, transposes ? fractal_rows : strip);
  const int64_t rows = lesser(height, down.places() * across.places() - how.mStartPt);
  const int64_t columns = lesser(align_up(how.kExtension, strip), how.channelSize * points - how.kStartPt);
  if (rows <= 0 || columns <= 0) unmodelled("A `LoadData` that starts past the end of its matrix");
  Routine routine("LoadData", PIPE_MTE1);
  const View tile = routine.stepwise().temporary(to.type, height * width);
  const Matrix dense = plain_matrix(tile, height, width);
  if (rows < height || columns < width) routine.unknown(tile);
  if (points == 1 && down.places() == map.height && across.places() == map.width &&
      down.padded * across.padded == map.height * map.width) {
    const Matrix source = striped_matrix(from, 0, 0, strip, map.height * map.width);
    routine.copy(dense.part(0, 0, rows, columns).by_rows(),
                 source.part(how.mStartPt, how.kStartPt, rows, columns).by_rows());
  } else {
    for (int64_t column = 0; column < columns; column += strip) {
      const int64_t number = (how.kStartPt + column) / strip;
      unfold_strip(routine, dense.part(0, column, rows, strip), from, map, down, across, number, how.mStartPt);
    }
  }
  const Axis bands =
      transposes ? Axis{width / fractal_rows, fractal_rows} : Axis{height / fractal_rows, fractal_rows * width};
  const Axis strips = transposes ? Axis{height / strip, strip * width} : Axis{width / strip, strip};
  const Axis in_band = {fractal_rows, transposes ? 1 : width};
  const Axis in_strip = {strip, transposes ? width : 1};
  routine.copy(to.aligned_to(fractal_bytes).first(height * width),
               tile.with_axes({is_right ? strips : bands, is_right ? bands : strips, in_band, in_strip}));
}

}  // namespace tileproof::ascend

namespace AscendC {

template <class T>
struct LoadData3DParamsV2 : tileproof::ascend::Window {
  LoadData3DParamsV2() {}
  LoadData3DParamsV2(const uint8_t padding[PAD_SIZE], uint16_t height, uint16_t width, uint16_t channels, uint16_t k,
                     uint16_t m, uint16_t k_start, uint16_t m_start, uint8_t stride_w, uint8_t stride_h,
                     uint8_t filter_w, uint8_t filter_h, uint8_t dilation_w, uint8_t dilation_h, bool transposes,
                     bool has_small_k, T value, bool is_wide = false, bool is_tall = false, bool is_right = false)
      : Window{channels, k, m, k_start, m_start, stride_w, stride_h, filter_w, filter_h, dilation_w, dilation_h,
               transposes, has_small_k, is_wide, is_tall, is_right},
        padList{padding[0], padding[1], padding[2], padding[3]}, l1H(height), l1W(width), padValue(value) {}

  uint8_t padList[PAD_SIZE] = {};
  uint16_t l1H = 0, l1W = 0;
  T padValue = {};
};

// Its words have the other fields of a window, in order from their lowest bits.
struct LoadData3DParamsV2Pro {
  uint16_t channelSize = 0;
  bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
  uint64_t extConfig = 0;
  uint64_t filterConfig = 0x010101010101;
};

// The manual gives it no types on the 910B.
template <class T>
struct LoadData3DParamsV1 {
  LoadData3DParamsV1() {}
  template <class... Fields>
  LoadData3DParamsV1(const uint8_t *, Fields...) {}

  uint8_t padList[PAD_SIZE] = {};
  uint8_t strideW, strideH, filterW, filterH, dilationFilterW, dilationFilterH, jumpStride, repeatMode, repeatTime;
  uint8_t cSize, fetchFilterW, fetchFilterH;
  uint16_t l1H, l1W, c1Index;
  int16_t leftTopW, leftTopH;
  T padValue;
};

struct LoadDataRepeatParam {
  uint16_t repeatStride = 0;
  uint8_t repeatTime = 1, repeatMode = 0, reserved = 0;
};

inline void SetFmatrix(uint16_t height, uint16_t width, const uint8_t padding[PAD_SIZE], FmatrixMode side) {
  tileproof::ascend::state().cube.maps[int(side)] = {height, width, {padding[0], padding[1], padding[2], padding[3]}};
}

template <class T>
void SetLoadDataPaddingValue(T value) {
  tileproof::ascend::state().cube.pad_value = tileproof::ascend::bits_of(value);
}

// The inner names of those two, which shipped kernels call.
inline void Load3DSetFMatrixCal(uint16_t height, uint16_t width, const uint8_t padding[PAD_SIZE]) {
  SetFmatrix(height, width, padding, FmatrixMode::FMATRIX_LEFT);
}

inline void Load3DSetFMatrixBCal(uint16_t height, uint16_t width, const uint8_t padding[PAD_SIZE]) {
  SetFmatrix(height, width, padding, FmatrixMode::FMATRIX_RIGHT);
}

template <class T>
void Load3DSetPaddingCal(T value) {
  SetLoadDataPaddingValue(value);
}

inline void SetLoadDataRepeat(const LoadDataRepeatParam &how) {
  if (how.repeatTime != 1) tileproof::ascend::unmodelled("A `LoadData` that repeats its window");
}

inline void SetLoadDataBoundary(uint32_t boundary) {
  if (boundary != 0) tileproof::ascend::unmodelled("A `LoadData` that wraps round at a boundary");
}

template <class T, const IsResetLoad3dConfig &sets = IS_RESER_LOAD3D_DEFAULT_CONFIG, class U = PrimT<T>>
void LoadData(const LocalTensor<T> &to, const LocalTensor<T> &from, const LoadData3DParamsV2<U> &how) {
  using namespace tileproof::ascend;
  if (std::is_same_v<U, int4b_t>) unmodelled("A window of int4b_t");
  if (sets.isSetFMatrix) SetFmatrix(how.l1H, how.l1W, how.padList, FmatrixMode::FMATRIX_LEFT);
  if (sets.isSetPadding) SetLoadDataPaddingValue(how.padValue);
  load_window(to.memory(), view_of(to).bits(), view_of(from).bits(), how);
}

template <class T>
void LoadData(const LocalTensor<T> &to, const LocalTensor<T> &from, const LoadData3DParamsV2Pro &how) {
  using namespace tileproof::ascend;
  if (std::is_same_v<PrimT<T>, int4b_t>) unmodelled("A window of int4b_t");
  const auto extent = [&](int at) { return static_cast<uint16_t>(how.extConfig >> 16 * at); };
  const auto filter = [&](int at) { return static_cast<uint8_t>(how.filterConfig >> 8 * at); };
  load_window(to.memory(), view_of(to).bits(), view_of(from).bits(),
              {how.channelSize, extent(0), extent(1), extent(2), extent(3), filter(0), filter(1), filter(2), filter(3),
               filter(4), filter(5), how.enTranspose, how.enSmallK, how.filterSizeW, how.filterSizeH, how.fMatrixCtrl});
}

template <class T, const IsResetLoad3dConfig & = IS_RESER_LOAD3D_DEFAULT_CONFIG, class U = PrimT<T>>
void LoadData(const LocalTensor<T> &, const LocalTensor<T> &, const LoadData3DParamsV1<U> &) {
  tileproof::ascend::unmodelled("`LoadData` with `LoadData3DParamsV1`");
}

}  // namespace AscendC
