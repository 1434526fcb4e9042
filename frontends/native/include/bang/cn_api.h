// tileproof's own header for as much of the Cambricon driver as a library needs to learn about the device.
#pragma once

#include <cnrt.h>

typedef enum { CN_SUCCESS = 0, CN_ERROR_INVALID_VALUE = 100006, CN_OPS_ERROR_NOT_SUPPORTED = 100050 } CNresult;
typedef uint64_t CNdev, CNdevice, CNaddr;
typedef struct CNctx_st *CNcontext;
typedef struct CNqueue_st *CNqueue;

// Each is the number of cores in one job.
typedef enum {
  CN_KERNEL_CLASS_BLOCK = 1,
  CN_KERNEL_CLASS_UNION = 4,
  CN_KERNEL_CLASS_UNION2 = 8,
  CN_KERNEL_CLASS_UNION4 = 16,
  CN_KERNEL_CLASS_UNION8 = 32,
  CN_KERNEL_CLASS_UNION16 = 64,
} KernelClass;

typedef enum {
  CN_DEVICE_ATTRIBUTE_MAX_CLUSTER_COUNT,
  CN_DEVICE_ATTRIBUTE_MAX_CORE_COUNT_PER_CLUSTER,
  CN_DEVICE_ATTRIBUTE_NRAM_SIZE_PER_CORE,
  CN_DEVICE_ATTRIBUTE_WEIGHT_RAM_SIZE_PER_CORE,
  CN_DEVICE_ATTRIBUTE_MAX_SHARED_RAM_SIZE_PER_CLUSTER,
  CN_DEVICE_ATTRIBUTE_MLU_ISA_VERSION,
  CN_DEVICE_ATTRIBUTE_MAX_BLOCK_TASK_DIM_X,
  CN_DEVICE_ATTRIBUTE_CLUSTER_CLOCK_RATE,
  CN_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
  CN_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
  CN_DEVICE_ATTRIBUTE_MAX_L2_CACHE_SIZE,
  CN_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE,
} CNdevice_attribute;

typedef enum { CN_CTX_CONFIG_VISIBLE_CLUSTER_NUM, CN_CTX_CONFIG_UNION_LIMIT } CNctxConfigParamType;
typedef union {
  uint64_t visibleClusterNumber;
  KernelClass unionLimit;
} CNctxConfigParam;

extern "C++" {

inline CNresult cnInit(unsigned int) { return CN_SUCCESS; }
inline CNresult cnGetLibVersion(int *major, int *minor, int *patch) {
  *major = 2;
  *minor = 14;
  *patch = 0;
  return CN_SUCCESS;
}

// There is one device, with one context.
inline CNresult cnCtxGetDevice(CNdev *device) { return *device = 0, CN_SUCCESS; }
inline CNresult cnCtxGetCurrent(CNcontext *context) {
  static char only;
  *context = reinterpret_cast<CNcontext>(&only);
  return CN_SUCCESS;
}
inline CNresult cnSharedContextAcquire(CNcontext *context, CNdev) { return cnCtxGetCurrent(context); }
inline CNresult cnQueueGetContext(CNqueue, CNcontext *context) { return cnCtxGetCurrent(context); }

inline CNresult cnDeviceGetName(char *name, int bytes, CNdev device) {
  cnrtDeviceProp_t properties;
  cnrtGetDeviceProperties(&properties, device);
  snprintf(name, bytes, "%s", properties.name);
  return CN_SUCCESS;
}

inline CNresult cnDeviceGetAttribute(int *value, CNdevice_attribute attribute, CNdev) {
  using tileproof::fact;
  switch (attribute) {
    case CN_DEVICE_ATTRIBUTE_MAX_CLUSTER_COUNT: *value = fact("clusters"); break;
    case CN_DEVICE_ATTRIBUTE_MAX_CORE_COUNT_PER_CLUSTER: *value = 4; break;
    case CN_DEVICE_ATTRIBUTE_NRAM_SIZE_PER_CORE: *value = fact("NRAM"); break;
    case CN_DEVICE_ATTRIBUTE_WEIGHT_RAM_SIZE_PER_CORE: *value = fact("WRAM"); break;
    case CN_DEVICE_ATTRIBUTE_MAX_SHARED_RAM_SIZE_PER_CLUSTER: *value = fact("SRAM"); break;
    case CN_DEVICE_ATTRIBUTE_MLU_ISA_VERSION: *value = fact("architecture"); break;
    case CN_DEVICE_ATTRIBUTE_MAX_BLOCK_TASK_DIM_X: *value = 65535; break;
    // The model has no clocks, buses or caches. Libraries ask for them as they start, and would fail on an error.
    default: *value = 0;
  }
  return CN_SUCCESS;
}

inline CNresult cnGetCtxConfigParam(CNcontext, CNctxConfigParamType type, CNctxConfigParam *value) {
  const bool wants_clusters = type == CN_CTX_CONFIG_VISIBLE_CLUSTER_NUM;
  value->visibleClusterNumber = wants_clusters ? tileproof::fact("clusters") : 4 * tileproof::widest_union();
  return CN_SUCCESS;
}

inline CNresult cnGetCtxMaxParallelUnionTasks(CNcontext, KernelClass cores, int *jobs) {
  *jobs = 4 * tileproof::fact("clusters") / cores;
  return CN_SUCCESS;
}
}
