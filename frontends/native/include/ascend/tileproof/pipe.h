// TPipe and the other things that give memory to queues and buffers.
#pragma once

#include <tileproof/queues.h>

namespace tileproof::ascend {

template <TPosition position>
void note_use() {
  if constexpr (AscendC::GetPhyType(position) == Hardware::UB) {
    tileproof_uses_vector_core();
  } else {
    tileproof_uses_cube_core();
  }
}

// A stretch of each memory, which is given out from its start.
class Pool {
 public:
  // Returns its address.
  uint32_t take(Hardware memory, uint32_t bytes) {
    uint32_t &top = tops[static_cast<int>(memory)];
    const uint32_t address = top;
    top += align_up(bytes, block_bytes);
    if (top > end) misuse("a pool of ", end - start, " bytes is asked for ", top - start);
    return address;
  }

  uint32_t top_of(Hardware memory) const { return tops[static_cast<int>(memory)]; }

  void give(Queue &queue, TPosition position, int count, uint32_t bytes) {
    const char *name = state().buffer_name ? state().buffer_name : "a buffer";
    state().buffer_name = nullptr;
    if (slot_count + count > most_slots) misuse("`", name, "` would make over ", most_slots, " buffers");
    const Hardware memory = AscendC::GetPhyType(position);
    const uint32_t rounded = align_up(bytes, block_bytes);
    queue_slots(queue, count, name, [&] { return new_buffer(memory, take(memory, bytes), rounded, name); }, rounded);
  }

  // Waits until every buffer that has been freed is no longer in use.
  void drain() {
    for (Slot *slot = slots; slot < slots + slot_count; ++slot) {
      if (slot->is_free) events().wait({slot->free_pipes[0], slot->free_pipes[1]}, slot->free_id);
    }
  }

  void start_at(uint32_t first, uint32_t past_last) {
    start = first;
    end = past_last;
    slot_count = 0;
    for (uint32_t &top : tops) top = first;
  }

  // Returns a pointer to it. Numbers are used again, long after their buffers.
  static uint64_t new_buffer(Hardware memory, uint32_t address, uint32_t bytes, const char *name) {
    constexpr uint64_t lowest = static_cast<uint64_t>(Hardware::MAX);
    const uint64_t number = lowest + state().buffers++ % ((of_tensor >> 32) - lowest - 1);
    // Shipped kernels set aside 7 KB of the fixpipe's buffer, so only a use past its end is a fault.
    constexpr uint32_t fixpipe_bytes = 2048;
    const bool is_cut = memory == Hardware::FIXBUF && address < fixpipe_bytes && bytes > fixpipe_bytes - address;
    if (is_cut) bytes = fixpipe_bytes - address;
    call("init buffer", number, memory, address, bytes, text(name));
    return chip_address(number, address);
  }

  uint32_t start = 0;
  uint32_t end = UINT32_MAX;

 private:
  template <class Make>
  void queue_slots(Queue &queue, int count, const char *name, Make make, uint32_t bytes) {
    Slot *first = slots + slot_count;
    for (int at = 0; at < count; ++at) slots[slot_count++] = {make(), bytes, true, -1, {}, no_event, no_event};
    queue.attach(first, count, name);
  }

  uint32_t tops[static_cast<int>(Hardware::MAX)] = {};
  Slot slots[most_slots];
  int slot_count = 0;
};

// What a TPipe and a TBufPool have in common.
class Giver {
 public:
  template <class AnyQueue>
  bool InitBuffer(AnyQueue &queue, uint8_t count, uint32_t bytes) {
    note_use<AnyQueue::own_position>();
    return pool.give(queue, AnyQueue::own_position, count, bytes), true;
  }

  template <TPosition position>
  bool InitBuffer(AscendC::TBuf<position> &buffer, uint32_t bytes) {
    return InitBuffer(buffer, 1, bytes);
  }

  template <class Inner>
  bool InitBufPool(Inner &inner, uint32_t bytes) {
    const uint32_t start = pool.take(AscendC::GetPhyType(Inner::poolPos), bytes);
    return inner.pool.start_at(start, start + align_up(bytes, block_bytes)), true;
  }

  template <class Inner, class Other>
  bool InitBufPool(Inner &inner, uint32_t, Other &shared) {
    return inner.pool.start_at(shared.pool.start, shared.pool.end), true;
  }

