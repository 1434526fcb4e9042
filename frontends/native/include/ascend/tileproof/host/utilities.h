// What the tiling functions of CANN's own operators share.
#pragma once

#include <tileproof/host/arithmetic.h>
#include <tileproof/host/logging.h>

namespace Ops::Base {

template <class Float>
struct Narrow {
  Narrow(float value = 0) : val(__builtin_bit_cast(uint16_t, static_cast<Float>(value))) {}
  operator float() const { return toFloat(); }
  float toFloat() const { return __builtin_bit_cast(Float, val); }

  uint16_t val;
};
using fp16_t = Narrow<_Float16>;
using bfloat16 = Narrow<__bf16>;

inline uint32_t GetAivCoreNum(const void *) { return platform_ascendc::PlatformAscendC(nullptr).GetCoreNumAiv(); }
inline uint32_t GetAicCoreNum(const void *) { return platform_ascendc::PlatformAscendC(nullptr).GetCoreNumAic(); }

inline uint32_t GetUbSize(const void *) {
  uint64_t bytes = 0;
  platform_ascendc::PlatformAscendC(nullptr).GetCoreMemSize(platform_ascendc::CoreMemType::UB, bytes);
  return bytes;
}

// Those are later chips.
inline bool IsRegbaseSocVersion(const void *) { return false; }

inline const gert::Shape &EnsureNotScalar(const gert::Shape &shape) {
  static const gert::Shape single = {1};
  return shape.IsScalar() ? single : shape;
}

}  // namespace Ops::Base
