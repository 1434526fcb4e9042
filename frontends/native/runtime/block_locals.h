// The global variables that each core has for itself, such as Ascend C's `__BLOCK_LOCAL__` ones.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "windows.h"

// The linker defines them if any variable is in that section.
extern "C" __attribute__((weak)) char __start_tileproof_block_local[], __stop_tileproof_block_local[];

namespace tileproof {

// One core's values of them. Between cores, the variables themselves have their initial values.
class BlockLocals {
 public:
  BlockLocals() : own(static_cast<char *>(malloc(bytes()))) { memcpy(own, __start_tileproof_block_local, bytes()); }
  BlockLocals(const BlockLocals &) = delete;
  ~BlockLocals() { free(own); }

  static bool has(uintptr_t address) {
    return windows::is_between(address, __start_tileproof_block_local, __stop_tileproof_block_local);
  }

  // It is called before the core runs, and after.
  void swap() {
    for (size_t at = 0; at < bytes(); ++at) {
      const char other = __start_tileproof_block_local[at];
      __start_tileproof_block_local[at] = own[at];
      own[at] = other;
    }
  }

 private:
  static size_t bytes() { return __stop_tileproof_block_local - __start_tileproof_block_local; }

  char *own;
};

}  // namespace tileproof
