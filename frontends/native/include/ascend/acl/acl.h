// tileproof's own header for the runtime of AscendCL. All work has ended by the time that its call returns.
#pragma once

#include <acl/acl_base.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tileproof/launch.h>
#include <tileproof/qualifiers.h>

typedef enum { ACL_DEVICE, ACL_HOST } aclrtRunMode;

typedef enum {
  ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEM_MALLOC_HUGE_ONLY, ACL_MEM_MALLOC_NORMAL_ONLY,
  ACL_MEM_MALLOC_HUGE_FIRST_P2P, ACL_MEM_MALLOC_HUGE_ONLY_P2P, ACL_MEM_MALLOC_NORMAL_ONLY_P2P,
  ACL_MEM_TYPE_LOW_BAND_WIDTH = 0x100, ACL_MEM_TYPE_HIGH_BAND_WIDTH = 0x1000,
} aclrtMemMallocPolicy;

typedef enum {
  ACL_MEMCPY_HOST_TO_HOST, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST, ACL_MEMCPY_DEVICE_TO_DEVICE,
  ACL_MEMCPY_DEFAULT,
} aclrtMemcpyKind;

typedef enum { ACL_DEVICE_INFO_AI_CORE_NUM, ACL_DEVICE_INFO_VECTOR_CORE_NUM, ACL_DEVICE_INFO_L2_SIZE } aclDeviceInfo;

typedef enum {
  ACL_DEV_ATTR_AICORE_CORE_NUM = 101, ACL_DEV_ATTR_CUBE_CORE_NUM, ACL_DEV_ATTR_VECTOR_CORE_NUM = 201,
} aclrtDevAttr;

#define ACL_EVENT_SYNC 1u
#define ACL_EVENT_CAPTURE_STREAM_PROGRESS 2u
#define ACL_EVENT_TIME_LINE 8u
#define ACL_STREAM_FAST_LAUNCH 1u
#define ACL_STREAM_FAST_SYNC 2u

// The operator's build makes a header `aclrtlaunch_NAME.h` for each kernel. Ours have only the second macro.
#define ACLRT_LAUNCH_KERNEL(kernel) aclrtlaunch_##kernel
#define TILEPROOF_LAUNCHER(kernel)                                                              \
  extern "C" void tileproof_call_##kernel(const ::tileproof::Argument *all, size_t count);     \
  template <class... Values>                                                                    \
  uint32_t aclrtlaunch_##kernel(uint32_t blocks, aclrtStream stream, const Values &...values) { \
    ::tileproof::ascend::launch_by_entry(tileproof_call_##kernel, blocks, stream, values...);   \
    return ACL_SUCCESS;                                                                         \
  }

namespace tileproof::ascend {

// While it lives, copies and fills are work of a stream.
struct InStream {
  explicit InStream(aclrtStream stream) { call<bool>("enter queue", stream); }
  ~InStream() { call<bool>("leave queue"); }
};

inline aclError check_device(int32_t device) { return device ? ACL_ERROR_RT_INVALID_DEVICEID : ACL_SUCCESS; }

// There is one device, and so one context.
inline char context;

}  // namespace tileproof::ascend

inline aclError aclInit(const char *) { return ACL_SUCCESS; }
inline aclError aclFinalize() { return ACL_SUCCESS; }
// A launch that the device would refuse is a finding, so no error is ever left behind.
inline const char *aclGetRecentErrMsg() { return nullptr; }

inline aclError aclrtSynchronizeDevice() { return tileproof::call<bool>("wait for device"), ACL_SUCCESS; }
inline aclError aclrtSetDevice(int32_t device) { return tileproof::ascend::check_device(device); }
inline aclError aclrtResetDevice(int32_t device) { return aclrtSynchronizeDevice(), aclrtSetDevice(device); }
inline aclError aclrtGetDevice(int32_t *device) { return *device = 0, ACL_SUCCESS; }
inline aclError aclrtGetDeviceCount(uint32_t *count) { return *count = 1, ACL_SUCCESS; }
inline aclError aclrtGetRunMode(aclrtRunMode *mode) { return *mode = ACL_HOST, ACL_SUCCESS; }

inline const char *aclrtGetSocName() {
  static const char *const names[] = {"Ascend910B1", "Ascend910B2", "Ascend910B3", "Ascend910B4"};
  return names[tileproof::fact("part") - 1];
}

inline aclError aclGetDeviceCapability(uint32_t device, aclDeviceInfo info, int64_t *value) {
  const int cores_each = info == ACL_DEVICE_INFO_VECTOR_CORE_NUM ? 2 : 1;
  *value = info == ACL_DEVICE_INFO_L2_SIZE ? tileproof::fact("L2") : tileproof::fact("clusters") * cores_each;
  return aclrtSetDevice(device);
}
inline aclError aclrtGetDeviceInfo(uint32_t device, aclrtDevAttr attribute, int64_t *value) {
  *value = tileproof::fact("clusters") * (attribute == ACL_DEV_ATTR_VECTOR_CORE_NUM ? 2 : 1);
  return aclrtSetDevice(device);
}

inline aclError aclrtGetCurrentContext(aclrtContext *context) {
  *context = &tileproof::ascend::context;
  return ACL_SUCCESS;
}
inline aclError aclrtCreateContext(aclrtContext *context, int32_t device) {
  aclrtGetCurrentContext(context);
  return aclrtSetDevice(device);
}
inline aclError aclrtSetCurrentContext(aclrtContext) { return ACL_SUCCESS; }
inline aclError aclrtDestroyContext(aclrtContext) { return ACL_SUCCESS; }

