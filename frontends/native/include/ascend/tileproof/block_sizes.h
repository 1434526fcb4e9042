// The library's constants that tiling functions use as well as kernels.
#pragma once

#include <stdint.h>

namespace AscendC {

constexpr uint16_t ONE_BLK_SIZE = 32;
constexpr int32_t BLOCK_CUBE = 16;

}  // namespace AscendC
