// How many rows the routines of the softmax family take at a time. Kernels and host code both work it out.
#pragma once

#include <tileproof/library_tilings.h>

namespace tileproof::ascend::library {

// Rows, and the bytes of one of their elements and of a sum or a maximum.
struct SoftmaxRows {
  uint32_t count;
  uint32_t length;
  uint32_t element_bytes;
  uint32_t statistic_bytes;

  constexpr uint32_t of_block() const { return statistic_bytes ? 32 / statistic_bytes : 0; }
  constexpr bool are_basic() const { return count % 8 == 0 && length % 64 == 0; }

  // Each is the floats of scratch that a row takes.
  constexpr uint32_t for_softmax() const { return of_block() + 64 + (element_bytes == 2 ? length : 0); }
  constexpr uint32_t for_flash_update() const { return 4 * of_block() + 2 * length; }

  constexpr uint32_t for_flash_v2(bool is_basic) const {
    return for_softmax() + (element_bytes == 2 && !(is_basic && are_basic()) ? of_block() : 0);
  }

  constexpr uint32_t for_gradient(bool is_front) const {
    return element_bytes == 2 ? 2 * of_block() + 3 * length + 64 : (2 - is_front) * of_block() + length + 64;
  }

  // As many as fit. If that is not all, they are whole groups.
  constexpr uint32_t that_fit(uint32_t floats, uint32_t of_row, uint32_t group = 8) const {
    const uint32_t most = floats / of_row;
    return most >= count ? count : most > group ? most / group * group : most;
  }

  // The code for basic blocks needs equal rounds, each of under 256 repeats.
  constexpr uint32_t in_equal_rounds(uint32_t most) const {
    if (most <= 8 || !are_basic()) return most;
    uint32_t rows = most / 8 * 8;
    while (count % rows) rows -= 8;
    while (rows * length >= 256 * 64) rows /= 2;
    return rows;
  }

  template <class Tiling = SoftMaxTiling>
  constexpr Tiling tiling(uint32_t at_once) const {
    const uint32_t rounds = at_once ? count / at_once : 0;
    const uint32_t tail = at_once ? count % at_once : 0;
    return {count,   length,     count * length,       count,  of_block(), count * of_block(),
            at_once, length,     at_once * length,
            at_once, of_block(), at_once * of_block(),
            rounds,  tail,       tail * length,        tail * of_block()};
  }
};

}  // namespace tileproof::ascend::library
