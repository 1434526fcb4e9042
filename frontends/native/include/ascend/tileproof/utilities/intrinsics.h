// The compiler's own functions for syncs, copies and a core's place.
#pragma once

#include <tileproof/copies.h>
#include <tileproof/lanes.h>
#include <tileproof/system.h>

inline int64_t get_block_idx() { return tileproof::ascend::self().block; }
inline int64_t get_block_num() { return AscendC::GetBlockNum(); }
inline int64_t get_subblockid() { return AscendC::GetSubBlockIdx(); }
inline int64_t get_subblockdim() { return AscendC::GetSubBlockNum(); }

// The address in UB, as a pointer that scalar code can follow.
inline uint64_t get_imm(uint32_t address) {
  return tileproof::ascend::chip_address(static_cast<uint64_t>(AscendC::Hardware::UB), address);
}

inline void set_flag(pipe_t from, pipe_t to, int64_t id) { tileproof::ascend::set_event({from, to}, id); }
inline void wait_flag(pipe_t from, pipe_t to, int64_t id) { tileproof::ascend::wait_for_event({from, to}, id); }
inline void pipe_barrier(pipe_t pipe) { tileproof::ascend::barrier(pipe); }

// The mode is in bits 4 and 5, and the id in bits 8 to 11.
inline void ffts_cross_core_sync(pipe_t pipe, uint64_t message) {
  tileproof::ascend::set_cross_core(pipe, message >> 4 & 3, message >> 8);
}
inline void wait_flag_dev(int64_t id) { tileproof::ascend::wait_for_cross_core(id); }
inline void set_ffts_base_addr(uint64_t) {}

enum { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT };
enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB, DSB_SEQ };

inline void dcci(const volatile void *line, uint64_t is_entire, uint64_t = CACHELINE_OUT) {
  tileproof::call("clean cache", is_entire, line);
}
inline void dsb(mem_dsb_t) { AscendC::DataSyncBarrier<AscendC::MemDsbT::ALL>(); }
inline void set_atomic_none() { AscendC::SetAtomicNone(); }

namespace tileproof::ascend {

// A pointer into UB may be the device's own address.
template <class T>
View view_in_ub(const void *pointer) {
  const auto address = reinterpret_cast<uint64_t>(pointer);
  return {element_code<T>(), address < on_chip ? get_imm(address) : address};
}

constexpr Bursts in_blocks(int64_t count, int64_t length, int64_t source_gap, int64_t target_gap) {
  return {count, length * block_bytes, source_gap * block_bytes, target_gap * block_bytes};
}

}  // namespace tileproof::ascend

inline void copy_gm_to_ubuf(void *to, const void *from, uint8_t, uint16_t count, uint16_t length, uint16_t source_gap,
                            uint16_t target_gap) {
  using namespace tileproof::ascend;
  copy_bursts("copy_gm_to_ubuf", Hardware::UB, view_in_ub<uint8_t>(to), Hardware::GM,
              view_of(static_cast<const uint8_t *>(from)), in_blocks(count, length, source_gap, target_gap));
}

inline void copy_ubuf_to_gm(void *to, const void *from, uint8_t, uint16_t count, uint16_t length, uint16_t source_gap,
                            uint16_t target_gap) {
  using namespace tileproof::ascend;
  copy_bursts("copy_ubuf_to_gm", Hardware::GM, view_of(static_cast<uint8_t *>(to)), Hardware::UB,
              view_in_ub<uint8_t>(from), in_blocks(count, length, source_gap, target_gap));
}

inline void copy_ubuf_to_ubuf(void *to, const void *from, uint8_t, uint16_t count, uint16_t length, uint16_t source_gap,
                              uint16_t target_gap) {
  using namespace tileproof::ascend;
  copy_bursts("copy_ubuf_to_ubuf", Hardware::UB, view_in_ub<uint8_t>(to), Hardware::UB, view_in_ub<uint8_t>(from),
              in_blocks(count, length, source_gap, target_gap));
}

