// tileproof's own header for BANG C's chains of vector operations. Each step is rounded, and takes a scalar.
#pragma once

#include <bang.h>

namespace bang::experimental {

template <class T>
class fusor {
 public:
  TILEPROOF_UNWATCHED fusor(T *to, const T *from, size_t count) : to(to), from(from), count(count) {}

#define TILEPROOF_STEP(name)                               \
  TILEPROOF_UNWATCHED fusor name(T scalar) const {         \
    __bang_##name##_scalar(to, from, scalar, count);       \
    return {to, to, count};                                \
  }                                                        \
  TILEPROOF_UNWATCHED fusor name(const T *) const {        \
    tileproof::call("fusor::" #name " of a vector");       \
    return *this;                                          \
  }
  TILEPROOF_STEP(add)
  TILEPROOF_STEP(sub)
  TILEPROOF_STEP(mul)
#undef TILEPROOF_STEP

  TILEPROOF_UNWATCHED fusor sqrt() const {
    __bang_sqrt(to, from, count);
    return {to, to, count};
  }

 private:
  T *to;
  const T *from;
  size_t count;
};

}  // namespace bang::experimental
