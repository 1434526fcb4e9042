// tileproof's own header for BANG C. Every .mlu file starts with it.
//
// It only passes each builtin's arguments on. `src/bang/table.rs` has the meanings, and declares the builtins that
// return nothing in <tileproof/bang_builtins.h>.
#pragma once

#include <assert.h>
#include <cnrt.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <tileproof/bang_builtins.h>

// The rewrite gives these their meanings, after the preprocessor.
#define __mlu_global__ __mlu_global__
#define __mlu_entry__ __mlu_global__
#define __mlu_func__ __mlu_func__
#define __mlu_vector__ __mlu_func__
#define __mlu_device__ __mlu_device__
#define __nram__ __nram__
#define __wram__ __wram__
#define __mlu_shared__ __mlu_shared__
#define __sram__ __mlu_shared__
#define __mlu_builtin__
#define __mlu_const__
#define __mlu_host__
#define __ldram__

typedef _Float16 half;
typedef __bf16 bfloat16_t;
typedef int8_t int8;
typedef int16_t int16;

static const int &taskId = tileproof::identity[0];
static const int &taskIdX = tileproof::identity[1];
static const int &taskIdY = tileproof::identity[2];
static const int &taskIdZ = tileproof::identity[3];
static const int &taskDim = tileproof::identity[4];
static const int &taskDimX = tileproof::identity[5];
static const int &taskDimY = tileproof::identity[6];
static const int &taskDimZ = tileproof::identity[7];
static const int &coreId = tileproof::identity[8];
static const int &coreDim = tileproof::identity[9];
static const int &clusterId = tileproof::identity[10];
static const int &clusterDim = tileproof::identity[11];

inline bool __is_mpu() { return coreId == 0x80; }
inline bool __is_ipu() { return !__is_mpu(); }

// The memory that is read is in the high digit: GDRAM 1, NRAM 2, WRAM 3, SRAM 4 and LDRAM 5.
typedef enum {
  GDRAM2GDRAM = 0x11, GDRAM2NRAM, GDRAM2WRAM, GDRAM2SRAM, GDRAM2LDRAM,
  NRAM2GDRAM = 0x21, NRAM2NRAM, NRAM2WRAM, NRAM2SRAM, NRAM2LDRAM,
  WRAM2GDRAM = 0x31, WRAM2NRAM, WRAM2SRAM = 0x34, WRAM2LDRAM,
  SRAM2GDRAM = 0x41, SRAM2NRAM, SRAM2WRAM, SRAM2SRAM, SRAM2LDRAM,
  LDRAM2GDRAM = 0x51, LDRAM2NRAM, LDRAM2WRAM, LDRAM2SRAM,
} mluMemcpyDirection_t;

// The first of the two operations is in the high digit: multiply 1, add 2 and subtract 3.
typedef enum {
  FUSION_FMM = 0x11, FUSION_FMA, FUSION_FMS,
  FUSION_FAM = 0x21, FUSION_FAA, FUSION_FAS,
  FUSION_FSM = 0x31, FUSION_FSA, FUSION_FSS,
} mluFusionOpCode;

// Builtins that return a value.
TILEPROOF_FUNCTION(uint32_t, __bang_count)
TILEPROOF_FUNCTION(uint32_t, __bang_findfirst1)
TILEPROOF_FUNCTION(uint32_t, __bang_findlast1)
TILEPROOF_FUNCTION(bool, __is_dram)
TILEPROOF_FUNCTION(bool, __is_nram)
TILEPROOF_FUNCTION(bool, __is_sram)

namespace tileproof {

// A count that is often ignored. The scalar unit waits for its instruction only if it is used.
struct Awaited {
  uint32_t value;
  operator uint32_t() const { return call("await"), value; }
};

}  // namespace tileproof

TILEPROOF_FUNCTION(tileproof::Awaited, __bang_filter)
TILEPROOF_FUNCTION(tileproof::Awaited, __bang_filter_bitindex)

template <class T, class Count>
T __bang_sum(const T *source, Count count) {
  return tileproof::call<T>("__bang_sum", source, count);
}

template <class... Values>
void __bang_printf(const char *format, Values... values) {
  const auto printable = [](auto value) {
    if constexpr (tileproof::type_code<decltype(value)>() >= tileproof::ieee_float) {
      return static_cast<double>(value);
    } else {
      return value;
    }
  };
  printf(format, printable(values)...);
}

#include <tileproof/bang_registers.h>
#include <tileproof/bang_scalars.h>
