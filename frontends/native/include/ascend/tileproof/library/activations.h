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

}  // namespace tileproof::ascend::library

#define TILEPROOF_GELU(name, formula)                                                                               \
  template <class T, bool is_precise = false, bool is_fast = false>                                                 \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, const tileproof::ascend::library::Scratch &scratch,  \
            uint32_t count) {                                                                                       \
    using namespace tileproof::ascend;                                                                              \
    library::apply_to_floats(#name, with_precision(library::formula(is_fast), is_precise), to, {view_of(a)},        \
                             scratch, count);                                                                       \
  }                                                                                                                 \
  template <class T, bool is_precise = false, bool is_fast = false>                                                 \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, uint32_t count) {                                    \
    name<T, is_precise, is_fast>(to, a, {}, count);                                                                 \
  }

namespace AscendC {

TILEPROOF_GELU(Gelu, gelu)
TILEPROOF_GELU(FasterGelu, faster_gelu)
TILEPROOF_GELU(FasterGeluV2, faster_gelu_v2)

}  // namespace AscendC

#undef TILEPROOF_GELU
