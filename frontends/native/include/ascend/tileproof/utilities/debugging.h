// Printing and assertions, and the hints that change only a kernel's speed.
#pragma once

#include <assert.h>
#include <tileproof/tensor.h>

// The vendor's build for the device leaves these out.
#ifndef ASSERT
#define ASSERT(...)
#endif
#define ASCENDC_ASSERT(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define KERNEL_LOG(...)

// A format and its values may follow the condition.
#define ascendc_assert(condition, ...) ((condition) ? void() : __assert_fail(#condition, __FILE__, __LINE__, ""))
#undef assert
#define assert(...) ascendc_assert(__VA_ARGS__)

namespace AscendC {

template <class... Values>
void PRINTF(const char *format, Values... values) {
  const auto printable = [](auto value) {
    if constexpr (tileproof::type_code<decltype(value)>() >= tileproof::ieee_float) {
      return static_cast<double>(value);
    } else {
      return value;
    }
  };
  ::printf(format, printable(values)...);
}

// Beside the C library's, it is chosen only if it is named with its namespace or is the better match.
template <class... Values>
void printf(const char *format, Values... values) {
  PRINTF(format, values...);
}

// A dump has syncs of its own, which a kernel must not lean on. So it reads nothing, and prints nothing.
template <class Tensor>
void DumpTensor(const Tensor &, uint32_t, uint32_t, const ShapeInfo & = {}) {}
template <class Tensor>
void DumpAccChkPoint(const Tensor &, uint32_t, uint32_t, uint32_t) {}

// The model has no clock.
inline int64_t GetSystemCycle() { return 0; }
inline void PrintTimeStamp(uint32_t) {}
inline void MetricsProfStart() {}
inline void MetricsProfStop() {}
inline void ICachePreLoad(int64_t) {}

template <class Offset>
void DataCachePreload(const GlobalTensor<uint64_t> &, Offset) {}

// They matter only in a kernel that is fused with others.
template <pipe_t = PIPE_MTE3, pipe_t = PIPE_FIX>
void SetNextTaskStart() {}
inline void WaitPreTaskEnd() {}

}  // namespace AscendC
