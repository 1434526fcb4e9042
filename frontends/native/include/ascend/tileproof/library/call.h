// What the library's routines share: their scratch, their barriers, and the rules for operands that overlap.
#pragma once

#include <tileproof/lanes.h>
#include <tileproof/queues.h>

namespace tileproof::ascend::library {

// Where the library's stack ends. The last bytes of UB hold a message to the cube core.
constexpr int64_t stack_end = 192 * 1024 - 128;

// All of UB that the pipe has not given out.
inline AscendC::LocalTensor<uint8_t> stack() {
  if (!state().pipe) unmodelled("the library's stack without a `TPipe`");
  const int64_t top = state().pipe->pool.top_of(AscendC::Hardware::UB);
  return {AscendC::TPosition::VECCALC, uint32_t(top), uint32_t(top < stack_end ? stack_end - top : 0)};
}

// The tensor that a routine may use as it likes. One that is given none takes the stack.
class Scratch {
 public:
  Scratch() = default;
  template <class T>
  Scratch(const AscendC::LocalTensor<T> &given) : tensor(given.template ReinterpretCast<uint8_t>()), is_given(true) {}

  int64_t bytes() const { return bytes_tensor().GetSize(); }
  View first(int64_t count) const { return view_of(count > 0 ? bytes_tensor() : tensor).first(count); }

  // The library divides by the number of whole units, so there must be one.
  int64_t units(const char *name, int64_t unit_bytes, int64_t reserved = 0) const {
    if (bytes() >= reserved + unit_bytes) return (bytes() - reserved) / unit_bytes;
    misuse("`", name, "` needs ", reserved + unit_bytes, " bytes of scratch, and ",
           is_given ? "is given " : "UB has only ", bytes(), is_given ? "" : " left");
  }

 private:
  AscendC::LocalTensor<uint8_t> bytes_tensor() const { return is_given ? tensor : stack(); }

  AscendC::LocalTensor<uint8_t> tensor;
  bool is_given = false;
};

constexpr int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t greatest(int64_t a, int64_t b) { return a > b ? a : b; }

// Its address on the device.
inline int64_t start_of(const View &view) { return uint32_t(view.address) + view.offset * view.element_bytes(); }

inline int64_t end_of(const View &view) {
  int64_t last = 0;
  for (int axis = 0; axis < view.rank; ++axis) last += (view.axes[axis].size - 1) * view.axes[axis].stride;
  return start_of(view) + (last + 1) * view.element_bytes();
}

// Whether a row of `rows`, which has one axis or two, lies within the span of `other`. Both are in UB.
inline bool meets(const View &rows, const View &other) {
  if (rows.count() == 0 || other.count() == 0 || rows.temporary || other.temporary) return false;
  if (start_of(rows) >= end_of(other) || start_of(other) >= end_of(rows)) return false;
  if (rows.rank != 2) return true;
  for (int64_t row = 0; row < rows.axes[0].size; ++row) {
    if (meets(rows.skip(row * rows.axes[0].stride).with_axes({rows.axes[1]}), other)) return true;
  }
  return false;
}

// Whether a routine has no barrier on the vector pipe, has some within it, or also ends with one.
enum class End { bare, open, fenced };

// The barriers within a routine come after its first look at its source, and before all else that it does.
class Barriers {
 protected:
  Barriers(const char *name, const View &source, End end) : end(end) {
    if (end == End::bare) return;
    {
      Routine look(name, PIPE_V);
      look.of_library().copy(look.temporary(source.type, source.count()), source);
    }
    barrier(PIPE_V);
  }

  ~Barriers() {
    if (end == End::fenced) barrier(PIPE_V);
  }

 private:
  End end;
};

// One library routine on a vector core. It leaves the mask register full and in normal mode.
class Call : Barriers, public Routine {
 public:
  Call(const char *name, const View &source, End end) : Barriers(name, source, end), Routine(name, PIPE_V) {
    of_library();
    state().mask = {};
  }

  // A new temporary of that type and length.
  View value(uint64_t type, int64_t count, const char *recipe, List<Operand> from, int rounding = 0) {
    const View result = temporary(type, count);
    map(result, recipe, from, rounding);
    return result;
  }

  // The same, like the first operand.
  View value(const char *recipe, List<Operand> from) {
    return value(from.begin()->view.type, from.begin()->view.count(), recipe, from);
  }

  View widened(const View &from) { return value(element_code<float>(), from.count(), "a f32", {from}); }

  // Writes a result in its own type.
  void store(const View &to, const View &from) { map(to, to.type == from.type ? "a" : "a result", {from}); }

  // It follows the results. They are unknown if the scratch lies over one of them or over a source.
  void use(const View &scratch, List<View> results, List<View> sources) {
    bool is_shared = false;
    for (const View &result : results) is_shared |= meets(scratch, result);
    for (const View &source : sources) is_shared |= meets(scratch, source);
    spoil(scratch);
    if (!is_shared) return;
    for (const View &result : results) unknown(result);
  }
};

// Whether this core runs the library's vector routines.
inline bool is_vector_core() {
  tileproof_uses_vector_core();
  return !is_cube();
}

// A vector instruction must start on a block, so each row must.
inline void require_whole_blocks(const char *name, const View &view, int64_t rows, int64_t pitch) {
  const int64_t bytes = pitch * view.element_bytes();
  if (rows > 1 && bytes % block_bytes) misuse("`", name, "` is given rows of ", bytes, " bytes, not whole blocks");
}

// Some routines leave the mask register in normal mode, but not full.
inline void leave_mask(uint64_t low, uint64_t high = 0) { state().mask = {{low, high}}; }

// The elements of a view, from the first, with a stride of 0 along each row.
inline View each_along_row(const View &view, int64_t rows, int64_t columns, int64_t pitch = 1) {
  return view.with_axes({{rows, pitch}, {columns, 0}});
}

inline View rows_of(const View &view, int64_t rows, int64_t columns, int64_t pitch) {
  return view.with_axes({{rows, pitch}, {columns}});
}

}  // namespace tileproof::ascend::library

namespace AscendC {

template <class T, TPosition = TPosition::LCM>
bool PopStackBuffer(LocalTensor<T> &tensor) {
  tensor = tileproof::ascend::library::stack().ReinterpretCast<T>();
  return true;
}

}  // namespace AscendC
