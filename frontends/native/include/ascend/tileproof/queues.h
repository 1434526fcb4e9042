// TPipe, and the queues and buffers that it gives memory to. Each hand-over in a queue is a real event.
#pragma once

#include <tileproof/sync.h>

namespace AscendC {

enum class TBufState : uint8_t { FREE, OCCUPIED, ENQUE, DEQUE };

struct TQueConfig {
  bool nd2nz = false;
  bool nz2nd = false;
  bool scmBlockGroup = false;
  uint32_t bufferLen = 0;
  uint32_t bufferNumber = 0;
  uint32_t consumerSize = 0;
  TPosition consumer[8] = {};
  bool enableStaticEvtId = false;
  bool enableLoopQueue = false;
};

}  // namespace AscendC

namespace tileproof::ascend {

using AscendC::Hardware;
using AscendC::TPosition;

constexpr int most_slots = 64;
constexpr int event_ids = 8;
constexpr int8_t no_event = -1;

// The ids of a core's events that are taken, for each two pipes.
class EventIds {
 public:
  int8_t first_free(Pipes pipes) {
    const int id = __builtin_ctz(~unsigned{of(pipes)});
    if (id < event_ids) return id;
    constexpr const char *names[PIPE_FIX + 1] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "", "", "", "", "FIX"};
    misuse("all ", event_ids, " ids of the event ", names[pipes.from], "_", names[pipes.to],
           " are taken; each buffer that is queued or has been freed holds one, so use fewer buffers at one position, "
           "or give ids back with `FreeAllEvent` or `ReleaseEventID`");
  }

  int8_t take(Pipes pipes) {
    const int8_t id = first_free(pipes);
    of(pipes) |= 1 << id;
    return id;
  }

  void release(Pipes pipes, int id) { of(pipes) &= ~(1 << (id & (event_ids - 1))); }

  // Sets an event with an id that is free, and returns that.
  int8_t set(Pipes pipes) {
    const int8_t id = take(pipes);
    set_event(pipes, id);
    return id;
  }

  // Waits for that, unless there is none.
  void wait(Pipes pipes, int8_t &id) {
    if (id == no_event) return;
    wait_for_event(pipes, id);
    release(pipes, id);
    id = no_event;
  }

 private:
  uint8_t &of(Pipes pipes) { return taken[pipes.from][pipes.to]; }

  uint8_t taken[PIPE_FIX + 1][PIPE_FIX + 1] = {};
};

inline EventIds &events();

// The pipe that fills a queue's buffers, and the one that takes them.
constexpr Pipes pipes_between(Hardware from, Hardware to) {
  const bool is_to_cube = to == Hardware::L0A || to == Hardware::L0B || to == Hardware::BIAS;
  switch (from) {
    case Hardware::GM: return {PIPE_MTE2, is_to_cube ? PIPE_M : to == Hardware::L1 ? PIPE_MTE1 : PIPE_V};
    case Hardware::L1: return {PIPE_MTE1, to == Hardware::FIXBUF ? PIPE_FIX : PIPE_M};
    case Hardware::L0C: return {PIPE_M, PIPE_FIX};
    default: break;
  }
  return to == Hardware::UB ? Pipes{PIPE_MTE2, PIPE_MTE3} : to == Hardware::L1 ? Pipes{PIPE_MTE3, PIPE_MTE1}
                                                                             : Pipes{PIPE_V, PIPE_MTE3};
}

// Where the contents of a `TQue` at some position come from, and where they go.
constexpr TPosition source_of(TPosition position) {
  switch (position) {
    case TPosition::A2: return TPosition::A1;
    case TPosition::B2: case TPosition::C2PIPE2GM: return TPosition::B1;
    case TPosition::C2: return TPosition::C1;
    case TPosition::CO1: case TPosition::VECOUT: case TPosition::VECCALC: return position;
    default: return TPosition::GM;
  }
}

constexpr TPosition target_of(TPosition position) {
  return position == TPosition::CO1 ? TPosition::CO2 : position == TPosition::VECOUT ? TPosition::GM : position;
}

