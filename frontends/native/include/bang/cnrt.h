// tileproof's own header for the Cambricon runtime. All work has ended by the time that its call returns.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tileproof/runtime.h>

typedef enum {
  cnrtSuccess = 0,
  cnrtErrorNoDevice = 100004,
  cnrtErrorDeviceInvalid,
  cnrtErrorArgsInvalid,
  cnrtErrorNoMem = 100100,
  cnrtErrorInvalidSymbol = 100400,
  cnrtErrorNotSupport = 100900,
  CNRT_RET_SUCCESS = cnrtSuccess,
} cnrtRet_t;

typedef struct cnrtDim3 {
  unsigned int x, y, z;
} cnrtDim3_t;

// Each is the number of cores in one job.
typedef enum cnrtFunctionType {
  cnrtFuncTypeMutable = -1,
  cnrtFuncTypeBlock = 1,
  cnrtFuncTypeUnion1 = 4,
  cnrtFuncTypeUnion2 = 8,
  cnrtFuncTypeUnion4 = 16,
  cnrtFuncTypeUnion8 = 32,
  cnrtFuncTypeUnion16 = 64,
  CNRT_FUNC_TYPE_MUTABLE = cnrtFuncTypeMutable,
  CNRT_FUNC_TYPE_BLOCK = cnrtFuncTypeBlock,
  CNRT_FUNC_TYPE_UNION1 = cnrtFuncTypeUnion1,
  CNRT_FUNC_TYPE_UNION2 = cnrtFuncTypeUnion2,
  CNRT_FUNC_TYPE_UNION4 = cnrtFuncTypeUnion4,
  CNRT_FUNC_TYPE_UNION8 = cnrtFuncTypeUnion8,
  CNRT_FUNC_TYPE_UNION16 = cnrtFuncTypeUnion16,
} cnrtFunctionType_t;

typedef enum {
  cnrtMemcpyHostToDev,
  cnrtMemcpyDevToDev,
  cnrtMemcpyDevToHost,
  cnrtMemcpyHostToHost,
  cnrtMemcpyPeerToPeer,
  cnrtMemcpyNoDirection,
  CNRT_MEM_TRANS_DIR_HOST2DEV = cnrtMemcpyHostToDev,
  CNRT_MEM_TRANS_DIR_DEV2DEV = cnrtMemcpyDevToDev,
  CNRT_MEM_TRANS_DIR_DEV2HOST = cnrtMemcpyDevToHost,
  CNRT_MEM_TRANS_DIR_HOST2HOST = cnrtMemcpyHostToHost,
  CNRT_MEM_TRANS_DIR_NODIR = cnrtMemcpyNoDirection,
} cnrtMemTransDir_t;

typedef enum {
  cnrtInvalid = 0,
  cnrtHalf = 0x12,
  cnrtFloat,
  cnrtDouble,
  cnrtBfloat,
  cnrtChar = 0x21,
  cnrtShort,
  cnrtInt,
  cnrtLonglong,
  cnrtUchar = 0x31,
  cnrtUshort,
  cnrtUint,
  cnrtBoolean = 0x61,
  CNRT_INVALID = cnrtInvalid,
  CNRT_FLOAT16 = cnrtHalf,
  CNRT_FLOAT32 = cnrtFloat,
  CNRT_FLOAT64 = cnrtDouble,
  CNRT_INT8 = cnrtChar,
  CNRT_INT16 = cnrtShort,
  CNRT_INT32 = cnrtInt,
  CNRT_INT64 = cnrtLonglong,
  CNRT_UINT8 = cnrtUchar,
  CNRT_UINT16 = cnrtUshort,
  CNRT_UINT32 = cnrtUint,
  CNRT_BOOL = cnrtBoolean,
} cnrtDataType_t, cnrtDataType_V2_t;

typedef enum { cnrtRounding_tz, cnrtRounding_oz, cnrtRounding_up, cnrtRounding_dn, cnrtRounding_rd,
               cnrtRounding_rn, cnrtRounding_rm } cnrtRoundingMode_t;

