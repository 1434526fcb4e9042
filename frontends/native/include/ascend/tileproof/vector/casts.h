// Conversions between types, alone and fused with arithmetic.
#pragma once

#include <tileproof/lanes.h>

namespace AscendC {

// `src/ascend/routine.rs` reads it.
enum class RoundMode : uint8_t { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };

}  // namespace AscendC

namespace tileproof::ascend {

// One bit for each `RoundMode` that the 910B has from one type to another.
template <class To, class From>
constexpr unsigned modes_of_cast() {
  using AscendC::int4b_t;
  constexpr unsigned plain = 0b1, directed = 0b111110, odd = 0b1000000;
  if (std::is_same_v<From, float>) {
    if (std::is_same_v<To, half>) return plain | directed | odd;
    if (is_one_of<To, float, bfloat16_t, int16_t, int32_t, int64_t>) return directed;
  } else if (std::is_same_v<From, half>) {
    if (std::is_same_v<To, float>) return plain;
    if (is_one_of<To, int4b_t, int8_t, uint8_t>) return plain | directed;
    if (is_one_of<To, int16_t, int32_t>) return directed;
  } else if (std::is_same_v<From, bfloat16_t>) {
    if (std::is_same_v<To, float>) return plain;
    if (std::is_same_v<To, int32_t>) return directed;
  } else if (is_one_of<From, int4b_t, int8_t, uint8_t>) {
    if (std::is_same_v<To, half>) return plain;
  } else if (std::is_same_v<From, int16_t>) {
    if (std::is_same_v<To, half>) return plain | directed;
    if (std::is_same_v<To, float>) return plain;
  } else if (std::is_same_v<From, int32_t>) {
    if (std::is_same_v<To, half>) return plain | directed | odd;
    if (std::is_same_v<To, float>) return plain | directed;
    if (is_one_of<To, int16_t, int64_t>) return plain;
  } else if (std::is_same_v<From, int64_t>) {
    if (std::is_same_v<To, float>) return directed;
    if (std::is_same_v<To, int32_t>) return plain;
  }
  return 0;
}

// A kernel inherits the register from the one before it.
inline half dequantisation_scale(const char *name) {
  const bool is_set = state().vector.has_scale || is_cube();
  if (!is_set) unmodelled("`", name, "` from int32_t to half with no `SetDeqScale` of a half before it");
  return state().dequantisation_scale;
}

// Each byte of `pairs` has two 4-bit integers, so here a lane is two halves.
inline void cast_pairs(const char *name, Strided halves, Strided pairs, bool packs, const Mask &mask, int64_t repeats,
                       int rounding) {
  tileproof_uses_vector_core();
  if (is_cube()) return;
  Mask of_pairs = {{mask.is_count ? mask.words[0] / 2 : 0, 0}, mask.is_count};
  bool is_whole = !mask.is_count || mask.words[0] % 2 == 0;
  for (int lane = 0; lane < 64 && !mask.is_count; ++lane) {
    const uint64_t both = mask.words[lane / 32] >> lane % 32 * 2 & 0b11;
    of_pairs.words[0] |= (both & 1) << lane;
    is_whole &= both == 0 || both == 0b11;
  }
  if (!is_whole) unmodelled("`", name, "` of one of the two int4b_t in a byte");
  halves.operand.view = halves.operand.view.as<uint32_t>();
  pairs.operand.view = pairs.operand.view.as<int8_t>();
  const Strided operands[] = {halves, pairs};
  const Lanes lanes(operands, 2, of_pairs, repeats);
  Routine routine(name, PIPE_V);
  if (lanes.keeps_behind(packs ? pairs : halves, packs ? halves : pairs)) routine.in_any_place();
  lanes.each([&](const Piece &piece) {
    const View bytes = lanes.part(pairs, piece).view;
    const View low = lanes.part(halves, piece).view.starts_as<half>();
    const View high = low.skip(1);
    if (packs) {
      routine.map(bytes, "a i8 -8 max 7 min 15 and b i8 -8 max 7 min 4 shift-left or", {low, high}, rounding);
    } else {
      routine.map(low, "a 4 shift-left 4 shift-right f16", {bytes}).map(high, "a 4 shift-right f16", {bytes});
    }
  });
}

template <class To, class From>
void cast(const char *name, const Strided &to, const Strided &from, AscendC::RoundMode mode, const Mask &mask,
          int64_t repeats) {
  constexpr const char *mode_names[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD", "?"};
  const int rounding = static_cast<int>(mode) < 7 ? static_cast<int>(mode) : 7;
  if (!(modes_of_cast<To, From>() >> rounding & 1)) {
    // The vendor's library issues nothing, which is all that a cast of a tensor to itself needs.
    const bool is_idle = std::is_same_v<To, From> && to.operand.view.address == from.operand.view.address;
    if (is_idle || is_cube()) return;
    misuse("the 910B has no `", name, "` from ", name_of_type<From>(), " to ", name_of_type<To>(), " by CAST_",
           mode_names[rounding]);
  }
  if constexpr (std::is_same_v<To, AscendC::int4b_t>) {
    cast_pairs(name, from, to, true, mask, repeats, rounding);
  } else if constexpr (std::is_same_v<From, AscendC::int4b_t>) {
    cast_pairs(name, to, from, false, mask, repeats, rounding);
  } else if constexpr (std::is_same_v<From, int32_t> && std::is_same_v<To, half>) {
    map_lanes(name, "a f32 b f32 mul f16", {to, from, dequantisation_scale(name)}, mask, repeats);
  } else {
    map_lanes(name, std::is_same_v<To, From> ? "a round" : "a result", {to, from}, mask, repeats, rounding);
  }
}

}  // namespace tileproof::ascend

namespace AscendC {

template <class T, class U, bool sets_mask = true>
void Cast(const LocalTensor<T> &to, const LocalTensor<U> &from, RoundMode mode, tileproof::ascend::GivenMask mask,
          uint8_t repeats, const UnaryRepeatParams &by) {
  using namespace tileproof::ascend;
  cast<PrimT<T>, PrimT<U>>("Cast", result(to, by), source(from, by), mode, mask_of<sets_mask>(mask), repeats);
}

template <class T, class U>
void Cast(const LocalTensor<T> &to, const LocalTensor<U> &from, RoundMode mode, uint32_t count) {
  tileproof::ascend::cast<PrimT<T>, PrimT<U>>("Cast", to, from, mode, tileproof::ascend::counted(count), 1);
}

inline void SetDeqScale(half scale) {
  tileproof::ascend::state().dequantisation_scale = scale;
  tileproof::ascend::state().vector.has_scale = true;
}

}  // namespace AscendC
