// Notices that a thread of control is back where it was.
//
// The user's code is not optimised, so its stack has all of its local state. Each look is held against one earlier
// look, which is renewed at doubling intervals, as in Brent's search for cycles.
#pragma once

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

namespace tileproof {

class Recurrence {
 public:
  enum class Look { differs, renewed, recurs };

  Recurrence() = default;
  Recurrence(const Recurrence &) = delete;
  ~Recurrence() {
    if (copy) munmap(copy, room);
  }

  // `place` stands for the line that it is at. A signal handler may call this.
  Look look(uint64_t place, const char *stack, const char *top) {
    const size_t bytes = top - stack;
    if (looks > 0 && place == last_place && bytes == last_bytes && memcmp(stack, copy, bytes) == 0) {
      return Look::recurs;
    }
    ++looks;
    if ((looks & (looks - 1)) != 0 || !make_room(bytes)) return Look::differs;
    memcpy(copy, stack, bytes);
    last_place = place;
    last_bytes = bytes;
    return Look::renewed;
  }

  void forget() { looks = 0; }

 private:
  bool make_room(size_t bytes) {
    if (bytes <= room) return true;
    void *larger = mmap(nullptr, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (larger == MAP_FAILED) return false;
    if (copy) munmap(copy, room);
    copy = larger;
    room = 2 * bytes;
    return true;
  }

  void *copy = nullptr;
  size_t room = 0;
  size_t last_bytes = 0;
  uint64_t last_place = 0;
  uint64_t looks = 0;
};

}  // namespace tileproof
