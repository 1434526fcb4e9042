// All of the host's tiling API.
#pragma once

#include <register/tilingdata_base.h>
#include <tiling/library_tiling.h>
#include <tiling/matmul_tiling.h>
#include <tiling/platform/platform_ascendc.h>
