// What the vendor's compiler has built in. Every file with kernels starts with it.
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <tileproof/qualifiers.h>
#include <tileproof/runtime.h>

#include <cstdint>

#define __CCE__ 1
#define __CCE_AICORE__ 220
#define __NPU_ARCH__ 2201

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

typedef _Float16 half;
typedef __bf16 bfloat16_t;
typedef half float16_t;
typedef float float32_t;

// The 910B has no small floats, and takes each for a byte.
typedef uint8_t fp4x2_e1m2_t, fp4x2_e2m1_t, fp8_e4m3fn_t, fp8_e5m2_t, fp8_e8m0_t;

// PIPE_SERVER is ours. To a vector core, it is the cube core that does its products.
typedef enum { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10, PIPE_SERVER = 15 } pipe_t;
typedef enum { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 } event_t;

#include <tileproof/core.h>
