// Ascend C's qualifiers. Host code that declares a kernel needs them too.
#pragma once

#include <stdint.h>

// The rewrite gives these their meanings, after the preprocessor. The numbers are those of `TaskType`.
#define __global__ __global__
#define __vector__ __task_type__(1)
#define __cube__ __task_type__(2)
#define __mix__(cubes, vectors) __task_type__((cubes) == 0 ? 1 : 2 + (vectors))

#define __aicore__
#define __host__
#define __host_aicore__
#define __forceinline__ inline
#define __schedmode__(mode)
#define __kfc_workspace__
#define __sync_alias__
#define __sync_noalias__
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __inout_pipe__(...)
#define __BLOCK_LOCAL__ __attribute__((section("tileproof_block_local")))

// A pointer itself says which memory it is into.
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __biasbuf__

#ifndef GM_ADDR
#define GM_ADDR __gm__ uint8_t *
#endif
