// The operators of LocalTensor. One does its work when it is assigned, on as many elements as the result has.
#pragma once

#include <tileproof/elementwise.h>
#include <tileproof/vector/comparisons.h>

namespace tileproof::ascend {

template <class Work>
struct Deferred {
  Work store_in;
};

template <class Work>
Deferred<Work> deferred(Work work) {
  return {work};
}

}  // namespace tileproof::ascend

#define TILEPROOF_OPERATOR(symbol, ...)                                                  \
  template <class T>                                                                     \
  auto operator symbol(const LocalTensor<T> &a, const LocalTensor<T> &b) {               \
    return tileproof::ascend::deferred([a, b](const auto &to) { __VA_ARGS__; });         \
  }
#define TILEPROOF_COMPARISON(symbol, mode) TILEPROOF_OPERATOR(symbol, Compare(to, a, b, CMPMODE::mode, a.GetSize()))

namespace AscendC {

TILEPROOF_OPERATOR(+, Add(to, a, b, to.GetSize()))
TILEPROOF_OPERATOR(-, Sub(to, a, b, to.GetSize()))
TILEPROOF_OPERATOR(*, Mul(to, a, b, to.GetSize()))
TILEPROOF_OPERATOR(/, Div(to, a, b, to.GetSize()))
TILEPROOF_OPERATOR(&, And(to, a, b, to.GetLength() / 2))
TILEPROOF_OPERATOR(|, Or(to, a, b, to.GetLength() / 2))
TILEPROOF_COMPARISON(<, LT)
TILEPROOF_COMPARISON(>, GT)
TILEPROOF_COMPARISON(==, EQ)
TILEPROOF_COMPARISON(<=, LE)
TILEPROOF_COMPARISON(>=, GE)
TILEPROOF_COMPARISON(!=, NE)

}  // namespace AscendC

#undef TILEPROOF_OPERATOR
#undef TILEPROOF_COMPARISON
