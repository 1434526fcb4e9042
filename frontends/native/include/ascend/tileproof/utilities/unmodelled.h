// The calls of the API that have no meaning here. Each compiles, and makes a launch that reaches it undecided.
#pragma once

#include <tileproof/core.h>

// Any other overload is a better match. Its template arguments may be types, values, or some of each in that order.
#define TILEPROOF_UNMODELLED_WITH(name, ...) \
  template <__VA_ARGS__>                     \
  ::tileproof::Anything name(...) {          \
    ::tileproof::ascend::unmodelled("This form of `" #name "`"); \
  }
#define TILEPROOF_UNMODELLED(name)                               \
  TILEPROOF_UNMODELLED_WITH(name, class...)                      \
  TILEPROOF_UNMODELLED_WITH(name, auto, auto...)                 \
  TILEPROOF_UNMODELLED_WITH(name, class, auto, auto...)          \
  TILEPROOF_UNMODELLED_WITH(name, class, class, auto, auto...)

namespace AscendC {

TILEPROOF_UNMODELLED(AddDeqRelu)
TILEPROOF_UNMODELLED(Divs)
TILEPROOF_UNMODELLED(Scatter)
TILEPROOF_UNMODELLED(Subs)
TILEPROOF_UNMODELLED(DeepNorm)
TILEPROOF_UNMODELLED(BatchNorm)
TILEPROOF_UNMODELLED(GroupNorm)
TILEPROOF_UNMODELLED(LayerNormGrad)
TILEPROOF_UNMODELLED(LayerNormGradBeta)
TILEPROOF_UNMODELLED(SoftmaxFlashV3)
TILEPROOF_UNMODELLED(LoadDataWithSparse)
TILEPROOF_UNMODELLED(MmadImpl)
TILEPROOF_UNMODELLED(MmadWithSparse)
TILEPROOF_UNMODELLED(InitDetermineComputeWorkspace)
TILEPROOF_UNMODELLED(NotifyNextBlock)
TILEPROOF_UNMODELLED(WaitPreBlock)
TILEPROOF_UNMODELLED(SetCtrlSpr)
TILEPROOF_UNMODELLED(GetCtrlSpr)

}  // namespace AscendC

#undef TILEPROOF_UNMODELLED
#undef TILEPROOF_UNMODELLED_WITH
