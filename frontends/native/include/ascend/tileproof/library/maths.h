// The library's mathematical functions.
#pragma once

#include <tileproof/library/formula.h>

namespace tileproof::ascend::library {

constexpr Formula rounded(Rounding rounding, unsigned habits) {
  return {{"a round"}, 1, 0, widens | habits, 32, rounding};
}

constexpr Formula periodic(const char *recipe, bool reuses) {
  return {{recipe}, 4, reuses ? 2 : 3, widens | fences | (reuses ? spoils_source : 0u)};
}

// Above 4 a continued fraction stands in for a difference that would cancel.
constexpr const char *erfc_recipe =
    "a 4 less a f64 erf -1 mul 1 add f32 a f64 a f64 mul -1 mul exp f32 0.5641895835477563 mul "
    "a 0.5 a 1 a 1.5 a 2 a 2.5 a 3 a div add div add div add div add div add div add div select";

// The size is that of `exp(b · ln |a|)`. The sign and the special cases are those of C's `pow`.
constexpr const char *power_recipe = "c d unordered d c d copy-sign select";

inline void power(const View &to, const Operand &base, const Operand &exponent, const Scratch &scratch, int64_t count) {
  const bool is_of_tensors = base.is_view && exponent.is_view;
  constexpr unsigned habits = widens | fences | keeps_constants;
  Formula formula = {{"a abs log b mul exp", "a b pow", power_recipe}, 7, 5 - is_of_tensors, habits | spares_second};
  if (!base.is_view) {
    formula = {{"b abs log a mul exp", "b a pow", power_recipe}, 7, 5, habits | spares_first};
  } else if (to.type == element_code<float>() && start_of(base.view) == start_of(to)) {
    // In place, the sign of the base is gone before it is looked at.
    formula.recipes[1] = "a abs b pow";
  }
  if (to.type == element_code<int32_t>()) {
    formula = {{base.is_view ? "a b pow" : "b a pow"}, 0, is_of_tensors ? 6 : 7, fences};
    // The scalar unit steers its loop.
    order(PIPE_V, PIPE_S);
    if (base.is_view && start_of(base.view) == start_of(to)) unmodelled("`Power` of integers in place");
  }
  apply("Power", formula, to, {base.is_view ? base : exponent, base.is_view ? exponent : base}, scratch, count);
}

// In place, a bit that only the overwritten source has is lost. Kernels rely on its having none.
inline const char *xor_recipe(const View &to, const View &a, const View &b) {
  return start_of(to) == start_of(a) ? "a not b and" : start_of(to) == start_of(b) ? "b not a and" : "a b xor";
}

// A number in the type that a routine works on `T` in.
template <class T>
Operand working_number(T number) {
  return std::conditional_t<std::is_same_v<T, half>, float, T>(number);
}

// The power of the whole part, times so many terms of the series for the rest.
inline View exp_by_series(Call &call, const View &source, int terms) {
  const View whole = call.value(source.type, source.count(), "a round", {source}, down);
  const View rest = call.value("a b sub", {source, whole});
  const View term = call.value("a", {rest});
  const View sum = call.value("a 1 add", {rest});
  for (int degree = 2; degree <= terms; ++degree) {
    call.map(term, "a b mul c mul", {rest, term, 1.0f / degree}).map(sum, "a b add", {sum, term});
  }
  return call.value("a b exp mul", {sum, whole});
}

}  // namespace tileproof::ascend::library