template <TPosition position>
void note_use() {
  if constexpr (AscendC::GetPhyType(position) == Hardware::UB) {
    tileproof_uses_vector_core();
  } else {
    tileproof_uses_cube_core();
  }
}

// What every queue does, whatever its types.
class Queue {
 public:
  void attach(Slot *first, int count, const char *own_name) {
    slots = first;
    slot_count = count;
    name = own_name;
    cursor = queued = 0;
    for (Slot *slot = first; slot < first + count; ++slot) {
      slot->free_pipes[0] = ready.to;
      slot->free_pipes[1] = ready.from;
      // With no depth, each buffer keeps its ids.
      if (depth == 0 && is_handed_over) slot->ready_id = events().take(ready), slot->free_id = events().set(freed());
    }
  }

  bool VacantInQue() const { return queued < depth; }
  bool HasTensorInQue() const { return queued > 0; }
  int32_t GetTensorCountInQue() const { return queued; }

  bool HasIdleBuffer() const {
    for (int at = 0; at < slot_count; ++at) {
      if (slots[at].is_free) return true;
    }
    return false;
  }

  void FreeAllEvent() {
    for (int at = 0; at < slot_count; ++at) events().wait(freed(), slots[at].free_id);
  }

 protected:
  Queue(TPosition from, TPosition to, int depth, bool is_handed_over)
      : position(AscendC::GetPhyType(to) == Hardware::GM ? from : to),
        ready(pipes_between(AscendC::GetPhyType(from), AscendC::GetPhyType(to))),
        depth(depth),
        is_handed_over(is_handed_over) {}

  // Buffers are handed out in turn. The vendor's loop never ends if none is free.
  Slot *allocate() {
    require_buffers();
    if (!HasIdleBuffer()) misuse("all ", slot_count, " buffers of `", name, "` are in use; free one with `FreeTensor`");
    while (!slots[cursor].is_free) cursor = (cursor + 1) % slot_count;
    Slot *slot = slots + cursor;
    cursor = (cursor + 1) % slot_count;
    slot->is_free = false;
    const Pipes pipes = {slot->free_pipes[0], slot->free_pipes[1]};
    depth == 0 ? wait_for_event(pipes, slot->free_id) : events().wait(pipes, slot->free_id);
    return slot;
  }

  void enqueue(AscendC::TBufHandle handle, Pipes pipes) {
    Slot *slot = slot_of(handle, "EnQue");
    if (depth == 0) return set_event(pipes, slot->ready_id);
    if (queued == depth || queued == most_slots) {
      misuse("`", name, "` has a depth of ", depth, ", and is full; take a tensor with `DeQue`");
    }
    slot->ready_id = events().set(pipes);
    order[(head + queued++) % most_slots] = slot;
  }

  Slot *dequeue(Pipes pipes) {
    if (queued == 0) misuse("`", name, "` is empty; each `DeQue` needs an `EnQue` before it");
    Slot *slot = order[head];
    head = (head + 1) % most_slots;
    --queued;
    events().wait(pipes, slot->ready_id);
    return slot;
  }

  void release(AscendC::TBufHandle handle) {
    Slot *slot = slot_of(handle, "FreeTensor");
    if (slot->is_free) misuse("`FreeTensor` is given a tensor of `", name, "` that is free already");
    slot->is_free = true;
    slot->free_pipes[0] = ready.to;
    slot->free_pipes[1] = ready.from;
    depth == 0 ? set_event(freed(), slot->free_id) : void(slot->free_id = events().set(freed()));
  }

  template <class T>
  AscendC::LocalTensor<T> tensor_of(Slot *slot) const {
    AscendC::LocalTensor<T> tensor;
    tensor.SetAddr({slot->bytes, slot->address, reinterpret_cast<AscendC::TBufHandle>(slot), uint8_t(position)});
    return tensor;
  }

  Slot *slot_of(AscendC::TBufHandle handle, const char *function) const {
    if (!handle) misuse("`", function, "` is given a tensor that no queue has handed out");
    return reinterpret_cast<Slot *>(handle);
  }

