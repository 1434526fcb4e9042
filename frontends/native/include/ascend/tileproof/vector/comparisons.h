// Comparisons into bits, selection by bits, and the register that may hold those.
#pragma once

#include <tileproof/lanes.h>

namespace AscendC {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

}  // namespace AscendC

namespace tileproof::ascend {

template <class T>
const char *comparison(const char *name, AscendC::CMPMODE mode) {
  constexpr const char *recipes[] = {"a b less",       "a b greater",       "a b equal",
                                     "a b less-equal", "a b greater-equal", "a b not-equal"};
  require_type<T, half, float, int32_t>(name);
  const bool is_lacked = mode > AscendC::CMPMODE::NE || (std::is_integral_v<T> && mode != AscendC::CMPMODE::EQ);
  if (is_lacked && !is_cube()) misuse("the 910B has no `", name, "` of ", name_of_type<T>(), " in this mode");
  return is_lacked ? "" : recipes[static_cast<int>(mode)];
}

// It takes whole repeats, whatever the mask is, and its bits are contiguous.
template <class T>
void compare(const char *name, const View &to, const Strided &a, const Strided &b, AscendC::CMPMODE mode,
             int64_t repeats) {
  map_lanes(name, comparison<T>(name, mode), {to.as<Bit>(), a, b}, Mask{}, repeats);
}

inline View compare_register() { return view_of(state().vector.compared).as<Bit>(); }

template <class T>
void compare_into_register(const char *name, const Strided &a, const Strided &b, AscendC::CMPMODE mode,
                           const Mask &mask) {
  constexpr int64_t lanes = repeat_bytes / sizeof(T);
  if (is_cube()) return;
  if (mask.is_count && mask.words[0] > lanes) unmodelled("`", name, "` of several repeats into the register");
  map_lanes(name, comparison<T>(name, mode), {compare_register(), a, b}, mask, 1);
  state().vector.known_compared = first_repeat_of(mask, lanes);
}

inline void load_compare_register(const char *name, const View &from) {
  tileproof_uses_vector_core();
  fetch(name, PIPE_V, state().vector.compared, from.as<uint8_t>().first(16).aligned_to(16));
  state().vector.known_compared = lowest_bits(128);
}

inline void store_compare_register(const char *name, const View &to) {
  tileproof_uses_vector_core();
  const View bits = to.as<Bit>().aligned_to(16);
  const Bits known = state().vector.known_compared;
  Routine routine(name, PIPE_V);
  each_run(known, 128, [&](int64_t first, int64_t count) {
    routine.copy(bits.skip(first).first(count), compare_register().skip(first).first(count));
  });
  each_run(~known, 128, [&](int64_t first, int64_t count) { routine.unknown(bits.skip(first).first(count)); });
}

inline void require_compared(const char *name, Bits needed) {
  const bool is_known = (needed & ~state().vector.known_compared) == 0;
  if (!is_known && !is_cube()) unmodelled("`", name, "` by bits of the compare register that the kernel has not set");
}

template <class T>
T in_compare_register(const char *name) {
  require_compared(name, lowest_bits(8 * sizeof(T)));
  T value;
  __builtin_memcpy(&value, state().vector.compared, sizeof value);
  return value;
}

template <class T>
void select(const char *name, const Strided &to, const Strided &bits, const Strided &a, const Strided &b,
            const Mask &mask, int64_t repeats) {
  require_type<T, half, float>(name);
  map_lanes(name, "a b c select", {to, bits, a, b}, mask, repeats);
}

// The register has the bits of every repeat, or the number, or the address of the bits.
// With a number, `b` has the bits.
template <class T>
void select_by_register(const char *name, const Strided &to, const Strided &a, const Strided &b, AscendC::SELMODE mode,
                        int64_t repeats) {
  const Mask &mask = state().mask;
  if (mode == AscendC::SELMODE::VSEL_CMPMASK_SPR) {
    require_compared(name, first_repeat_of(mask, repeat_bytes / sizeof(T)));
    select<T>(name, to, {compare_register(), 1, 0}, a, b, mask, repeats);
  } else if (mode == AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE) {
    select<T>(name, to, b.operand.view.as<Bit>(), a, in_compare_register<T>(name), mask, repeats);
  } else {
    View bits = view_at<Bit>(in_compare_register<uint32_t>(name));
    bits.address |= to.operand.view.address & of_tensor;
    select<T>(name, to, bits, a, b, mask, repeats);
  }
}

// The library loads the register first. A number or an address gets there through its own 8 KiB at the end of UB.
inline Strided prepare_selection(const View &bits, const Strided &b, AscendC::SELMODE mode, int64_t spoiled_bytes) {
  constexpr uint32_t of_library = 184 << 10;
  tileproof_uses_vector_core();
  if (b.operand.is_view == (mode == AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE) && !is_cube()) {
    misuse("`Select` takes a number in VSEL_TENSOR_SCALAR_MODE, and in no other mode");
  }
  const bool is_repeated = mode == AscendC::SELMODE::VSEL_CMPMASK_SPR;
  View spare = view_at<uint8_t>(of_library).first(spoiled_bytes);
  spare.address |= of_tensor;
  if (!is_repeated) Routine("Select", PIPE_V).spoil(spare);
  order(PIPE_V, PIPE_V);
  state().vector.known_compared = 0;
  return {bits.as<Bit>(), 1, is_repeated ? 0 : Strided::contiguous};
}

template <class T>
void select_masked(const Strided &to, const View &bits, const Strided &a, const Strided &b, AscendC::SELMODE mode,
                   const GivenMask &mask, int64_t repeats) {
  const Strided chosen = prepare_selection(bits, b, mode, 32 * (b.operand.is_view ? sizeof(uint32_t) : sizeof(T)));
  select<T>("Select", to, chosen, a, b, mask_of<true>(mask), repeats);
}

template <class T>
void select_counted(const Strided &to, const View &bits, const Strided &a, const Strided &b, AscendC::SELMODE mode,
                    uint32_t count) {
  const Strided chosen = prepare_selection(bits, b, mode, 32 * (b.operand.is_view ? sizeof(uint32_t) : sizeof(T)));
  select<T>("Select", to, chosen, a, b, counted(count), 1);
  if (b.operand.is_view) order(PIPE_V, PIPE_V);
}

}  // namespace tileproof::ascend

