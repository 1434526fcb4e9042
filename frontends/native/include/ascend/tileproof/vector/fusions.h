// The instructions that do arithmetic and then convert.
#pragma once

#include <tileproof/vector/casts.h>

#define TILEPROOF_FUSED(name, recipe, is_supported)                                                                  \
  template <class T, class U, bool sets_mask = true>                                                                 \
  void name(const LocalTensor<T> &to, const LocalTensor<U> &a, const LocalTensor<U> &b,                              \
            tileproof::ascend::GivenMask mask, uint8_t repeats, const BinaryRepeatParams &by) {                      \
    using namespace tileproof::ascend;                                                                               \
    require_pair<PrimT<T>, PrimT<U>>(#name, is_supported<PrimT<T>, PrimT<U>>);                                       \
    map_lanes(#name, recipe, {result(to, by), first_source(a, by), second_source(b, by)}, mask_of<sets_mask>(mask),  \
              repeats);                                                                                              \
  }                                                                                                                  \
  template <class T, class U>                                                                                        \
  void name(const LocalTensor<T> &to, const LocalTensor<U> &a, const LocalTensor<U> &b, uint32_t count) {            \
    using namespace tileproof::ascend;                                                                               \
    require_pair<PrimT<T>, PrimT<U>>(#name, is_supported<PrimT<T>, PrimT<U>>);                                       \
    map_lanes(#name, recipe, {to, a, b}, counted(count), 1);                                                         \
  }

// Only the form from int32_t to half has a meaning here. It is a cast.
#define TILEPROOF_DEQUANTISE(name)                                                                                   \
  template <class T, class U, bool sets_mask = true, bool = true, bool = true>                                       \
  void name(const LocalTensor<T> &to, const LocalTensor<U> &from, tileproof::ascend::GivenMask mask, uint8_t repeats, \
            const UnaryRepeatParams &by) {                                                                           \
    if (sizeof(PrimT<U>) != 4) tileproof::ascend::unmodelled("`" #name "` to bytes");                                \
    Cast<T, U, sets_mask>(to, from, RoundMode::CAST_RINT, mask, repeats, by);                                        \
  }                                                                                                                  \
  template <class T, class U, bool = true, bool = true>                                                              \
  void name(const LocalTensor<T> &to, const LocalTensor<U> &from, uint32_t count) {                                  \
    if (sizeof(PrimT<U>) != 4) tileproof::ascend::unmodelled("`" #name "` to bytes");                                \
    Cast(to, from, RoundMode::CAST_RINT, count);                                                                     \
  }

namespace tileproof::ascend {

template <class To, class From>
constexpr bool has_relu_cast = std::is_same_v<To, int8_t> ? is_one_of<From, half, int16_t>
                                                          : std::is_same_v<To, half> && std::is_same_v<From, float>;

template <class To, class From>
constexpr bool has_product_cast = is_one_of<To, int8_t, uint8_t> && std::is_same_v<From, half>;

template <class To, class From>
void require_pair(const char *name, bool is_supported) {
  if (is_supported || is_cube()) return;
  misuse("the 910B has no `", name, "` from ", name_of_type<From>(), " to ", name_of_type<To>());
}

}  // namespace tileproof::ascend

namespace AscendC {

TILEPROOF_FUSED(AddReluCast, "a f32 b f32 add relu result", has_relu_cast)
TILEPROOF_FUSED(SubReluCast, "a f32 b f32 sub relu result", has_relu_cast)
TILEPROOF_FUSED(MulCast, "a f32 b f32 mul result", has_product_cast)
TILEPROOF_DEQUANTISE(CastDeq)
TILEPROOF_DEQUANTISE(CastDequant)

struct VdeqInfo {
  VdeqInfo() = default;
  VdeqInfo(const float scales[16], const int16_t offsets[16], const bool are_signed[16]) {
    __builtin_memcpy(vdeqScale, scales, sizeof vdeqScale);
    __builtin_memcpy(vdeqOffset, offsets, sizeof vdeqOffset);
    __builtin_memcpy(vdeqSignMode, are_signed, sizeof vdeqSignMode);
  }

  float vdeqScale[16] = {};
  int16_t vdeqOffset[16] = {};
  bool vdeqSignMode[16] = {};
};

inline void SetDeqScale(float, int16_t, bool) { tileproof::ascend::state().vector.has_scale = false; }

template <class T>
void SetDeqScale(const LocalTensor<T> &, const VdeqInfo &) {
  tileproof::ascend::unmodelled("`SetDeqScale` of a tensor");
}

}  // namespace AscendC

#undef TILEPROOF_FUSED
#undef TILEPROOF_DEQUANTISE
