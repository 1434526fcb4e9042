// tileproof's own header for the vendor's CPU mode, in which the host reads and writes GM directly.
//
// Between launches, a buffer's own addresses are mapped as a mirror of it. Bytes with no meaning hold a pattern there,
// and a word of 8 bytes counts as written once it has changed.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tileproof/host/checked_strings.h>
#include <tileproof/launch.h>
#include <tileproof/qualifiers.h>

#include <map>
#include <vector>

enum class KernelMode { MIX_MODE, AIC_MODE, AIV_MODE, MIX_AIC_1_1 };

namespace tileproof::ascend {

class Mirror {
 public:
  Mirror(char *start, size_t bytes) : start(start), bytes(bytes), before((bytes + word - 1) / word) { take_back(); }

  // Before a launch.
  TILEPROOF_UNWATCHED void hand_over() {
    const uint64_t *now = reinterpret_cast<uint64_t *>(start), *old = before.data();
    const size_t words = before.size();
    for (size_t first = 0, end = 0; first < words; first = ++end) {
      while (end < words && now[end] != old[end]) ++end;
      const size_t offset = first * word;
      if (end > first) copy_to_device(start + offset, start + offset, std::min(end * word, bytes) - offset);
    }
    unmap();
  }

  // After one.
  TILEPROOF_UNWATCHED void take_back() {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (mmap(start, bytes, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) abort();
    uint64_t *words = reinterpret_cast<uint64_t *>(start);
    for (size_t at = 0, count = before.size(); at < count; ++at) {
      words[at] = reinterpret_cast<uintptr_t>(words + at) * 0x9e3779b97f4a7c15;
    }
    for (char *from = start; from < start + bytes; from = call<char *>("end of gap", from)) {
      char *gap = call<char *>("next gap", from);
      if (gap > from) copy_from_device(from, from, gap - from);
    }
    memcpy(before.data(), start, before.size() * word);
  }

  void unmap() { munmap(start, bytes); }

 private:
  static constexpr size_t word = 8;

  char *start;
  size_t bytes;
  // What the host found there.
  std::vector<uint64_t> before;
};

inline std::map<void *, Mirror> &mirrors() {
  static std::map<void *, Mirror> all;
  return all;
}

inline void exchange_mirrors(bool is_before_launch) {
  if (!is_before_launch) call<bool>("wait for device");
  for (auto &[start, mirror] : mirrors()) is_before_launch ? mirror.hand_over() : mirror.take_back();
}

}  // namespace tileproof::ascend

namespace AscendC {

using ::KernelMode;

inline void *GmAlloc(size_t bytes) {
  char *start = bytes ? tileproof::call<char *>("allocate", bytes) : nullptr;
  if (start) tileproof::ascend::mirrors().try_emplace(start, start, bytes);
  tileproof::ascend::around_launch = tileproof::ascend::exchange_mirrors;
  return start;
}

inline void GmFree(void *start) {
  if (!start) return;
  tileproof::call<bool>("free", start);
  tileproof::ascend::mirrors().extract(start).mapped().unmap();
}

inline void SetKernelMode(KernelMode mode) {
  using tileproof::ascend::TaskType;
  constexpr TaskType types[] = {TaskType::mixed, TaskType::cube, TaskType::vector, TaskType::mixed_one_to_one};
  tileproof::ascend::next_launch.task_type = types[static_cast<int>(mode)];
}

}  // namespace AscendC

#define ICPU_SET_TILING_KEY(key) (::tileproof::ascend::next_launch.tiling_key = (key))
#define ICPU_RUN_KF(kernel, blocks, ...) (kernel(__VA_ARGS__), ::tileproof::launch(blocks))
