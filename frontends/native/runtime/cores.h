// Runs each core of a launch as a fibre, and tells the model what it does.
//
// A core runs ahead, even past barriers, until it needs a value. The model takes its requests in order.
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <tileproof/runtime.h>
#include <ucontext.h>

#include <unordered_map>

#include "block_locals.h"
#include "numbering.h"
#include "recurrence.h"
#include "windows.h"

namespace tileproof {

int identity[16];

// The body of a kernel, with the values of its parameters.
struct HeldKernel {
  void *body = nullptr;
  size_t bytes = 0;
  void (*run)(void *) = nullptr;
};

class Core {
 public:
  static constexpr size_t stack_bytes = 4 << 20;
  // It pauses after it has sent so much.
  static constexpr uint64_t longest_turn = 1 << 18;

  // It is stopped when it has come back to a state so often, though it has both acted and asked in between.
  static constexpr uint64_t most_retries = 20'000;

  static inline thread_local Core *running = nullptr;
  static inline ucontext_t scheduler;
  int own_identity[16] = {};
  void *own_word = nullptr;

  explicit Core(const HeldKernel &kernel) : kernel(kernel) {
    stack = spare_stack ? spare_stack : new_stack();
    spare_stack = nullptr;
    getcontext(&context);
    context.uc_stack = {stack, 0, stack_bytes};
    makecontext(&context, run_to_end, 0);
  }

  ~Core() {
    if (spare_stack) munmap(spare_stack, stack_bytes);
    spare_stack = stack;
  }

  const char *stack_top() const { return stack + stack_bytes; }

  // Returns whether it can go on later. The bytes of the command are the answer that it waits for.
  bool resume(size_t bytes) {
    wire::take_raw(answer, bytes);
    memcpy(identity, own_identity, sizeof identity);
    turn_start = wire::bytes_put;
    running = this;
    block_locals.swap();
    swapcontext(&scheduler, &context);
    block_locals.swap();
    running = nullptr;
    return !has_ended;
  }

  uint64_t call(Frame frame, const char *name, const Argument *arguments, size_t count, bool waits) {
    const uint64_t chain = begin_request(frame);
    const uint64_t text = number_of_text(name);
    char *const lent = lend_stack(arguments, count);
    wire::put(wire::Message::call, chain, text, waits, count);
    wire::put_raw(arguments, count * sizeof *arguments);
    windows::forget();
    seen.has_acted = true;
    seen.has_asked |= waits;
    uint64_t result = 0;
    if (waits) wait_for(&result);
    if (lent) {
      wire::put(wire::Message::reclaim, chain);
      seen.has_asked = true;
      wait_for(lent);
    }
    return result;
  }

  // These two come just before the access itself.
  void will_load(Frame frame, uintptr_t address, size_t bytes) {
    if (is_private(address)) return;
    if (!windows::is_of_device(address)) return check_foreign(address);
    const uint64_t chain = begin_request(frame);
    const bool waits = !windows::is_filled(address, bytes);
    wire::put(wire::Message::load, chain, address, bytes, waits);
    seen.has_asked = true;
    if (waits) fill_windows(address, bytes);
  }

  void will_store(Frame frame, uintptr_t address, size_t bytes) {
    if (is_private(address)) return;
    if (BlockLocals::has(address)) return recurrence.forget();
    if (!windows::is_of_device(address)) {
      check_foreign(address);
      stop(wire::Trouble::shared_variable, Chain::unwound());
    }
    store = {begin_request(frame), address, bytes};
    windows::map(address, bytes);
    windows::forget_aliases(address, bytes);
    seen.has_acted = true;
  }

  // Says why it cannot go on, and leaves it for good.
  [[noreturn]] void stop(wire::Trouble trouble, const Chain &chain, uint64_t signal = 0, uint64_t address = 0,
                         const char *text = "") {
    send_store();
    report(trouble, chain, signal, address, text);
    leave();
  }

  static void report(wire::Trouble trouble, const Chain &chain, uint64_t signal, uint64_t address, const char *text) {
    wire::put(wire::Message::trouble, chain.number(), trouble, signal, address);
    wire::put_bytes(text, strlen(text));
  }

 private:
  static char *new_stack() {
    void *fresh = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (fresh == MAP_FAILED) wire::give_up();
    // An overflow then faults.
    mprotect(fresh, 1 << 16, PROT_NONE);
    return static_cast<char *>(fresh);
  }

  static void run_to_end() {
    Core &core = *running;
    core.kernel.run(core.kernel.body);
    core.send_store();
    wire::put(wire::Message::end);
    core.leave();
  }

  [[noreturn]] void leave() {
    has_ended = true;
    windows::forget();
    setcontext(&scheduler);
    __builtin_unreachable();
  }

  bool is_private(uintptr_t address) const { return windows::is_between(address, stack, stack_top()); }

