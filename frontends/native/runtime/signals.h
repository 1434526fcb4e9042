// Turns a crash into a message, and watches for code that spins without asking anything of the model.
#pragma once

#include <signal.h>
#include <sys/time.h>

#include <utility>

#include "host.h"

namespace tileproof::signals {

constexpr int ticks_a_second = 50;
// So many samples of one state show a cycle.
constexpr int enough_repeats = 10;
// Seconds of the processor's time with no request.
constexpr int longest_silence_of_core = 10;
constexpr int longest_silence_of_host = 600;

// The calls that led to the instruction which was interrupted.
inline Chain interrupted(const ucontext_t &context) {
  const greg_t *registers = context.uc_mcontext.gregs;
  void *const instruction = reinterpret_cast<void *>(registers[REG_RIP]);
  Chain chain;
  if (registers[REG_RIP] < reinterpret_cast<greg_t>(__executable_start)) {
    // A call has gone nowhere, and no unwinder can start from there.
    chain.returns[chain.depth++] = *reinterpret_cast<void **>(registers[REG_RSP]);
    return chain;
  }
  chain = Chain::unwound();
  for (int at = 0; at < chain.depth; ++at) {
    // The reader takes each address to lie just after its instruction.
    if (chain.returns[at] == instruction) chain.returns[at] = static_cast<char *>(instruction) + 1;
  }
  return chain;
}

[[noreturn]] inline void stop(wire::Trouble trouble, const Chain &chain, uint64_t signal = 0, uint64_t address = 0,
                              const char *text = "") {
  if (Core::running) Core::running->stop(trouble, chain, signal, address, text);
  host::stop(trouble, chain, signal, address, text);
}

inline void on_crash(int signal, siginfo_t *info, void *context) {
  const Chain chain = interrupted(*static_cast<ucontext_t *>(context));
  stop(wire::Trouble::signal, chain, signal, reinterpret_cast<uint64_t>(info->si_addr));
}

struct Watch {
  pid_t parent = getppid();
  uint64_t bytes_put = 0;
  uint64_t stores = 0;
  int silent_ticks = 0;
  int repeats = 0;
  Recurrence recurrence;
  // All cores run the same code, so once one has spun the next is given less time.
  bool has_spun = false;

  void forget_cycle() {
    repeats = 0;
    recurrence.forget();
  }
};

inline Watch &watch = *new Watch;

inline void on_tick(int, siginfo_t *, void *opaque) {
  if (getppid() != watch.parent) wire::give_up();
  if (!Core::running && !host::is_main_thread()) return;
  const auto &context = *static_cast<ucontext_t *>(opaque);
  const greg_t *registers = context.uc_mcontext.gregs;
  const auto *stack = reinterpret_cast<const char *>(registers[REG_RSP]);
  const char *top = Core::running ? Core::running->stack_top() : static_cast<const char *>(__libc_stack_end);
  const bool is_silent = std::exchange(watch.bytes_put, wire::bytes_put) == wire::bytes_put;
  const bool has_stored = std::exchange(watch.stores, host::stores_off_stack) != host::stores_off_stack;
  watch.silent_ticks = is_silent ? watch.silent_ticks + 1 : 0;
  // The C library may be waiting for the clock, or may keep its state elsewhere.
  const bool is_own_code = windows::is_in_program(registers[REG_RIP]);
  const bool is_on_stack = static_cast<uintptr_t>(top - stack) < host::largest_stack;
  // A function that calls no other keeps its variables below the stack pointer.
  constexpr int red_zone = 128;
  if (!is_silent || has_stored || !is_own_code || !is_on_stack) {
    watch.forget_cycle();
  } else if (watch.recurrence.look(0, stack - red_zone, top) == Recurrence::Look::recurs) {
    ++watch.repeats;
  }
  const int patience = !Core::running ? longest_silence_of_host * ticks_a_second
                       : watch.has_spun ? 2
                                        : longest_silence_of_core * ticks_a_second;
  if (watch.repeats < enough_repeats && watch.silent_ticks < patience) return;
  const wire::Trouble trouble = watch.repeats >= enough_repeats ? wire::Trouble::endless : wire::Trouble::silent;
  watch.has_spun = true;
  watch.silent_ticks = 0;
  watch.forget_cycle();
  stop(trouble, interrupted(context));
}

inline void install() {
  // The first use loads the unwinder, which a handler must not do.
  Chain::unwound();
  static char handlers_stack[1 << 18];
  const stack_t stack = {handlers_stack, 0, sizeof handlers_stack};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  action.sa_sigaction = on_crash;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) sigaction(signal, &action, nullptr);
  action.sa_sigaction = on_tick;
  sigaction(SIGVTALRM, &action, nullptr);
  const timeval tick = {0, 1000000 / ticks_a_second};
  const itimerval timer = {tick, tick};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

}  // namespace tileproof::signals
