// This process's view of the device's memories.
//
// The model has the contents. An address of theirs is only a window here: it is filled just before a load, and its
// bytes are sent just after a store. A filled window serves further loads until its core does anything else.
#pragma once

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

// The linker puts all on-chip variables between the first two.
extern "C" char tileproof_chip_start[], tileproof_chip_end[], __executable_start[], _end[];

namespace tileproof::windows {

constexpr uintptr_t window_bytes = 256;
// `src/heap.rs` gives out the addresses of device memory in this range, and `src/ascend/memories.rs` those of its last
// fifth. There, addresses with the same low 32 bits may be names for one byte.
constexpr uintptr_t arena_start = uintptr_t{1} << 44;
constexpr uintptr_t arena_bytes = uintptr_t{5} << 44;
constexpr uintptr_t aliases_start = uintptr_t{5} << 44;
constexpr uintptr_t chunk_bytes = 1 << 20;

inline uintptr_t filled[16];
inline uintptr_t mapped[64];
inline bool has_mapped;

inline bool is_in_arena(uintptr_t address) { return address - arena_start < arena_bytes; }

inline bool is_between(uintptr_t address, const void *start, const void *end) {
  return address >= reinterpret_cast<uintptr_t>(start) && address < reinterpret_cast<uintptr_t>(end);
}

inline bool is_of_device(uintptr_t address) {
  return is_in_arena(address) || is_between(address, tileproof_chip_start, tileproof_chip_end);
}

inline bool is_in_program(uintptr_t address) { return is_between(address, __executable_start, _end); }

inline uintptr_t &slot_of(uintptr_t window) { return filled[window * 0x9e3779b97f4a7c15 >> 60]; }

inline bool is_filled(uintptr_t address, size_t bytes) {
  const uintptr_t window = address / window_bytes;
  return window == (address + bytes - 1) / window_bytes && slot_of(window) == window;
}

inline void note_filled(uintptr_t address) { slot_of(address / window_bytes) = address / window_bytes; }

inline void forget() { memset(filled, 0, sizeof filled); }

// After a store, the other names for its bytes are out of date.
inline void forget_aliases(uintptr_t address, size_t bytes) {
  if (address < aliases_start) return;
  for (uintptr_t &window : filled) {
    const uintptr_t apart = address - window * window_bytes;
    const int32_t within = static_cast<int32_t>(apart);
    const bool is_alias = apart != static_cast<uintptr_t>(within);
    if (is_alias && within < static_cast<int32_t>(window_bytes) && within + static_cast<int64_t>(bytes) > 0) window = 0;
  }
}

// Gives a range real memory.
inline void map(uintptr_t address, size_t bytes) {
  if (!is_in_arena(address)) return;
  for (uintptr_t chunk = address / chunk_bytes; chunk <= (address + bytes - 1) / chunk_bytes; ++chunk) {
    uintptr_t &known = mapped[chunk * 0x9e3779b97f4a7c15 >> 58];
    if (known == chunk) continue;
    // It fails harmlessly if the chunk is there already.
    mmap(reinterpret_cast<void *>(chunk * chunk_bytes), chunk_bytes, PROT_READ | PROT_WRITE,
         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    known = chunk;
    has_mapped = true;
  }
}

// Between launches, host code that follows a device's pointer then crashes, as it would beside a card.
inline void unmap_all() {
  if (has_mapped) munmap(reinterpret_cast<void *>(arena_start), arena_bytes);
  memset(mapped, 0, sizeof mapped);
  has_mapped = false;
}

}  // namespace tileproof::windows
