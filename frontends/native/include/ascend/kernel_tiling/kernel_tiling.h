// The tilings that the host gives to the library's routines. Host code may include this alone.
#pragma once

#include <stdint.h>
#include <tileproof/library_tilings.h>

// In the order of their bytes.
#define TILEPROOF_CUBE_TILING_FIELDS(each)                                                                          \
  each(usedCoreNum) each(M) each(N) each(Ka) each(Kb) each(singleCoreM) each(singleCoreN) each(singleCoreK)         \
  each(baseM) each(baseN) each(baseK) each(depthA1) each(depthB1) each(stepM) each(stepN) each(isBias)              \
  each(transLength) each(iterateOrder) each(shareMode) each(shareL1Size) each(shareL0CSize) each(shareUbSize)       \
  each(batchM) each(batchN) each(singleBatchM) each(singleBatchN) each(stepKa) each(stepKb) each(depthAL1CacheUB)   \
  each(depthBL1CacheUB) each(dbL0A) each(dbL0B) each(dbL0C) each(ALayoutInfoB) each(ALayoutInfoS)                   \
  each(ALayoutInfoN) each(ALayoutInfoG) each(ALayoutInfoD) each(BLayoutInfoB) each(BLayoutInfoS) each(BLayoutInfoN) \
  each(BLayoutInfoG) each(BLayoutInfoD) each(CLayoutInfoB) each(CLayoutInfoS1) each(CLayoutInfoN)                   \
  each(CLayoutInfoG) each(CLayoutInfoS2) each(BatchNum) each(mxTypePara)

namespace AscendC::tiling {

struct TCubeTiling {
#define TILEPROOF_FIELD(name) int32_t name = 0;
  TILEPROOF_CUBE_TILING_FIELDS(TILEPROOF_FIELD)
#undef TILEPROOF_FIELD
};

// The host's settings for communication between cards, which kernels only pass on.
struct Mc2InitTiling {
  uint8_t reserved[64] = {};
};

struct Mc2CcTiling {
  uint8_t reserved[280] = {};
};

}  // namespace AscendC::tiling

using AscendC::tiling::Mc2CcTiling;
using AscendC::tiling::Mc2InitTiling;
using AscendC::tiling::TCubeTiling;
