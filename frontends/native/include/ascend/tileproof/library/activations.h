// The library's activations.
#pragma once

#include <tileproof/library/formula.h>

namespace tileproof::ascend::library {

// Where speed is asked for, a quotient is a product with a reciprocal.
constexpr Formula gelu(bool is_fast) {
  const char *quotient = is_fast ? "a c reciprocal mul" : "a c div";
  return {{"a a a a mul mul 0.044715 mul add 1.5957691216057308 mul", "b abs -1 mul exp 1 add", quotient,
           "d b 0 min exp mul"},
          2, 2, fences};
}

constexpr Formula faster_gelu(bool is_fast) {
  return {{"a -1.702 mul exp 1 add", is_fast ? "a b reciprocal mul" : "a b div"}, 1, 1, fences | shares_result};
}

constexpr Formula faster_gelu_v2(bool is_fast) {
  return {{"a 0.7071 mul abs 1.769 min -1.769 add", "a 1e-12 add", is_fast ? "c c abs reciprocal mul" : "c c abs div",
           "a b b mul -0.1444 mul 0.5 add d mul 0.5 add mul"},
          3, 3, fences};
}

// To work on half as float takes one more slab.
constexpr Formula with_precision(Formula formula, bool is_high) {
  formula.half_slabs += is_high;
  formula.habits |= is_high ? widens : 0;
  return formula;
}

}  // namespace tileproof::ascend::library

#define TILEPROOF_GELU(name, formula)                                                                              \
  template <class T, bool is_precise = false, bool is_fast = false>                                                \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, const tileproof::ascend::library::Scratch &scratch, \
            uint32_t count) {                                                                                      \
    using namespace tileproof::ascend;                                                                             \
    library::apply_to_floats(#name, with_precision(library::formula(is_fast), is_precise), to, {view_of(a)},       \
                             scratch, count);                                                                      \
  }                                                                                                                \
  template <class T, bool is_precise = false, bool is_fast = false>                                                \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, uint32_t count) {                                   \
    name<T, is_precise, is_fast>(to, a, {}, count);                                                                \
  }

namespace AscendC {

TILEPROOF_GELU(Gelu, gelu)
TILEPROOF_GELU(FasterGelu, faster_gelu)
TILEPROOF_GELU(FasterGeluV2, faster_gelu_v2)

TILEPROOF_FORMULA(Sigmoid, {{"1 a -1 mul exp 1 add div"}, 1, 1, fences | shares_source, 1})
TILEPROOF_FORMULA(Tanh, {{"a 8.8 min -8.8 max 2 mul exp", "b -1 add b 1 add div"},
                         2, 1, widens | fences | shares_source})

TILEPROOF_FORMULA_OF_TWO(GeGLU, (half, float),
                         {{"b b mul 22.363860002236 add b mul -0.0713548162726 mul", "a b c exp 1 add div mul"},
                          2, 0, widens | fences | spares_both | packs, 16})
TILEPROOF_FORMULA_OF_TWO(ReGlu, (half, bfloat16_t, float), {{"a b 0 max mul"}, 3, 0, widens | fences | spares_first})

template <class T, bool = false>
void Silu(const LocalTensor<T> &to, const LocalTensor<T> &a, uint32_t count) {
  using namespace tileproof::ascend::library;
  apply_to_floats("Silu", {{"a a -1 mul exp 1 add div"}, 0, 0, fences | spares_first}, to,
                  {tileproof::ascend::view_of(a)}, {}, count);
}

template <class T, bool = false>
void Swish(const LocalTensor<T> &to, const LocalTensor<T> &a, uint32_t count, tileproof::ascend::Scalar<T> beta) {
  using namespace tileproof::ascend::library;
  apply_to_floats("Swish", {{"a a b mul exp 1 add div"}, 0, 0, fences | spares_first}, to,
                  {tileproof::ascend::view_of(a), T(-beta)}, {}, count);
}

template <class T, bool = false>
void SwiGLU(const LocalTensor<T> &to, const LocalTensor<T> &a, const LocalTensor<T> &gate, float beta,
            const tileproof::ascend::library::Scratch &scratch, uint32_t count) {
  using namespace tileproof::ascend::library;
  using tileproof::ascend::view_of;
  apply_to_floats("SwiGLU", {{"a b b c mul exp 1 add div mul"}, 3, 0, widens | fences | spares_both | packs, 16}, to,
                  {view_of(a), view_of(gate), -beta}, scratch, count);
}
TILEPROOF_SHORT_FORMS(SwiGLU, (const LocalTensor<T> &a, const LocalTensor<T> &gate, float beta), (a, gate, beta), a)

}  // namespace AscendC

#undef TILEPROOF_GELU
