// The cube core's basic API: loads into L1 and L0, Mmad, and the fixpipe.
#pragma once

#include <tileproof/cube_copies.h>
#include <tileproof/cube_loads.h>
#include <tileproof/cube_windows.h>
#include <tileproof/fixpipe.h>
#include <tileproof/fixpipe_bursts.h>

namespace AscendC {

struct MmadParams {
  MmadParams() {}
  MmadParams(uint16_t m, uint16_t n, uint16_t k, bool adds_on, int32_t, bool, bool, bool)
      : m(m), n(n), k(k), isBias(adds_on) {}
  MmadParams(uint16_t m, uint16_t n, uint16_t k, uint8_t unit_flag, bool starts_from_bias, bool starts_from_zero)
      : m(m), n(n), k(k), unitFlag(unit_flag), cmatrixSource(starts_from_bias), cmatrixInitVal(starts_from_zero) {}

  uint16_t m = 0, n = 0, k = 0;
  bool isBias = false;
  int32_t fmOffset = 0;
  bool enSsparse = false, enWinogradA = false, enWinogradB = false;
  uint8_t unitFlag = 0;
  bool kDirectionAlign = false;
  bool cmatrixSource = false;
  bool cmatrixInitVal = true;
};

enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };

}  // namespace AscendC

namespace tileproof::ascend {

// L0A has bands of 16 rows, and each band has its fractals in order. A single row is plain instead.
inline View left_factor(Routine &routine, const View &first, const AscendC::MmadParams &how) {
  if (how.m == 1) return first.first(how.k);
  const int64_t strip = block_bytes / first.element_bytes();
  const int64_t bands = ceil_div(how.m, fractal_rows);
  const int64_t strips = ceil_div(how.k, strip);
  const int64_t band_width = align_up(strips * strip, how.kDirectionAlign ? fractal_rows : 1);
  const View padded = first.with_axes(
      {{bands, fractal_rows * band_width}, {fractal_rows, strip}, {strips, fractal_rows * strip}, {strip}});
  if (how.k % strip == 0) return padded;
  const View dense = routine.temporary(first.type, padded.count());
  routine.copy(dense, padded);
  return dense.with_axes({{bands * fractal_rows, strips * strip}, {how.k}});
}

// It makes whole fractals of sums, so their padding has products of the factors' padding. `bias` may have no type.
inline void multiply_fractals(const View &to, const View &a, const View &b, const View &bias, bool adds_on,
                              const AscendC::MmadParams &how) {
  if (how.m == 0 || how.n == 0 || how.k == 0) return;
  if (how.m > 4095 || how.n > 4095 || how.k > 4095) misuse("`Mmad` is given a size of over 4095");
  const int64_t height = align_up(how.m, fractal_rows);
  const int64_t width = align_up(how.n, fractal_rows);
  const int64_t strip = block_bytes / b.element_bytes();
  const View sums = striped_matrix(to.aligned_to(64), how.m == 1 ? 1 : height, width, fractal_rows, height).by_rows();
  {
    Routine routine("Mmad", PIPE_M);
    routine.stepwise().unit_flag(sums, how.unitFlag & 3);
    const View left = left_factor(routine, a.aligned_to(fractal_bytes), how);
    const View right = elements_of(routine, striped_matrix(b.aligned_to(fractal_bytes), width, how.k, strip, width));
    if (state().cube.is_in_hf32 && a.type == element_code<float>()) {
      adds_on ? routine.unknown(sums, {left, right, sums}) : routine.unknown(sums, {left, right});
    } else if (bias.type) {
      routine.product(sums, left, right, how.k, bias.aligned_to(64).first(width));
    } else {
      adds_on ? routine.product(sums, left, right, how.k, sums) : routine.product(sums, left, right, how.k);
    }
  }
  // The next product cannot overtake a large one.
  if (how.m / fractal_rows * (how.n / fractal_rows) >= 10) order(PIPE_M, PIPE_M);
}

template <class Sum, class A, class B>
void require_product_types() {
  tileproof_uses_cube_core();
  if (!is_one_of<A, half, bfloat16_t, float, int8_t> || !std::is_same_v<A, B> || !std::is_same_v<Sum, SumOf<A>>) {
    if (is_cube()) unmodelled("An `Mmad` of these types");
  }
}

}  // namespace tileproof::ascend

namespace AscendC {

template <class Sum, class A, class B>
void Mmad(const LocalTensor<Sum> &to, const LocalTensor<A> &a, const LocalTensor<B> &b, const MmadParams &how) {
  using namespace tileproof::ascend;
  require_product_types<PrimT<Sum>, PrimT<A>, PrimT<B>>();
  if (!is_cube()) return;
  const bool adds_on = how.isBias || !how.cmatrixInitVal;
  // With no tensor for it, the bias is at the start of its table.
  const View table = view_of(LocalTensor<Sum>(TPosition::C2, 0, 0));
  multiply_fractals(view_of(to), view_of(a), view_of(b), adds_on && how.cmatrixSource ? table : View{}, adds_on, how);
}

template <class Sum, class A, class B, class Bias>
void Mmad(const LocalTensor<Sum> &to, const LocalTensor<A> &a, const LocalTensor<B> &b, const LocalTensor<Bias> &bias,
          const MmadParams &how) {
  using namespace tileproof::ascend;
  require_product_types<PrimT<Sum>, PrimT<A>, PrimT<B>>();
  if (!is_cube()) return;
  if (bias.memory() != Hardware::BIAS) unmodelled("An `Mmad` whose bias is not in C2");
  const View start = how.cmatrixInitVal ? View{} : view_of(bias).template as<PrimT<Sum>>();
  multiply_fractals(view_of(to), view_of(a), view_of(b), start, false, how);
}

inline void SetHF32Mode(bool is_on) { tileproof::ascend::state().cube.is_in_hf32 = is_on; }
inline void SetHF32Mode(HF32Mode mode) { SetHF32Mode(mode == HF32Mode::ENABLE); }

// No result in HF32 is known, however it is rounded.
inline void SetHF32TransMode(bool) {}
inline void SetHF32TransMode(HF32TransMode) {}

// These choose only the order in which a product makes its fractals.
inline void SetMMLayoutTransform(bool) {}
inline void SetMMRowMajor() {}
inline void SetMMColumnMajor() {}

}  // namespace AscendC
