// The library's fills of GM. Each fills the start of the stack, and copies that out as often as it must.
#pragma once

#include <tileproof/library/call.h>

namespace tileproof::ascend::library {

// `value` has the bits of an element, and `pattern` has them again and again.
inline void fill_gm(const char *name, const View &to, const Operand &value, uint64_t pattern, int64_t most_bytes) {
  if (!is_vector_core()) return;
  const Scratch scratch;
  const int64_t width = to.element_bytes();
  const int64_t bytes = least(scratch.units(name, width) * width, most_bytes);
  const View staged = scratch.first(1).as(to.type).first(bytes / width);
  // An earlier copy may still be reading those bytes, but it is not harmed by the value that they already have.
  auto &filled = state().filled_stack;
  const bool is_again = filled.address == start_of(staged) && filled.pattern == pattern;
  const int64_t kept = is_again ? least(filled.bytes, bytes) : 0;
  filled = {start_of(staged), is_again ? greatest(filled.bytes, bytes) : bytes, pattern};
  Routine(name, PIPE_V).of_library().map(staged.skip(kept / width).first((bytes - kept) / width), "a", {value});
  state().mask = {};
  order(PIPE_V, PIPE_MTE3);
  Routine store(name, PIPE_MTE3);
  store.of_library();
  const AtomicMode &mode = state().atomic;
  if (mode.function && mode.type != to.type) unmodelled("`", name, "` in an atomic mode for another type");
  if (mode.function) store.atomic(mode);
  const int64_t rounds = to.count() / staged.count();
  const int64_t whole = rounds * staged.count();
  store.copy(to.first(whole), rows_of(staged, rounds, staged.count(), 0));
  store.copy(to.skip(whole).first(to.count() - whole), staged.first(to.count() - whole));
}

template <class T>
void fill_gm(const char *name, const AscendC::GlobalTensor<T> &to, uint64_t count, T value, int64_t most_bytes) {
  const uint64_t pattern = bits_of(value) * (~uint64_t{0} / Unsigned<sizeof(T)>(~uint64_t{0}));
  fill_gm(name, view_of(to).first(count), bits_of(value), pattern, most_bytes);
}

}  // namespace tileproof::ascend::library

namespace AscendC {

// Nothing waits for its copies.
template <class T>
void InitOutput(const GlobalTensor<T> &to, uint32_t count, tileproof::ascend::Scalar<T> value = 0) {
  using namespace tileproof::ascend;
  library::fill_gm("InitOutput", to, count, value, 255 * block_bytes);
}

template <class T>
void Fill(const GlobalTensor<T> &to, uint64_t count, tileproof::ascend::Scalar<T> value) {
  using namespace tileproof::ascend;
  library::fill_gm("Fill", to, count, value, 255 * repeat_bytes);
  if (!is_cube()) barrier(PIPE_MTE3);
}

template <class T>
void InitGlobalMemory(const GlobalTensor<T> &to, uint64_t count, tileproof::ascend::Scalar<T> value) {
  Fill(to, count, value);
}

}  // namespace AscendC
