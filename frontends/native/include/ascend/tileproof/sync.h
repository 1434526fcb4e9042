// Events, barriers, the flags between cores, and the scalar unit's cache.
#pragma once

#include <tileproof/tensor.h>

#define TILEPROOF_EVENTS(each)                                                                                      \
  each(MTE2, MTE1) each(MTE1, MTE2) each(MTE1, M) each(M, MTE1) each(MTE2, V) each(V, MTE2) each(MTE3, V)           \
  each(V, MTE3) each(M, V) each(V, M) each(V, V) each(MTE3, MTE1) each(MTE1, MTE3) each(MTE1, V) each(MTE2, M)      \
  each(M, MTE2) each(V, MTE1) each(M, FIX) each(FIX, M) each(MTE3, MTE2) each(MTE2, MTE3) each(S, V) each(V, S)     \
  each(S, MTE2) each(MTE2, S) each(S, MTE3) each(MTE3, S) each(MTE2, FIX) each(FIX, MTE2) each(FIX, S) each(M, S)   \
  each(FIX, MTE3) each(MTE1, FIX) each(FIX, MTE1) each(FIX, FIX)

namespace AscendC {

#define TILEPROOF_NAME(from, to) from##_##to,
enum class HardEvent : uint8_t { TILEPROOF_EVENTS(TILEPROOF_NAME) MAX };
#undef TILEPROOF_NAME

enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };
enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
using TEventID = int8_t;

}  // namespace AscendC

namespace tileproof::ascend {

struct Pipes {
  pipe_t from;
  pipe_t to;
};

constexpr Pipes pipes_of(AscendC::HardEvent event) {
#define TILEPROOF_PIPES(from, to) {PIPE_##from, PIPE_##to},
  constexpr Pipes all[] = {TILEPROOF_EVENTS(TILEPROOF_PIPES)};
#undef TILEPROOF_PIPES
  return all[static_cast<int>(event)];
}

inline void set_event(Pipes pipes, int64_t id) { call("set event", pipes.from, pipes.to, id); }
inline void wait_for_event(Pipes pipes, int64_t id) { call("wait for event", pipes.from, pipes.to, id); }
inline void barrier(pipe_t pipe) { call("pipe barrier", pipe); }

// The device keeps only the low four bits of an id.
inline void set_cross_core(pipe_t pipe, int mode, int64_t id) { call("set cross-core flag", pipe, mode, id & 0xf); }
inline void wait_for_cross_core(int64_t id) { call("wait for cross-core flag", id & 0xf); }

// The ids that `SyncAll` takes.
enum : int { cubes_meet = 11, vectors_arrive, vectors_leave, vectors_meet };

inline int64_t vector_core_index() { return self().block * self().vector_cores + self().sub_block; }

}  // namespace tileproof::ascend

namespace AscendC {

template <HardEvent event>
void SetFlag(int32_t id) {
  tileproof::ascend::set_event(tileproof::ascend::pipes_of(event), id);
}

template <HardEvent event>
void WaitFlag(int32_t id) {
  tileproof::ascend::wait_for_event(tileproof::ascend::pipes_of(event), id);
}

template <pipe_t from, pipe_t to>
struct TQueSync {
  void SetFlag(TEventID id) { tileproof::ascend::set_event({from, to}, id); }
  void WaitFlag(TEventID id) { tileproof::ascend::wait_for_event({from, to}, id); }
};

template <pipe_t pipe>
void PipeBarrier() {
  tileproof::ascend::barrier(pipe);
}

// It waits for the scalar unit's own accesses, which the model has in order.
template <MemDsbT>
void DataSyncBarrier() {
  tileproof::call("clean cache", false, nullptr);
}

template <uint8_t mode, pipe_t pipe>
void CrossCoreSetFlag(uint16_t id) {
  if constexpr (mode == 2) tileproof_uses_cube_core(), tileproof_uses_vector_core();
  tileproof::ascend::set_cross_core(pipe, mode, id);
}

// The 910B ignores the mode and the pipe of a wait.
template <uint8_t = 0, pipe_t = PIPE_S>
void CrossCoreWaitFlag(uint16_t id) {
  tileproof::ascend::wait_for_cross_core(id);
}

template <bool is_of_vector_cores = true>
void SyncAll() {
  using namespace tileproof::ascend;
  barrier(PIPE_ALL);
  if (is_of_vector_cores || !self().has_cube || self().vector_cores == 0) {
    set_cross_core(PIPE_MTE3, 0, vectors_meet);
    wait_for_cross_core(vectors_meet);
  } else if (is_cube()) {
    wait_for_cross_core(vectors_arrive);
    set_cross_core(PIPE_FIX, 0, cubes_meet);
    wait_for_cross_core(cubes_meet);
    set_cross_core(PIPE_MTE3, 2, vectors_leave);
  } else {
    set_cross_core(PIPE_MTE3, 2, vectors_arrive);
    wait_for_cross_core(vectors_leave);
  }
}

// The vendor's polls GM. Here it is a meeting of the first vector cores, and leaves GM as it is.
template <bool is_of_vector_cores = true>
void SyncAll(const GlobalTensor<int32_t> &, const LocalTensor<int32_t> &scratch, int32_t cores = 0) {
  using namespace tileproof::ascend;
  if (is_cube()) return;
  if (cores == 0) cores = self().blocks * (is_of_vector_cores ? 1 : self().vector_cores);
  barrier(PIPE_ALL);
  Routine("SyncAll", PIPE_MTE2).of_library().spoil(view_of(scratch).first(cores * block_bytes / sizeof(int32_t)));
  barrier(PIPE_ALL);
  if (cores == 1) return;
  tileproof::call("set signal", 0, cores, 0);
  tileproof::call("wait for signal", 0, cores, 0);
}

template <bool = true>
void IBSet(const GlobalTensor<int32_t> &, const LocalTensor<int32_t> &, int32_t core, int32_t id) {
  if (tileproof::ascend::is_cube()) return;
  PipeBarrier<PIPE_ALL>();
  tileproof::call("set signal", core, 1, id);
}

template <bool = true>
void IBWait(const GlobalTensor<int32_t> &, const LocalTensor<int32_t> &, int32_t core, int32_t id) {
  if (tileproof::ascend::is_cube()) return;
  PipeBarrier<PIPE_ALL>();
  tileproof::call("wait for signal", core, 1, id);
}

template <class T, CacheLine lines, DcciDst = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T> &tensor) {
  tileproof::call("clean cache", lines == CacheLine::ENTIRE_DATA_CACHE, tensor.pointer());
}

template <class T, CacheLine, DcciDst>
void DataCacheCleanAndInvalid(const LocalTensor<T> &) {}

}  // namespace AscendC

#undef TILEPROOF_EVENTS
