// Whether an instruction's results lie over its sources, where the model cannot tell from its routine.
#pragma once

#include <tileproof/tensor.h>

namespace tileproof::ascend {

// Kernels also hand over the device's own addresses.
template <class T>
View view_at(uint64_t address) {
  const uint64_t whole = chip_address(static_cast<uint64_t>(AscendC::Hardware::UB), address);
  return {element_code<T>(), address < on_chip ? whole : address};
}

// The elements from the first of a view to its last.
inline int64_t span_of(const View &view) {
  int64_t span = 1;
  for (int axis = 0; axis < view.rank; ++axis) span += (view.axes[axis].size - 1) * view.axes[axis].stride;
  return span;
}

// Equal runs of bytes on the chip, one for each repeat.
struct Runs {
  // All are in elements of the view.
  Runs(const View &first, int64_t length, int64_t pitch = 0)
      : start(static_cast<int32_t>(first.address) + first.offset * first.element_bytes()),
        length(length * first.element_bytes()), pitch(pitch * first.element_bytes()) {}

  int64_t end(int64_t repeats) const { return start + (repeats - 1) * pitch + length; }

  bool meet(const Runs &other, int64_t repeats = 1) const {
    return start < other.end(repeats) && other.start < end(repeats);
  }

  // Whether one of them lies over a later run of the other.
  bool overtake(const Runs &other, int64_t repeats) const {
    const bool trails = start + length <= other.start + other.pitch && pitch <= other.pitch;
    if (trails || !meet(other, repeats)) return false;
    for (int64_t repeat = 0; repeat + 1 < repeats; ++repeat) {
      const int64_t own = start + repeat * pitch - other.start;
      const int64_t first_not_before = other.pitch && own >= other.length ? (own - other.length) / other.pitch + 1 : 0;
      const int64_t later = first_not_before > repeat ? first_not_before : repeat + 1;
      const int64_t theirs = later * other.pitch;
      if (later < repeats && theirs < own + length && own < theirs + other.length) return true;
    }
    return false;
  }

  int64_t start, length, pitch;
};

// No source says how far an instruction reads ahead of its writes.
inline void require_apart(const char *name, bool are_apart) {
  if (!are_apart) unmodelled("A `", name, "` whose results lie over what it has yet to read");
}

}  // namespace tileproof::ascend