inline aclError aclrtMallocAlign32(void **pointer, size_t bytes, aclrtMemMallocPolicy) {
  if (bytes == 0) return ACL_ERROR_INVALID_PARAM;
  *pointer = tileproof::call<void *>("allocate", bytes);
  return *pointer ? ACL_SUCCESS : ACL_ERROR_RT_MEMORY_ALLOCATION;
}
// A buffer has the size that was asked for. The vendor's runtime adds padding, but a framework's allocator need not.
inline aclError aclrtMalloc(void **pointer, size_t bytes, aclrtMemMallocPolicy policy) {
  return aclrtMallocAlign32(pointer, bytes, policy);
}
inline aclError aclrtFree(void *pointer) {
  if (!pointer) return ACL_ERROR_INVALID_PARAM;
  tileproof::call<bool>("free", pointer);
  return ACL_SUCCESS;
}
inline aclError aclrtMallocHost(void **pointer, size_t bytes) {
  if (bytes == 0) return ACL_ERROR_INVALID_PARAM;
  return posix_memalign(pointer, 64, bytes) ? ACL_ERROR_BAD_ALLOC : ACL_SUCCESS;
}
inline aclError aclrtFreeHost(void *pointer) { return free(pointer), ACL_SUCCESS; }

// The addresses say which way it goes, whatever the kind does.
inline aclError aclrtMemcpy(void *to, size_t room, const void *from, size_t bytes, aclrtMemcpyKind) {
  if (bytes == 0) return ACL_SUCCESS;
  if (bytes > room || !to || !from) return ACL_ERROR_INVALID_PARAM;
  const bool is_to_device = tileproof::ascend::is_in_arena(to);
  const bool is_from_device = tileproof::ascend::is_in_arena(from);
  if (is_to_device && is_from_device) {
    tileproof::call<bool>("copy", to, from, bytes);
  } else if (is_to_device) {
    tileproof::copy_to_device(to, from, bytes);
  } else if (is_from_device) {
    tileproof::copy_from_device(to, from, bytes);
  } else {
    memmove(to, from, bytes);
  }
  return ACL_SUCCESS;
}
inline aclError aclrtMemcpy2d(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t rows,
                              aclrtMemcpyKind kind) {
  if (width > to_pitch || width > from_pitch) return ACL_ERROR_INVALID_PARAM;
  for (size_t row = 0; row < rows; ++row) {
    const char *source = static_cast<const char *>(from) + row * from_pitch;
    if (const aclError error = aclrtMemcpy(static_cast<char *>(to) + row * to_pitch, width, source, width, kind)) {
      return error;
    }
  }
  return ACL_SUCCESS;
}
inline aclError aclrtMemset(void *to, size_t room, int32_t byte, size_t bytes) {
  if (bytes > room || !to) return ACL_ERROR_INVALID_PARAM;
  if (!tileproof::ascend::is_in_arena(to)) {
    memset(to, byte, bytes);
  } else if (bytes) {
    tileproof::call<bool>("fill", to, byte, bytes);
  }
  return ACL_SUCCESS;
}

inline aclError aclrtMemcpyAsync(void *to, size_t room, const void *from, size_t bytes, aclrtMemcpyKind kind,
                                 aclrtStream stream) {
  const tileproof::ascend::InStream in(stream);
  return aclrtMemcpy(to, room, from, bytes, kind);
}
inline aclError aclrtMemcpy2dAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                                   size_t rows, aclrtMemcpyKind kind, aclrtStream stream) {
  const tileproof::ascend::InStream in(stream);
  return aclrtMemcpy2d(to, to_pitch, from, from_pitch, width, rows, kind);
}
inline aclError aclrtMemsetAsync(void *to, size_t room, int32_t byte, size_t bytes, aclrtStream stream) {
  const tileproof::ascend::InStream in(stream);
  return aclrtMemset(to, room, byte, bytes);
}

// A stream is only an address that no other has.
inline aclError aclrtCreateStream(aclrtStream *stream) { return *stream = new char, ACL_SUCCESS; }
inline aclError aclrtCreateStreamWithConfig(aclrtStream *stream, uint32_t, uint32_t) {
  return aclrtCreateStream(stream);
}
inline aclError aclrtSynchronizeStream(aclrtStream stream) {
  tileproof::call<bool>("wait for queue", stream);
  return ACL_SUCCESS;
}
inline aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t) {
  return aclrtSynchronizeStream(stream);
}
inline aclError aclrtDestroyStream(aclrtStream stream) {
  aclrtSynchronizeStream(stream);
  delete static_cast<char *>(stream);
  return ACL_SUCCESS;
}

// An event is the stream that it was last recorded in.
inline aclError aclrtCreateEvent(aclrtEvent *event) { return *event = new aclrtStream{}, ACL_SUCCESS; }
inline aclError aclrtCreateEventWithFlag(aclrtEvent *event, uint32_t) { return aclrtCreateEvent(event); }
inline aclError aclrtCreateEventExWithFlag(aclrtEvent *event, uint32_t) { return aclrtCreateEvent(event); }
inline aclError aclrtDestroyEvent(aclrtEvent event) { return delete static_cast<aclrtStream *>(event), ACL_SUCCESS; }
inline aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  *static_cast<aclrtStream *>(event) = stream;
  return ACL_SUCCESS;
}
inline aclError aclrtResetEvent(aclrtEvent, aclrtStream) { return ACL_SUCCESS; }
inline aclError aclrtSynchronizeEvent(aclrtEvent event) {
  return aclrtSynchronizeStream(*static_cast<aclrtStream *>(event));
}
inline aclError aclrtStreamWaitEvent(aclrtStream, aclrtEvent event) { return aclrtSynchronizeEvent(event); }
// The model has no clock.
inline aclError aclrtEventElapsedTime(float *time, aclrtEvent, aclrtEvent) {
  *time = __builtin_nanf("");
  return ACL_SUCCESS;
}
