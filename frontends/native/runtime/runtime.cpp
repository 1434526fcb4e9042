// The functions that the user's code calls: those of <tileproof/runtime.h>, and the compiler's hooks.
//
// That code is compiled as if for ThreadSanitizer, which puts a call before each load and store. This file takes
// the place of the sanitizer's own library.
#include "library.h"
#include "signals.h"

namespace tileproof {

uint64_t request(const char *name, const Argument *arguments, size_t count, bool waits) {
  if (!Core::running) return host::call(name, arguments, count);
  return Core::running->call(TILEPROOF_FRAME, name, arguments, count, waits);
}

void hold_kernel(const char *name, const Named *pointers, size_t count, void *body, size_t bytes,
                 void (*run)(void *), void (*destroy)(void *)) {
  host::held = {{body, bytes, run}, destroy, name, Chain::unwound(), {}, 0};
  for (size_t at = 0; at < count && at < host::Held::most_named; ++at) {
    host::held.pointers[host::held.count++] = pointers[at];
  }
}

void launch(uint64_t x, uint64_t y, uint64_t z, int64_t task_type, const void *queue) {
  host::launch(TILEPROOF_FRAME, {x, y, z, static_cast<uint64_t>(task_type), reinterpret_cast<uint64_t>(queue)});
}

Argument text(const char *text) { return {literal, number_of_text(text)}; }

void *own_word() { return Core::running->own_word; }

void set_own_word(void *word) { Core::running->own_word = word; }

bool is_on_device() { return Core::running; }

void copy_to_device(void *to, const void *from, size_t bytes) { host::store(to, from, bytes); }

void copy_from_device(void *to, const void *from, size_t bytes) { host::load(to, from, bytes); }

namespace {

__attribute__((always_inline)) inline void will_load(const volatile void *address, size_t bytes) {
  if (Core::running && bytes) Core::running->will_load(TILEPROOF_FRAME, reinterpret_cast<uintptr_t>(address), bytes);
}

__attribute__((always_inline)) inline void will_store(const volatile void *address, size_t bytes) {
  if (!bytes) return;
  if (!Core::running) return host::will_store(reinterpret_cast<uintptr_t>(address), bytes);
  Core::running->will_store(TILEPROOF_FRAME, reinterpret_cast<uintptr_t>(address), bytes);
}

__attribute__((always_inline)) inline void *move(void *to, const void *from, size_t bytes) {
  will_load(from, bytes);
  will_store(to, bytes);
  return memmove(to, from, bytes);
}

// Before any constructor of the user's.
__attribute__((constructor(101))) void start() {
  fcntl(wire::socket_number, F_SETFD, FD_CLOEXEC);
  signals::install();
}

}  // namespace

bool initialise(const volatile void *variable, const volatile void *value, size_t bytes) {
  if (Core::running) {
    move(const_cast<void *>(variable), const_cast<const void *>(value), bytes);
  } else {
    host::store(variable, value, bytes);
  }
  return true;
}

}  // namespace tileproof

extern "C" {

#define TILEPROOF_HOOKS(bytes)                                                              \
  void __tsan_read##bytes(void *address) { tileproof::will_load(address, bytes); }           \
  void __tsan_write##bytes(void *address) { tileproof::will_store(address, bytes); }         \
  void __tsan_unaligned_read##bytes(void *address) { tileproof::will_load(address, bytes); } \
  void __tsan_unaligned_write##bytes(void *address) { tileproof::will_store(address, bytes); }
TILEPROOF_HOOKS(1)
TILEPROOF_HOOKS(2)
TILEPROOF_HOOKS(4)
TILEPROOF_HOOKS(8)
TILEPROOF_HOOKS(16)

void *__tsan_memcpy(void *to, const void *from, size_t bytes) { return tileproof::move(to, from, bytes); }
void *__tsan_memmove(void *to, const void *from, size_t bytes) { return tileproof::move(to, from, bytes); }
void *__tsan_memset(void *to, int byte, size_t bytes) {
  tileproof::will_store(to, bytes);
  return memset(to, byte, bytes);
}
void __tsan_init() {}
void __tsan_vptr_read(void **) {}
void __tsan_vptr_update(void **, void *) {}

[[noreturn]] void __assert_fail(const char *condition, const char *, unsigned int, const char *) noexcept {
  tileproof::signals::stop(tileproof::wire::Trouble::assertion, tileproof::Chain::unwound(), 0, 0, condition);
}

// The libgcc of GCC 12 has no conversion to bfloat16. Through a float that is rounded to odd, a double rounds once.
__attribute__((weak)) __bf16 __truncsfbf2(float value) {
  const uint32_t bits = __builtin_bit_cast(uint32_t, value);
  const uint32_t rounded = value != value ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
  return __builtin_bit_cast(__bf16, static_cast<uint16_t>(rounded >> 16));
}
__attribute__((weak)) __bf16 __truncdfbf2(double value) {
  const float near = static_cast<float>(value);
  uint32_t bits = __builtin_bit_cast(uint32_t, near);
  if (near != value && value == value) bits = (bits - (__builtin_fabs(near) > __builtin_fabs(value))) | 1;
  return __truncsfbf2(__builtin_bit_cast(float, bits));
}

__attribute__((weak)) int __real_main(int, char **, char **);

int __wrap_main(int count, char **arguments, char **environment) {
  // It answers at once, and so says whether it is to be a program or a library.
  if (tileproof::call<bool>("is library")) tileproof::library::serve();
  return __real_main(count, arguments, environment);
}
}