  void require_buffers() const {
    if (slot_count == 0) misuse("a queue is used before `InitBuffer` has given it memory");
  }

  Pipes freed() const { return {ready.to, ready.from}; }

  TPosition position;
  Pipes ready;
  int depth;
  bool is_handed_over;
  const char *name = "a queue";
  Slot *slots = nullptr;
  int slot_count = 0;
  int cursor = 0;
  // A ring of those that have been enqueued.
  Slot *order[most_slots];
  int head = 0;
  int queued = 0;
};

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

}  // namespace tileproof::ascend

namespace AscendC {

template <TPosition from, TPosition to, int32_t queue_depth, auto config = 0>
class TQueBind : public tileproof::ascend::Queue {
 public:
  static constexpr TPosition srcPosition = from;
  static constexpr TPosition dstPosition = to;
  static constexpr TPosition own_position = GetPhyType(to) == Hardware::GM ? from : to;

  TQueBind() : Queue(from, to, queue_depth, true) {}

  template <class T>
  LocalTensor<T> AllocTensor() {
    return tensor_of<T>(allocate());
  }

  template <class T>
  void AllocTensor(LocalTensor<T> &tensor) {
    tensor = AllocTensor<T>();
  }

  template <class T>
  bool EnQue(const LocalTensor<T> &tensor) {
    return enqueue(tensor.GetBufferHandle(), ready), true;
  }

  template <TPosition source, TPosition target, class T>
  bool EnQue(const LocalTensor<T> &tensor) {
    return enqueue(tensor.GetBufferHandle(), chosen(source, target)), true;
  }

  template <class T>
  LocalTensor<T> DeQue() {
    return tensor_of<T>(dequeue(ready));
  }

  TBufHandle DeQue() { return reinterpret_cast<TBufHandle>(dequeue(ready)); }

  template <TPosition source, TPosition target, class T>
  LocalTensor<T> DeQue() {
    return tensor_of<T>(dequeue(chosen(source, target)));
  }

  template <class T>
  void DeQue(LocalTensor<T> &tensor) {
    if (queue_depth > 0) return void(tensor = DeQue<T>());
    tileproof::ascend::wait_for_event(ready, slot_of(tensor.GetBufferHandle(), "DeQue")->ready_id);
  }

  template <class T>
  void FreeTensor(const LocalTensor<T> &tensor) {
    release(tensor.GetBufferHandle());
  }

 private:
  static constexpr tileproof::ascend::Pipes chosen(TPosition source, TPosition target) {
    return tileproof::ascend::pipes_between(GetPhyType(source), GetPhyType(target));
  }
};

template <TPosition position, int32_t depth, auto config = 0>
class TQue
    : public TQueBind<tileproof::ascend::source_of(position), tileproof::ascend::target_of(position), depth, config> {};

template <TPosition position, int32_t depth = 1, auto config = 0>
using TSCM = TQueBind<position, TPosition::TSCM, depth, config>;

// It has no events, so the calls of a queue order nothing on it.
template <TPosition own = TPosition::LCM>
class TBuf : public tileproof::ascend::Queue {
 public:
  static constexpr TPosition own_position = own;

  TBuf() : Queue(own, own, 0, false) {}

  template <class T>
  LocalTensor<T> Get() {
    if (slot_count == 0) return LocalTensor<T>(own, 0, 0);
    return tensor_of<T>(slots);
  }

  template <class T>
  LocalTensor<T> Get(uint32_t count) {
    return GetWithOffset<T>(count, 0);
  }

  template <class T>
  LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offset) {
    LocalTensor<T> tensor = Get<uint8_t>()[offset].template ReinterpretCast<T>();
    tensor.SetSize(count);
    return tensor;
  }

  template <class T>
  LocalTensor<T> AllocTensor() {
    return Get<T>();
  }

  template <class T>
  LocalTensor<T> DeQue() {
    return Get<T>();
  }

  template <class T>
  void EnQue(const LocalTensor<T> &) {}

  template <class T>
  void FreeTensor(const LocalTensor<T> &) {}
};

}  // namespace AscendC

namespace tileproof::ascend {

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