// They are those of DataCopyPad, for elements of so many bits.
#define TILEPROOF_UNALIGNED_COPIES(bits)                                                                             \
  inline void copy_gm_to_ubuf_align_b##bits(void *to, const void *from, uint8_t, uint16_t count, uint32_t bytes,     \
                                            uint8_t left, uint8_t right, uint32_t source_gap, uint32_t target_gap) { \
    using namespace tileproof::ascend;                                                                               \
    load_padded(view_in_ub<uint##bits##_t>(to), view_of(static_cast<const uint##bits##_t *>(from)),                  \
                {count, bytes, source_gap, target_gap}, left, right, state().has_pad_value);                         \
  }                                                                                                                  \
  inline void copy_ubuf_to_gm_align_b##bits(void *to, const void *from, uint8_t, uint16_t count, uint32_t bytes,     \
                                            uint8_t, uint8_t, uint32_t source_gap, uint32_t target_gap) {            \
    using namespace tileproof::ascend;                                                                               \
    const int64_t gap = align_up(bytes, block_bytes) - bytes + source_gap * block_bytes;                             \
    copy_bursts("copy_ubuf_to_gm_align", Hardware::GM, view_of(static_cast<uint8_t *>(to)), Hardware::UB,            \
                view_in_ub<uint8_t>(from), {count, bytes, gap, target_gap});                                         \
  }
TILEPROOF_UNALIGNED_COPIES(8)
TILEPROOF_UNALIGNED_COPIES(16)
TILEPROOF_UNALIGNED_COPIES(32)
#undef TILEPROOF_UNALIGNED_COPIES

namespace AscendC {

inline void SetSyncBaseAddr(uint64_t) {}
constexpr uint16_t GetffstMsg(uint16_t mode, uint16_t id) { return 1 | (mode & 3) << 4 | (id & 0xf) << 8; }

constexpr uint16_t SYNC_AIC_FLAG = tileproof::ascend::cubes_meet;
constexpr uint16_t SYNC_AIV_FLAG = tileproof::ascend::vectors_arrive;
constexpr uint16_t SYNC_AIC_AIV_FLAG = tileproof::ascend::vectors_leave;
constexpr uint16_t SYNC_AIV_ONLY_ALL = tileproof::ascend::vectors_meet;

// A flag between the cube core and the vector cores of one block.
template <pipe_t pipe>
void NotifyEvent(uint16_t id) {
  tileproof::ascend::set_cross_core(pipe, 2, id);
}
inline void WaitEvent(uint16_t id) { tileproof::ascend::wait_for_cross_core(id); }

// It keeps the compiler from moving code, and orders no pipe.
template <int = 0>
void Barrier() {}

template <class T>
void DataCopyGM2UBImpl(T *to, const T *from, const DataCopyParams &how) {
  copy_gm_to_ubuf(to, from, 0, how.blockCount, how.blockLen, how.srcStride, how.dstStride);
}

template <class T>
void DataCopyUB2GMImpl(T *to, const T *from, const DataCopyParams &how) {
  copy_ubuf_to_gm(to, from, 0, how.blockCount, how.blockLen, how.srcStride, how.dstStride);
}

template <class T, class Copy, class Padding>
void DataCopyPadGm2UBImpl(T *to, const T *from, const Copy &how, const Padding &padding) {
  using namespace tileproof::ascend;
  load_padded(view_in_ub<T>(to), view_of(from), how, padding);
}

template <class T, class Copy>
void DataCopyPadUB2GMImpl(T *to, const T *from, const Copy &how) {
  copy_ubuf_to_gm_align_b8(to, from, 0, how.blockCount, how.blockLen, 0, 0, how.srcStride, how.dstStride);
}

struct AscendCUtils {
  // With 1, which is the default, a float that overflows is infinite.
  static void SetOverflow(uint64_t mode) {
    if (mode != 1) tileproof::ascend::unmodelled("Floats that saturate");
  }

  static constexpr int32_t GetBitSize(int32_t bytes) { return 8 * bytes; }
  static constexpr int32_t GetC0Count(int32_t bytes) { return 32 / bytes; }
  static int64_t GetRsvdCnt() { return tileproof::ascend::state().vector.kept; }
  static void ResetMask() { AscendC::ResetMask(); }

  template <class = void>
  static void SetMaskCount() {
    AscendC::SetMaskCount();
  }

  template <class = void>
  static void SetMaskNorm() {
    AscendC::SetMaskNorm();
  }

  template <class T, bool sets = true>
  static void SetMask(uint64_t high, uint64_t low) {
    if (sets) SetVectorMask<T>(high, low);
  }

  template <class T, bool sets = true>
  static void SetMask(int32_t count) {
    if (sets) tileproof::ascend::GivenMask(count).set();
  }
};

}  // namespace AscendC
