// The library's inner functions on pointers, which some kernels call although they are not public.
#pragma once

#include <tileproof/vector/intrinsics.h>

namespace AscendC {

template <class T>
void BlockReduceSumIntrinsicsImpl(T *to, T *from, int32_t repeats, int32_t to_stride, int32_t block_stride,
                                  int32_t repeat_stride) {
  vcgadd(to, from, repeats, to_stride, block_stride, repeat_stride);
}

template <class T>
void BlockReduceMaxIntrinsicsImpl(T *to, T *from, int32_t repeats, int32_t to_stride, int32_t block_stride,
                                  int32_t repeat_stride) {
  vcgmax(to, from, repeats, to_stride, block_stride, repeat_stride);
}

template <class T>
void DuplicateIntrinsicsImpl(T *to, tileproof::ascend::Scalar<T> value, uint8_t repeats, uint16_t block_stride,
                             uint8_t repeat_stride) {
  vector_dup(to, value, repeats, block_stride, 1, repeat_stride, 0);
}

template <class T>
void DuplicateImpl(T *to, tileproof::ascend::Scalar<T> value, int32_t count) {
  using namespace tileproof::ascend;
  duplicate("DuplicateImpl", raw(to), value, counted(count), 1);
}

template <class T, class U>
void CastImpl(T *to, U *from, RoundMode mode, uint32_t count) {
  using namespace tileproof::ascend;
  cast<T, U>("CastImpl", raw(to), raw(from), mode, counted(count), 1);
}

template <class T>
void TransDataTo5HDImpl(T *const to[16], T *const from[16], const TransDataTo5HDParams &by) {
  uint64_t addresses[2][16];
  __builtin_memcpy(addresses[0], to, sizeof addresses[0]);
  __builtin_memcpy(addresses[1], from, sizeof addresses[1]);
  TransDataTo5HD<T>(addresses[0], addresses[1], by);
}

}  // namespace AscendC
