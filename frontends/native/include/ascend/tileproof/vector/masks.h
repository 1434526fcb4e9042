// The mask register, and the masks that calls are given.
#pragma once

#include <tileproof/tensor.h>

namespace tileproof::ascend {

// One for each lane of a repeat.
using Bits = unsigned __int128;

inline Bits lowest_bits(uint64_t count) { return count >= 128 ? ~Bits{0} : (Bits{1} << count) - 1; }

inline int64_t first_bit(Bits bits) {
  return uint64_t(bits) ? __builtin_ctzll(uint64_t(bits)) : 64 + __builtin_ctzll(uint64_t(bits >> 64));
}

inline int64_t last_bit(Bits bits) {
  return bits >> 64 ? 127 - __builtin_clzll(uint64_t(bits >> 64)) : 63 - __builtin_clzll(uint64_t(bits));
}

// `take` gets the start and the length of each run of ones among the first `count` bits.
template <class Take>
void each_run(Bits bits, int64_t count, Take take) {
  for (bits &= lowest_bits(count); bits != 0;) {
    const int64_t first = first_bit(bits);
    const int64_t length = ~bits >> first ? first_bit(~bits >> first) : 128 - first;
    take(first, length);
    bits &= ~lowest_bits(first + length);
  }
}

inline Bits first_repeat_of(const Mask &mask, int64_t lanes) {
  return (mask.is_count ? lowest_bits(mask.words[0]) : Bits{mask.words[1]} << 64 | mask.words[0]) & lowest_bits(lanes);
}

// The mask of a call: so many first elements, or two words of bits. Any integer converts to it, even a literal 0.
struct GivenMask {
  template <class Count, class = std::enable_if_t<std::is_arithmetic_v<Count> || std::is_enum_v<Count>>>
  GivenMask(Count count) : words{static_cast<uint64_t>(count), 0}, is_count(true) {}
  template <class Word, class = std::enable_if_t<std::is_integral_v<Word>>>
  GivenMask(const Word *bits) : words{static_cast<uint64_t>(bits[0]), static_cast<uint64_t>(bits[1])} {}

  Mask as_bits() const {
    if (!is_count) return {{words[0], words[1]}};
    const Bits bits = static_cast<int32_t>(words[0]) > 0 ? lowest_bits(static_cast<int32_t>(words[0])) : 0;
    return {{static_cast<uint64_t>(bits), static_cast<uint64_t>(bits >> 64)}};
  }

  // In count mode the manual takes a number as the count, while the library turns it into bits.
  void set() const {
    Mask &mask = state().mask;
    const bool is_disputed = mask.is_count && is_count && words[0] > 1;
    if (is_disputed && !is_cube()) unmodelled("A call that is given its mask as a number in count mode");
    if (is_count && static_cast<int32_t>(words[0]) < 0 && !is_cube()) unmodelled("A negative mask");
    mask = {{as_bits().words[0], as_bits().words[1]}, mask.is_count};
  }

  uint64_t words[2];
  bool is_count = false;
};

// The register, once a call has perhaps set it.
template <bool sets>
const Mask &mask_of(const GivenMask &given) {
  if (sets) given.set();
  return state().mask;
}

// That of a call in count form, which leaves the register full and in normal mode.
inline Mask counted(int64_t count) {
  state().mask = {};
  return {{static_cast<uint32_t>(count), 0}, true};
}

}  // namespace tileproof::ascend

namespace AscendC {

enum class MaskMode : uint8_t { NORMAL, COUNTER };
constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};

inline void SetMaskCount() { tileproof::ascend::state().mask.is_count = true; }
inline void SetMaskNorm() { tileproof::ascend::state().mask.is_count = false; }

template <class T, MaskMode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low) {
  tileproof::ascend::state().mask.words[0] = low;
  tileproof::ascend::state().mask.words[1] = high;
}

template <class T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t count) {
  using namespace tileproof::ascend;
  const Mask mask = mode == MaskMode::COUNTER ? Mask{{static_cast<uint32_t>(count), 0}} : GivenMask(count).as_bits();
  SetVectorMask<T>(mask.words[1], mask.words[0]);
}

inline void ResetMask() { SetVectorMask<half>(~uint64_t{0}, ~uint64_t{0}); }

}  // namespace AscendC