  Pool pool;
};

inline void reset_registers() {
  state().mask = {};
  state().atomic = {};
}

}  // namespace tileproof::ascend

namespace AscendC {

template <TPosition position, uint32_t = 4>
class TBufPool : public tileproof::ascend::Giver {
 public:
  static constexpr TPosition poolPos = position;

  ~TBufPool() {
    if (tileproof::ascend::state().pipe) pool.drain();
  }

  void Reset() {
    pool.drain();
    pool.start_at(pool.start, pool.end);
  }
};

class TPipe : public tileproof::ascend::Giver {
 public:
  TPipe() { Init(); }

  ~TPipe() {
    if (!is_destroyed) Destroy();
    if (tileproof::ascend::state().pipe == this) tileproof::ascend::state().pipe = nullptr;
  }

  // On a cube core, it keeps three events set for the library's products.
  void Init() {
    tileproof::ascend::state().pipe = this;
    start_afresh();
    const bool was_alive = !is_destroyed;
    is_destroyed = false;
    for (int8_t &id : of_products) id = was_alive ? ids.take(to_loads) : ids.set(to_loads);
  }

  void Reset() {
    pool.drain();
    start_afresh();
    for (int8_t &id : of_products) id = ids.take(to_loads);
  }

  void DestroyWithoutPipeAll() {
    tileproof::ascend::state().pipe = this;
    pool.drain();
    for (int8_t &id : of_products) ids.wait(to_loads, id);
    is_destroyed = true;
  }

  void Destroy() {
    DestroyWithoutPipeAll();
    PipeBarrier<PIPE_ALL>();
  }

  template <HardEvent event>
  TEventID AllocEventID() {
    return ids.take(tileproof::ascend::pipes_of(event));
  }

  template <HardEvent event>
  void ReleaseEventID(TEventID id) {
    ids.release(tileproof::ascend::pipes_of(event), id);
  }

  TEventID FetchEventID(HardEvent event) { return ids.first_free(tileproof::ascend::pipes_of(event)); }

  template <HardEvent event>
  TEventID FetchEventID() {
    return FetchEventID(event);
  }

  template <TPosition position, class T>
  LocalTensor<T> GetAbsAddr(int32_t offset, int32_t count) const {
    return LocalTensor<T>(position, offset * sizeof(T), count);
  }

  tileproof::ascend::EventIds ids;

 private:
  static constexpr tileproof::ascend::Pipes to_loads = {PIPE_M, PIPE_MTE1};

  void start_afresh() {
    tileproof::ascend::reset_registers();
    tileproof::call("forget buffers");
    pool.start_at(0, UINT32_MAX);
    ids = {};
  }

  int8_t of_products[3];
  bool is_destroyed = true;
};

// Gives out a memory from its start, with no TPipe.
template <Hardware memory = Hardware::UB>
class LocalMemAllocator {
 public:
  uint32_t GetCurAddr() const { return top; }

  template <TPosition position, class T>
  LocalTensor<T> Alloc(uint32_t count) {
    using namespace tileproof::ascend;
    note_use<position>();
    const uint32_t bytes = align_up(bytes_of<PrimT<T>>(count), block_bytes);
    LocalTensor<T> tensor(position, 0, count);
    tensor.address_.bufferAddr = Pool::new_buffer(memory, top, bytes, "a tensor from Alloc");
    top += bytes;
    return tensor;
  }

  template <TPosition position, class T, uint32_t count>
  LocalTensor<T> Alloc() {
    return Alloc<position, T>(count);
  }

  template <class T>
  LocalTensor<T> Alloc(uint32_t count) {
    constexpr TPosition positions[] = {TPosition::GM, TPosition::VECCALC, TPosition::A1, TPosition::A2,
                                       TPosition::B2, TPosition::CO1,     TPosition::C2, TPosition::C2PIPE2GM};
    return Alloc<positions[static_cast<int>(memory)], T>(count);
  }

  template <class T, uint32_t count>
  LocalTensor<T> Alloc() {
    return Alloc<T>(count);
  }

 private:
  uint32_t top = 0;
};

}  // namespace AscendC

inline AscendC::TPipe *GetTPipePtr() { return tileproof::ascend::state().pipe; }

inline tileproof::ascend::EventIds &tileproof::ascend::events() {
  if (!state().pipe) misuse("a queue is used while there is no TPipe");
  return state().pipe->ids;
}
