// The vector instructions that work element by element, in count form and with a mask.
#pragma once

#include <tileproof/lanes.h>

// Each takes its name, its recipe, and the types that the 910B has it for.
#define TILEPROOF_UNARY(name, recipe, ...)                                                                           \
  template <class T, bool sets_mask = true>                                                                          \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, tileproof::ascend::GivenMask mask, uint8_t repeats,   \
            const UnaryRepeatParams &by) {                                                                           \
    using namespace tileproof::ascend;                                                                               \
    require_type<PrimT<T>, __VA_ARGS__>(#name);                                                                      \
    map_lanes(#name, recipe, {{to, by.dstBlkStride, by.dstRepStride}, {a, by.srcBlkStride, by.srcRepStride}},        \
              mask_of<sets_mask>(mask), repeats);                                                                    \
  }                                                                                                                  \
  template <class T>                                                                                                 \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, int32_t count) {                                      \
    using namespace tileproof::ascend;                                                                               \
    require_type<PrimT<T>, __VA_ARGS__>(#name);                                                                      \
    map_lanes(#name, recipe, {to, a}, counted(count), 1);                                                            \
  }

#define TILEPROOF_BINARY(name, recipe, ...)                                                                          \
  template <class T, bool sets_mask = true>                                                                          \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, const LocalTensor<T> &b,                              \
            tileproof::ascend::GivenMask mask, uint8_t repeats, const BinaryRepeatParams &by) {                      \
    using namespace tileproof::ascend;                                                                               \
    require_type<PrimT<T>, __VA_ARGS__>(#name);                                                                      \
    map_lanes(#name, recipe,                                                                                         \
              {{to, by.dstBlkStride, by.dstRepStride}, {a, by.src0BlkStride, by.src0RepStride},                      \
               {b, by.src1BlkStride, by.src1RepStride}},                                                             \
              mask_of<sets_mask>(mask), repeats);                                                                    \
  }                                                                                                                  \
  template <class T>                                                                                                 \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, const LocalTensor<T> &b, int32_t count) {             \
    using namespace tileproof::ascend;                                                                               \
    require_type<PrimT<T>, __VA_ARGS__>(#name);                                                                      \
    map_lanes(#name, recipe, {to, a, b}, counted(count), 1);                                                         \
  }

namespace AscendC {

TILEPROOF_UNARY(Exp, "a exp", half, float)
TILEPROOF_BINARY(Add, "a b add", half, float, int16_t, int32_t)

}  // namespace AscendC