namespace AscendC {

TILEPROOF_FORMULA(Log, {{"a log"}, 0, 0})
TILEPROOF_FORMULA(Log2, {{"a log 1.4426950408889634 mul"}, 1, 0, widens | fences_if_widened})
TILEPROOF_FORMULA(Log10, {{"a log 0.43429448190325176 mul"}, 0, 0})
TILEPROOF_FORMULA(Floor, rounded(down, fences_if_widened))
TILEPROOF_FORMULA(Ceil, rounded(up, fences))
TILEPROOF_FORMULA(Round, rounded(to_even, fences_if_widened))
TILEPROOF_FORMULA(Trunc, rounded(to_zero, fences))
TILEPROOF_FORMULA(Frac, {{"a a round sub"}, 2, 0, widens | fences | spares_first, 32, to_zero})
TILEPROOF_FORMULA(Sign, {{"a 0 greater 1 a 0 less -1 0 select select"}, 3, 3, fences | spares_first | keeps_masks})
TILEPROOF_FORMULA(Sinh, {{"a -0.6931471805599453 add exp a -1 mul -0.6931471805599453 add exp sub"},
                         2, 1, widens | fences})
TILEPROOF_FORMULA(Cosh, {{"a -0.6931471805599453 add exp", "b 0.25 b div add"}, 3, 2, widens | fences})
TILEPROOF_FORMULA(Atanh, {{"a 1 add 1 a sub div log 0.5 mul"}, 2, 1, widens | fences | packs})
TILEPROOF_FORMULA(Acosh, {{"a a a mul -1 add sqrt add", "b b b div mul log"}, 2, 1, widens | fences | packs})

// The vendor's are polynomials. These are the functions that they approximate.
TILEPROOF_FORMULA(Erf, {{"a erf"}, 4, 3, widens | fences})
TILEPROOF_FORMULA(Erfc, {{erfc_recipe}, 6, 5, widens | fences})
TILEPROOF_FORMULA(Sin, periodic("a sin", reuses))
TILEPROOF_FORMULA(Cos, periodic("a cos", reuses))
TILEPROOF_FORMULA(Tan, {{"a tan"}, 5, 4, widens | fences | packs})
TILEPROOF_FORMULA(Atan, {{"a atan"}, 6, 5, widens | fences})
TILEPROOF_FORMULA(Asin, {{"a f32 a f32 1 add a f32 -1 mul 1 add mul sqrt atan2 result"}, 6, 2, fences | spares_first})
TILEPROOF_FORMULA(Acos, {{"a f32 1 add a f32 -1 mul 1 add mul sqrt a f32 atan2 result"}, 6, 2, spares_first})
TILEPROOF_FORMULA(Asinh, {{"a f64 abs a f64 a f64 mul 1 add sqrt add log f32 a copy-sign"},
                          3, 3, widens | fences | packs})

TILEPROOF_FORMULA_OF_TWO(Fmod, (half, float),
                         {{"a b div", "c round", "d b mul", "a e sub"}, 3, 0, widens | fences | spares_both | packs, 32,
                          to_zero})
TILEPROOF_FORMULA_OF_TWO(Xor, (int16_t, uint16_t), {{xor_recipe(view_of(to), view_of(a), view_of(b))}, 1, 1, fences})

#define TILEPROOF_POWER(Base, base_operand, Exponent, exponent_operand, sized)                   \
  template <class T, bool = false>                                                               \
  void Power(const LocalTensor<T> &to, Base base, Exponent exponent,                             \
             const tileproof::ascend::library::Scratch &scratch, uint32_t count) {               \
    using namespace tileproof::ascend;                                                           \
    require_type<T, half, float, int32_t>("Power");                                              \
    library::power(view_of(to), base_operand(base), exponent_operand(exponent), scratch, count); \
  }                                                                                              \
  TILEPROOF_SHORT_FORMS(Power, (Base base, Exponent exponent), (base, exponent), sized)

TILEPROOF_POWER(const LocalTensor<T> &, view_of, const LocalTensor<T> &, view_of, base)
TILEPROOF_POWER(const LocalTensor<T> &, view_of, tileproof::ascend::Scalar<T>, library::working_number, base)
TILEPROOF_POWER(tileproof::ascend::Scalar<T>, library::working_number, const LocalTensor<T> &, view_of, exponent)

#undef TILEPROOF_POWER

template <class T, uint8_t terms, bool reuses = false>
void Exp(const LocalTensor<T> &to, const LocalTensor<T> &a, const tileproof::ascend::library::Scratch &scratch,
         uint32_t count) {
  using namespace tileproof::ascend::library;
  constexpr Formula plain = {{"a exp"}, 0, 0};
  constexpr Formula series = {{}, 4, reuses ? 2 : 3, widens | fences | (reuses ? spoils_source : 0u), 32 / sizeof(T),
                              0, exp_by_series, terms};
  apply_to_floats("Exp", terms ? series : plain, to, {tileproof::ascend::view_of(a)}, scratch, count);
}

template <class T, uint8_t terms, bool reuses = false>
void Exp(const LocalTensor<T> &to, const LocalTensor<T> &a, uint32_t count) {
  Exp<T, terms, reuses>(to, a, tileproof::ascend::library::Scratch(), count);
}

template <class T, class U, bool = false>
void Axpy(const LocalTensor<T> &to, const LocalTensor<U> &a, tileproof::ascend::Scalar<U> factor,
          const LocalTensor<uint8_t> &scratch, uint32_t count) {
  using namespace tileproof::ascend::library;
  using tileproof::ascend::view_of;
  tileproof::ascend::require_type<U, half, T>("Axpy");
  apply_to_floats("Axpy", {{sizeof(U) == 2 ? "a b mul c add" : "a b c fma"}, 2, sizeof(U) == 2,
                           widens | fences_if_widened},
                  to, {view_of(a), float(factor), view_of(to)}, scratch, count);
}

// Neither uses its scratch.
#define TILEPROOF_CLAMP(name, recipe)                                                                                \
  template <class T, bool = false>                                                                                   \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, tileproof::ascend::Scalar<T> bound, uint32_t count) { \
    using namespace tileproof::ascend::library;                                                                      \
    apply_to_floats(#name, {{recipe}, 0, 0}, to, {tileproof::ascend::view_of(a), bound}, {}, count);                 \
  }                                                                                                                  \
  template <class T, bool = false>                                                                                   \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, const LocalTensor<uint8_t> &,                         \
            tileproof::ascend::Scalar<T> bound, uint32_t count) {                                                    \
    name(to, a, bound, count);                                                                                       \
  }

TILEPROOF_CLAMP(ClampMax, "a b min")
TILEPROOF_CLAMP(ClampMin, "a b max")

#undef TILEPROOF_CLAMP

}  // namespace AscendC
