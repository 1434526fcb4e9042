// All of the host's tiling API.
#pragma once

#include <kernel_tiling/kernel_tiling.h>
#include <register/tilingdata_base.h>

// An operator's kernel has macros with the names of the host's types, and may want only its tiling from here.
#ifndef DT_FLOAT
#include <tiling/library_tiling.h>
#include <tiling/matmul_tiling.h>
#include <tiling/platform/platform_ascendc.h>
#endif