// The count form leaves out a last repeat that is not whole.
#define TILEPROOF_WITH_NUMBER(name)                                                                                  \
  template <class T, class U, bool = true>                                                                           \
  void name(const LocalTensor<U> &to, const LocalTensor<T> &a, tileproof::ascend::Scalar<T> b, CMPMODE mode,         \
            tileproof::ascend::GivenMask, uint8_t repeats, const UnaryRepeatParams &by) {                            \
    using namespace tileproof::ascend;                                                                               \
    compare<PrimT<T>>(#name, view_of(to), source(a, by), b, mode, repeats);                                          \
  }                                                                                                                  \
  template <class T, class U>                                                                                        \
  void name(const LocalTensor<U> &to, const LocalTensor<T> &a, tileproof::ascend::Scalar<T> b, CMPMODE mode,         \
            uint32_t count) {                                                                                        \
    using namespace tileproof::ascend;                                                                               \
    compare<PrimT<T>>(#name, view_of(to), a, b, mode, count * sizeof(PrimT<T>) / repeat_bytes);                      \
  }

namespace AscendC {

TILEPROOF_WITH_NUMBER(CompareScalar)
TILEPROOF_WITH_NUMBER(Compares)

template <class T, class U, bool = true>
void Compare(const LocalTensor<U> &to, const LocalTensor<T> &a, const LocalTensor<T> &b, CMPMODE mode,
             tileproof::ascend::GivenMask, uint8_t repeats, const BinaryRepeatParams &by) {
  using namespace tileproof::ascend;
  compare<PrimT<T>>("Compare", view_of(to), first_source(a, by), second_source(b, by), mode, repeats);
}

template <class T, class U>
void Compare(const LocalTensor<U> &to, const LocalTensor<T> &a, const LocalTensor<T> &b, CMPMODE mode, uint32_t count) {
  using namespace tileproof::ascend;
  compare<PrimT<T>>("Compare", view_of(to), a, b, mode, count * sizeof(PrimT<T>) / repeat_bytes);
}

template <class T, bool sets_mask = true>
void Compare(const LocalTensor<T> &a, const LocalTensor<T> &b, CMPMODE mode, tileproof::ascend::GivenMask mask,
             const BinaryRepeatParams &by) {
  using namespace tileproof::ascend;
  compare_into_register<PrimT<T>>("Compare", first_source(a, by), second_source(b, by), mode, mask_of<sets_mask>(mask));
}

template <class T>
void GetCmpMask(const LocalTensor<T> &to) {
  tileproof::ascend::store_compare_register("GetCmpMask", tileproof::ascend::view_of(to));
}

template <class T>
void SetCmpMask(const LocalTensor<T> &from) {
  tileproof::ascend::load_compare_register("SetCmpMask", tileproof::ascend::view_of(from));
}

// These set the mask even when told not to.
template <class T, class U, bool = true>
void Select(const LocalTensor<T> &to, const LocalTensor<U> &bits, const LocalTensor<T> &a, const LocalTensor<T> &b,
            SELMODE mode, tileproof::ascend::GivenMask mask, uint8_t repeats, const BinaryRepeatParams &by) {
  using namespace tileproof::ascend;
  select_masked<PrimT<T>>(result(to, by), view_of(bits), first_source(a, by), second_source(b, by), mode, mask,
                          repeats);
}

template <class T, class U, bool = true>
void Select(const LocalTensor<T> &to, const LocalTensor<U> &bits, const LocalTensor<T> &a,
            tileproof::ascend::Scalar<T> b, SELMODE mode, tileproof::ascend::GivenMask mask, uint8_t repeats,
            const BinaryRepeatParams &by) {
  using namespace tileproof::ascend;
  select_masked<PrimT<T>>(result(to, by), view_of(bits), first_source(a, by), b, mode, mask, repeats);
}

template <class T, class U>
void Select(const LocalTensor<T> &to, const LocalTensor<U> &bits, const LocalTensor<T> &a, const LocalTensor<T> &b,
            SELMODE mode, uint32_t count) {
  tileproof::ascend::select_counted<PrimT<T>>(to, tileproof::ascend::view_of(bits), a, b, mode, count);
}

template <class T, class U>
void Select(const LocalTensor<T> &to, const LocalTensor<U> &bits, const LocalTensor<T> &a,
            tileproof::ascend::Scalar<T> b, SELMODE mode, uint32_t count) {
  tileproof::ascend::select_counted<PrimT<T>>(to, tileproof::ascend::view_of(bits), a, b, mode, count);
}

template <class T, SELMODE mode>
void Select(const LocalTensor<T> &to, const LocalTensor<T> &a, const LocalTensor<T> &b, uint8_t repeats,
            const BinaryRepeatParams &by) {
  using namespace tileproof::ascend;
  if (mode == SELMODE::VSEL_TENSOR_SCALAR_MODE && !is_cube()) misuse("this `Select` has no VSEL_TENSOR_SCALAR_MODE");
  select_by_register<PrimT<T>>("Select", result(to, by), first_source(a, by), second_source(b, by), mode, repeats);
}

template <class T, class U>
void Select(const LocalTensor<T> &to, const LocalTensor<U> &bits, const LocalTensor<T> &a, uint8_t repeats,
            const BinaryRepeatParams &by) {
  using namespace tileproof::ascend;
  select_by_register<PrimT<T>>("Select", result(to, by), first_source(a, by), bits, SELMODE::VSEL_TENSOR_SCALAR_MODE,
                               repeats);
}

}  // namespace AscendC

#undef TILEPROOF_WITH_NUMBER
