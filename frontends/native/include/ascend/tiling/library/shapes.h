// What the host's helpers for the library share.
#pragma once

#include <tileproof/host/checked_strings.h>
#include <tileproof/host/types.h>
#include <tileproof/library_tilings.h>
#include <tiling/platform/platform_ascendc.h>

#include <algorithm>

namespace AscendC {

using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;

}  // namespace AscendC

namespace tileproof::ascend::sizes {

using Shape = const ge::Shape &;
using Platform = const platform_ascendc::PlatformAscendC &;

constexpr uint32_t block = 32;
constexpr uint32_t repeat = 256;

constexpr uint32_t rounded_up(uint32_t count, uint32_t unit) { return (count + unit - 1) / unit * unit; }

inline uint32_t count_of(Shape shape) { return shape.GetShapeSize(); }
inline uint32_t columns_of(Shape shape) { return shape.GetDim(shape.GetDimNum() - 1); }
inline uint32_t rows_of(Shape shape) { return columns_of(shape) ? count_of(shape) / columns_of(shape) : 0; }

// Bytes of scratch: the most that a routine can use, and the least that it can work with.
struct Range {
  uint32_t most;
  uint32_t least;

  void give(uint32_t &to_most, uint32_t &to_least) const {
    to_most = most;
    to_least = least;
  }
};

constexpr Range exactly(uint32_t bytes) { return {bytes, bytes}; }

}  // namespace tileproof::ascend::sizes
