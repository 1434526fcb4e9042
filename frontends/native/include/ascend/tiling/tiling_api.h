// All of the host's tiling API.
#pragma once

#include <register/tilingdata_base.h>
#if __has_include(<tiling/library_tiling.h>)
#include <tiling/library_tiling.h>
#endif
#include <tiling/matmul_tiling.h>
#include <tiling/platform/platform_ascendc.h>