typedef enum {
  cnrtAttrComputeCapabilityMajor,
  cnrtAttrComputeCapabilityMinor,
  cnrtAttrClusterCount,
  cnrtAttrMaxClusterCountPerUnionLimitTask,
  cnrtAttrMcorePerCluster,
  cnrtAttrNramSizePerMcore,
  cnrtAttrWramSizePerMcore,
  cnrtAttrSramSizePerMcore,
  cnrtAttrMaxDimX,
  cnrtAttrMaxDimY,
  cnrtAttrMaxDimZ,
} cnrtDeviceAttr_t;

typedef struct {
  char name[256];
  int clusterCount, McorePerCluster, NramSizePerMcore, WramSizePerMcore, SramSizePerMcore;
  int major, minor, ISAVersion, maxDim[3], maxClusterCountPerUnionLimitTask;
} cnrtDeviceProp_t;

typedef enum { cnrtMemTypeUnregistered, cnrtMemTypeHost, cnrtMemTypeDevice } cnrtMemType_t;
typedef struct {
  cnrtMemType_t type;
} cnrtPointerAttributes_t;

typedef struct cnrtQueue {
} *cnrtQueue_t;
typedef struct cnrtNotifier *cnrtNotifier_t;
typedef struct cnrtKernelParamsBuffer *cnrtKernelParamsBuffer_t;
typedef struct cnrtKernelInitParam *cnrtKernelInitParam_t;
typedef uint64_t cnrtDev_t;

#define CNRT_CHECK(call)                                                                       \
  do {                                                                                         \
    const cnrtRet_t tileproof_status = (call);                                                 \
    if (tileproof_status != cnrtSuccess) {                                                     \
      fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cnrtGetErrorStr(tileproof_status));   \
      exit(EXIT_FAILURE);                                                                      \
    }                                                                                          \
  } while (0)

