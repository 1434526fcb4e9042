// The library's routines that have no model. A file that names one compiles, and a launch that calls it is undecided.
#pragma once

#include <tileproof/library/call.h>

// It takes the routine's own template parameters after its name.
#define TILEPROOF_UNMODELLED(name, ...)                                                             \
  template <class T, __VA_ARGS__, class... Rest>                                                    \
  void name(const LocalTensor<T> &, const Rest &...) {                                              \
    if (tileproof::ascend::library::is_vector_core()) tileproof::ascend::unmodelled("`" #name "`"); \
  }

namespace AscendC {

TILEPROOF_UNMODELLED(ConfusionTranspose, bool = false)
TILEPROOF_UNMODELLED(Digamma, bool = false)
TILEPROOF_UNMODELLED(Lgamma, bool = false)
TILEPROOF_UNMODELLED(ReduceAll, class, bool = false)
TILEPROOF_UNMODELLED(ReduceAny, class, bool = false)
TILEPROOF_UNMODELLED(ReduceProd, class, bool = false)
TILEPROOF_UNMODELLED(ReduceXorSum, bool = false)

}  // namespace AscendC

#undef TILEPROOF_UNMODELLED
