// Queues and buffers. Each hand-over in a queue is a real event.
#pragma once

#include <tileproof/event_ids.h>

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