extern "C++" {

namespace tileproof {

inline bool is_device_memory(const void *pointer) { return call<bool>("is allocated", pointer); }

// While it lives, copies and fills are work of a queue.
struct Queued {
  explicit Queued(cnrtQueue_t queue) { call<bool>("enter queue", queue); }
  ~Queued() { call<bool>("leave queue"); }
};

// The most clusters in one job.
inline int widest_union() { return 1 << (31 - __builtin_clz(fact("clusters"))); }

// What `kernel<<<dim, type, queue>>>` calls.
inline void launch(cnrtDim3_t dim, cnrtFunctionType_t type, cnrtQueue_t queue) {
  launch(dim.x, dim.y, dim.z, type, queue);
}

}  // namespace tileproof

inline const char *cnrtGetErrorStr(cnrtRet_t status) {
  return status == cnrtSuccess      ? "no error"
         : status == cnrtErrorNoMem ? "the device is out of memory"
                                    : "an argument is invalid";
}
inline const char *cnrtGetErrorName(cnrtRet_t status) { return cnrtGetErrorStr(status); }

// A launch that the device would refuse is a finding, so no error is ever left behind.
inline cnrtRet_t cnrtGetLastError() { return cnrtSuccess; }
inline cnrtRet_t cnrtPeekAtLastError() { return cnrtSuccess; }

inline cnrtRet_t cnrtGetLibVersion(int *major, int *minor, int *patch) {
  *major = 6;
  *minor = 14;
  *patch = 0;
  return cnrtSuccess;
}

// There is one device.
inline cnrtRet_t cnrtInit(unsigned int) { return cnrtSuccess; }
inline void cnrtDestroy() {}
inline cnrtRet_t cnrtSetDevice(int device) { return device ? cnrtErrorDeviceInvalid : cnrtSuccess; }
inline cnrtRet_t cnrtSetCurrentDevice(cnrtDev_t device) { return cnrtSetDevice(device); }
inline cnrtRet_t cnrtGetDevice(int *device) { return *device = 0, cnrtSuccess; }
inline cnrtRet_t cnrtGetDeviceCount(unsigned int *count) { return *count = 1, cnrtSuccess; }
inline cnrtRet_t cnrtGetDeviceHandle(cnrtDev_t *handle, int device) {
  *handle = device;
  return cnrtSetDevice(device);
}

inline cnrtRet_t cnrtDeviceGetAttribute(int *value, cnrtDeviceAttr_t attribute, int device) {
  using tileproof::fact;
  switch (attribute) {
    case cnrtAttrComputeCapabilityMajor: *value = fact("architecture") / 100; break;
    case cnrtAttrComputeCapabilityMinor: *value = 0; break;
    case cnrtAttrClusterCount: *value = fact("clusters"); break;
    case cnrtAttrMaxClusterCountPerUnionLimitTask: *value = tileproof::widest_union(); break;
    case cnrtAttrMcorePerCluster: *value = 4; break;
    case cnrtAttrNramSizePerMcore: *value = fact("NRAM"); break;
    case cnrtAttrWramSizePerMcore: *value = fact("WRAM"); break;
    case cnrtAttrSramSizePerMcore: *value = fact("SRAM"); break;
    case cnrtAttrMaxDimX:
    case cnrtAttrMaxDimY:
    case cnrtAttrMaxDimZ: *value = 65535; break;
    default: return cnrtErrorArgsInvalid;
  }
  return cnrtSetDevice(device);
}

inline cnrtRet_t cnrtGetDeviceProperties(cnrtDeviceProp_t *all, int device) {
  using tileproof::fact;
  const int architecture = fact("architecture");
  *all = {{}, fact("clusters"), 4, fact("NRAM"), fact("WRAM"), fact("SRAM"), architecture / 100, 0,
          architecture, {65535, 65535, 65535}, tileproof::widest_union()};
  snprintf(all->name, sizeof all->name, "MLU%d", architecture / 10 * 10);
  return cnrtSetDevice(device);
}

inline cnrtRet_t cnrtMalloc(void **pointer, size_t bytes) {
  *pointer = bytes ? tileproof::call<void *>("allocate", bytes) : nullptr;
  return *pointer ? cnrtSuccess : bytes ? cnrtErrorNoMem : cnrtErrorArgsInvalid;
}
inline cnrtRet_t cnrtFree(void *pointer) {
  if (pointer) tileproof::call<bool>("free", pointer);
  return cnrtSuccess;
}
inline cnrtRet_t cnrtHostMalloc(void **pointer, size_t bytes) {
  *pointer = malloc(bytes);
  return *pointer ? cnrtSuccess : cnrtErrorNoMem;
}
inline cnrtRet_t cnrtFreeHost(void *pointer) { return free(pointer), cnrtSuccess; }

inline cnrtRet_t cnrtPointerGetAttributes(cnrtPointerAttributes_t *attributes, const void *pointer) {
  attributes->type = tileproof::is_device_memory(pointer) ? cnrtMemTypeDevice : cnrtMemTypeUnregistered;
  return cnrtSuccess;
}

inline cnrtRet_t cnrtMemcpy(void *to, const void *from, size_t bytes, cnrtMemTransDir_t direction) {
  const bool is_open = direction == cnrtMemcpyNoDirection;
  const bool is_to_device = is_open ? tileproof::is_device_memory(to)
                                    : direction != cnrtMemcpyDevToHost && direction != cnrtMemcpyHostToHost;
  const bool is_from_device = is_open ? tileproof::is_device_memory(from)
                                      : direction != cnrtMemcpyHostToDev && direction != cnrtMemcpyHostToHost;
  if (bytes == 0) return cnrtSuccess;
  if (is_to_device && is_from_device) {
    tileproof::call<bool>("copy", to, from, bytes);
  } else if (is_to_device) {
    tileproof::copy_to_device(to, from, bytes);
  } else if (is_from_device) {
    tileproof::copy_from_device(to, from, bytes);
  } else {
    memmove(to, from, bytes);
  }
  return cnrtSuccess;
}
inline cnrtRet_t cnrtMemcpyAsync(void *to, const void *from, size_t bytes, cnrtQueue_t queue,
                                 cnrtMemTransDir_t direction) {
  const tileproof::Queued queued(queue);
  return cnrtMemcpy(to, from, bytes, direction);
}
inline cnrtRet_t cnrtMemcpyAsync_V2(void *to, const void *from, size_t bytes, cnrtQueue_t queue,
                                    cnrtMemTransDir_t direction) {
  return cnrtMemcpyAsync(to, from, bytes, queue, direction);
}
inline cnrtRet_t cnrtMemset(void *to, int byte, size_t bytes) {
  if (bytes) tileproof::call<bool>("fill", to, byte, bytes);
  return cnrtSuccess;
}
inline cnrtRet_t cnrtMemsetAsync(void *to, int byte, size_t bytes, cnrtQueue_t queue) {
  const tileproof::Queued queued(queue);
  return cnrtMemset(to, byte, bytes);
}

inline cnrtRet_t cnrtQueueCreate(cnrtQueue_t *queue) { return *queue = new cnrtQueue, cnrtSuccess; }
inline cnrtRet_t cnrtQueueSync(cnrtQueue_t queue) {
  tileproof::call<bool>("wait for queue", queue);
  return cnrtSuccess;
}
inline cnrtRet_t cnrtQueueDestroy(cnrtQueue_t queue) {
  cnrtQueueSync(queue);
  delete queue;
  return cnrtSuccess;
}
inline cnrtRet_t cnrtSyncDevice() { return tileproof::call<bool>("wait for device"), cnrtSuccess; }

// A notifier is the queue that it was last placed in.
struct cnrtNotifier {
  cnrtQueue_t queue;
};
inline cnrtRet_t cnrtNotifierCreate(cnrtNotifier_t *notifier) {
  *notifier = new cnrtNotifier{};
  return cnrtSuccess;
}
inline cnrtRet_t cnrtNotifierDestroy(cnrtNotifier_t notifier) { return delete notifier, cnrtSuccess; }
inline cnrtRet_t cnrtPlaceNotifier(cnrtNotifier_t notifier, cnrtQueue_t queue) {
  notifier->queue = queue;
  return cnrtSuccess;
}
inline cnrtRet_t cnrtWaitNotifier(cnrtNotifier_t notifier) { return cnrtQueueSync(notifier->queue); }
inline cnrtRet_t cnrtQueueWaitNotifier(cnrtNotifier_t notifier, cnrtQueue_t, unsigned int) {
  return cnrtWaitNotifier(notifier);
}
// The model has no clock.
inline cnrtRet_t cnrtNotifierDuration(cnrtNotifier_t, cnrtNotifier_t, float *time) {
  *time = __builtin_nanf("");
  return cnrtSuccess;
}
inline cnrtRet_t cnrtNotifierElapsedTime(cnrtNotifier_t start, cnrtNotifier_t end, float *time) {
  return cnrtNotifierDuration(start, end, time);
}

inline cnrtRet_t cnrtConvertFloatToHalf(uint16_t *bits, float value) {
  *bits = __builtin_bit_cast(uint16_t, static_cast<_Float16>(value));
  return cnrtSuccess;
}
inline cnrtRet_t cnrtConvertHalfToFloat(float *value, uint16_t bits) {
  *value = __builtin_bit_cast(_Float16, bits);
  return cnrtSuccess;
}

// The names of releases before 5.
inline cnrtRet_t cnrtCreateQueue(cnrtQueue_t *queue) { return cnrtQueueCreate(queue); }
inline cnrtRet_t cnrtSyncQueue(cnrtQueue_t queue) { return cnrtQueueSync(queue); }
inline cnrtRet_t cnrtDestroyQueue(cnrtQueue_t queue) { return cnrtQueueDestroy(queue); }
inline cnrtRet_t cnrtCreateNotifier(cnrtNotifier_t *notifier) { return cnrtNotifierCreate(notifier); }
inline cnrtRet_t cnrtDestroyNotifier(cnrtNotifier_t *notifier) { return cnrtNotifierDestroy(*notifier); }
}
