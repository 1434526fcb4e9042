// What the kernel and its host code share.
#pragma once

#include "acl/acl.h"
#include "kernel_tiling/kernel_tiling.h"

constexpr uint32_t kRows = 32, kColumns = 128;  // Those of a tile.
constexpr uint32_t kBlocks = 2;
constexpr uint32_t kSlots = 2;  // The tiles of sums that each block has room for.

// They are on the device.
struct Operands {
  uint8_t *x, *weight, *counts, *scale, *tokenScale, *bias, *y;
};

void launch(aclrtStream stream, const Operands &all, uint8_t *slots, int groups, const TCubeTiling &tiling);
