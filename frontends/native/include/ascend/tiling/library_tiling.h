// The host's helpers for the library's routines: how much scratch each wants, and its tiling.
#pragma once

#include <tileproof/block_sizes.h>
#include <tiling/library/scratch_sizes.h>
#include <tiling/library/tilings.h>
