// What host code asks of the model: calls of the vendor's runtime, copies and launches.
#pragma once

#include <atomic>
#include <mutex>

#include "cores.h"

extern "C" void *__libc_stack_end;

namespace tileproof::host {

// Only one thread talks to the model at a time.
inline std::recursive_mutex talking;
// They show that the host is getting somewhere.
inline std::atomic<uint64_t> stores_off_stack;
// A hash of what those stores overwrote, and where, since it was last cleared.
inline thread_local uint64_t overwritten;

constexpr uintptr_t largest_stack = uintptr_t{1} << 32;

inline bool is_main_thread() { return gettid() == getpid(); }

inline void will_store(uintptr_t address, size_t bytes) {
  const uintptr_t stack_end = reinterpret_cast<uintptr_t>(__libc_stack_end);
  if (stack_end - address < largest_stack) return;
  uint64_t old = 0;
  memcpy(&old, reinterpret_cast<const void *>(address), bytes < sizeof old ? bytes : sizeof old);
  overwritten = (overwritten ^ overwritten >> 29 ^ address ^ old * 0xff51afd7ed558ccd) * 0x9e3779b97f4a7c15;
  stores_off_stack.store(stores_off_stack.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

[[noreturn]] inline void stop(wire::Trouble trouble, const Chain &chain, uint64_t signal = 0, uint64_t address = 0,
                              const char *text = "") {
  Core::report(trouble, chain, signal, address, text);
  wire::flush();
  wire::give_up();
}

// Notices a host that launches the same kernels from the same state for ever.
class LaunchCycle {
 public:
  void note_launch(const Chain &chain, Frame frame) {
    if (!is_main_thread()) return;
    const auto *stack = reinterpret_cast<const char *>(frame);
    const Recurrence::Look look = recurrence.look(chain.number(), stack, static_cast<const char *>(__libc_stack_end));
    if (look == Recurrence::Look::differs) return;
    const bool repeats = look == Recurrence::Look::recurs && overwritten == last_overwritten;
    laps = repeats ? laps + 1 : 0;
    last_overwritten = overwritten;
    overwritten = 0;
    if (laps == enough_laps) stop(wire::Trouble::endless, Chain::unwound());
  }

  // What the host reads from the device may end its loop.
  void note_answer() { laps = 0; }

 private:
  // The C library's state is not watched, so one lap is not enough.
  static constexpr int enough_laps = 16;

  Recurrence recurrence;
  uint64_t last_overwritten = 0;
  int laps = 0;
};

inline LaunchCycle &launch_cycle = *new LaunchCycle;

// A kernel that has been called, and not yet launched.
struct Held {
  static constexpr size_t most_named = 256;

  HeldKernel kernel;
  void (*destroy)(void *);
  const char *name;
  Chain chain;
  Named pointers[most_named];
  size_t count;
};

inline thread_local Held held;

inline void take_reply(void *to) { wire::take_raw(to, wire::take_header().bytes); }

inline uint64_t call(const char *name, const Argument *arguments, size_t count) {
  const std::lock_guard lock(talking);
  const uint64_t chain = Chain::unwound().number();
  const uint64_t text = number_of_text(name);
  wire::put(wire::Message::call, chain, text, true, count);
  wire::put_raw(arguments, count * sizeof *arguments);
  uint64_t result = 0;
  take_reply(&result);
  return result;
}

inline void store(const volatile void *to, const volatile void *from, size_t bytes) {
  const std::lock_guard lock(talking);
  // A bad pointer then crashes before the message has begun.
  for (size_t at = 0; at < bytes; at += 4096) static_cast<const volatile char *>(from)[at];
  static_cast<const volatile char *>(from)[bytes - 1];
  wire::put(wire::Message::store, Chain::unwound().number(), to);
  wire::put_bytes(const_cast<const void *>(from), bytes);
  take_reply(nullptr);
}

inline void load(void *to, const void *from, size_t bytes) {
  const std::lock_guard lock(talking);
  launch_cycle.note_answer();
  wire::put(wire::Message::load, Chain::unwound().number(), from, bytes, true);
  take_reply(to);
}

// `shape` has the grid's three extents, the task type and the queue.
inline void launch(Frame frame, const uint64_t (&shape)[5]) {
  const std::lock_guard lock(talking);
  // A kernel that was compiled for another architecture may have no body.
  if (!held.name) return;
  launch_cycle.note_launch(held.chain, frame);
  uint64_t names[Held::most_named];
  for (size_t at = 0; at < held.count; ++at) names[at] = number_of_text(held.pointers[at].name);
  const uint64_t chain = held.chain.number();
  wire::put(wire::Message::launch, chain, number_of_text(held.name));
  wire::put_raw(shape, sizeof shape);
  wire::put(held.count);
  for (size_t at = 0; at < held.count; ++at) wire::put(names[at], held.pointers[at].pointer);
  serve_launch(held.kernel);
  held.destroy(held.kernel.body);
  held.name = nullptr;
}

}  // namespace tileproof::host