  // A builtin may be given a local variable. The model then has the stack from there up, for that one call.
  char *lend_stack(const Argument *arguments, size_t count) {
    const uintptr_t top = reinterpret_cast<uintptr_t>(stack_top());
    uintptr_t lowest = top;
    for (size_t at = 0; at < count; ++at) {
      const auto [type, address] = arguments[at];
      if (type & pointer_to && is_private(address) && address < lowest) lowest = address;
    }
    if (lowest == top) return nullptr;
    wire::put(wire::Message::lend, lowest);
    wire::put_bytes(reinterpret_cast<char *>(lowest), top - lowest);
    return reinterpret_cast<char *>(lowest);
  }

  // A kernel may read its program's constants and its own parameters, and nothing else of the host's.
  void check_foreign(uintptr_t address) {
    const char *body = static_cast<const char *>(kernel.body);
    if (windows::is_in_program(address) || windows::is_between(address, body, body + kernel.bytes)) return;
    stop(wire::Trouble::host_memory, Chain::unwound(), 0, address);
  }

  // Returns the number of the chain of calls that makes it.
  uint64_t begin_request(Frame frame) {
    send_store();
    if (wire::bytes_put - turn_start > longest_turn) {
      wire::put(wire::Message::pause);
      wait_for(nullptr);
    }
    const uint64_t chain = Chain::of_frames(frame, stack_top()).number();
    look_for_cycle(chain, frame);
    return chain;
  }

  // A core that is back in the same state goes round for ever, unless what it asks for can change.
  void look_for_cycle(uint64_t chain, Frame frame) {
    const Recurrence::Look look = recurrence.look(chain, reinterpret_cast<const char *>(frame), stack_top());
    if (look == Recurrence::Look::renewed) seen = {};
    if (look != Recurrence::Look::recurs) return;
    if (!seen.has_asked) stop(wire::Trouble::endless, Chain::unwound());
    if (!seen.has_acted) stop(wire::Trouble::polling, Chain::unwound());
    if (++retries == most_retries) stop(wire::Trouble::retrying, Chain::unwound());
    recurrence.forget();
  }

  void send_store() {
    if (store.bytes == 0) return;
    wire::put(wire::Message::store, store.chain, store.address);
    wire::put_bytes(reinterpret_cast<const void *>(store.address), store.bytes);
    store.bytes = 0;
  }

  void fill_windows(uintptr_t address, size_t bytes) {
    const uintptr_t start = address - address % windows::window_bytes;
    windows::map(address, bytes);
    wait_for(reinterpret_cast<void *>(start));
    windows::note_filled(start);
  }

  // Another core may run meanwhile, and its on-chip variables have the same addresses.
  void wait_for(void *to) {
    answer = to;
    swapcontext(&context, &scheduler);
  }

  static inline char *spare_stack = nullptr;

  HeldKernel kernel;
  char *stack;
  ucontext_t context;
  bool has_ended = false;
  void *answer = nullptr;
  uint64_t turn_start = 0;
  uint64_t retries = 0;
  // The last store, whose bytes have not been sent.
  struct {
    uint64_t chain;
    uintptr_t address;
    size_t bytes;
  } store = {};
  BlockLocals block_locals;
  Recurrence recurrence;
  // Since the look that later ones are held against.
  struct {
    bool has_asked;
    bool has_acted;
  } seen = {};
};

// Does as the model says until the launch is over. It may run the kernel several times, and only the first prints.
inline void serve_launch(const HeldKernel &kernel) {
  std::unordered_map<Number, Core *> cores;
  const Core *last = nullptr;
  constexpr uint64_t keeps_output = 1;
  int output = -1;
  for (wire::Header order = {}; order.command != wire::Command::finish;) {
    order = wire::take_header();
    if (order.command == wire::Command::restart || order.command == wire::Command::finish) {
      for (const auto &[number, core] : cores) delete core;
      cores.clear();
      last = nullptr;
      fflush(stdout);
      if (order.command == wire::Command::restart && order.word != keeps_output && output < 0) {
        output = dup(STDOUT_FILENO);
        const int nowhere = open("/dev/null", O_WRONLY);
        dup2(nowhere, STDOUT_FILENO);
        close(nowhere);
      }
      continue;
    }
    Core *&core = cores[Number{order.word}];
    if (order.command == wire::Command::start) {
      core = new Core(kernel);
      wire::take_raw(core->own_identity, order.bytes);
      order.bytes = 0;
    }
    if (core != last) windows::forget();
    last = core;
    if (!core->resume(order.bytes)) {
      delete core;
      cores.erase(Number{order.word});
      last = nullptr;
    }
  }
  if (output >= 0) {
    dup2(output, STDOUT_FILENO);
    close(output);
  }
  windows::forget();
  windows::unmap_all();
}

}  // namespace tileproof
