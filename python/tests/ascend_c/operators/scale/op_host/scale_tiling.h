#pragma once

#include "register/tilingdata_base.h"

namespace optiling {

#define MOST_BLOCKS (1 << 2)
constexpr uint32_t BOUNDS = MOST_BLOCKS + 1;

BEGIN_TILING_DATA_DEF(Split)
  TILING_DATA_FIELD_DEF(uint8_t, blocks);
  // TILING_DATA_FIELD_DEF(uint64_t, unused);
  TILING_DATA_FIELD_DEF_ARR(uint32_t, BOUNDS, bounds);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(SplitOp, Split)

BEGIN_TILING_DATA_DEF(ScaleTiling)
  TILING_DATA_FIELD_DEF_STRUCT(Split, split);
  TILING_DATA_FIELD_DEF(float, factor);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Scale, ScaleTiling)

}  // namespace optiling
