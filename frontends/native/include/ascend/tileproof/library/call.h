// What the library's routines share: their scratch, their barriers, and the rules for operands that overlap.
#pragma once

#include <tileproof/lanes.h>
#include <tileproof/pipe.h>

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

// A tensor of any type.
struct Tensor {
  Tensor() = default;
  template <class T>
  Tensor(const AscendC::LocalTensor<T> &tensor) : view(view_of(tensor)), size(tensor.GetSize()), is_given(true) {}

  View view;
  int64_t size = 0;
  bool is_given = false;
};

constexpr int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t greatest(int64_t a, int64_t b) { return a > b ? a : b; }

// Each element of a column, all along its row.
inline View each_along_row(const View &view, int64_t rows, int64_t columns, int64_t pitch = 1) {
  return view.with_axes({{rows, pitch}, {columns, 0}});
}

inline View rows_of(const View &view, int64_t rows, int64_t columns, int64_t pitch) {
  return view.with_axes({{rows, pitch}, {columns}});
}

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

// The numbers of `RoundMode`.
enum Rounding : int { to_even = 1, down, up, away, to_zero };

// Whether a routine ends with a barrier on the vector pipe. Those within it order only its own steps.
enum class End { open, fenced };

// It outlives the routine, so its barrier follows that.
struct Ending {
  ~Ending() {
    if (end == End::fenced) barrier(PIPE_V);
  }

  End end;
};

// One library routine on a vector core. It leaves the mask register full and in normal mode.
class Call : Ending, public Routine {
 public:
  Call(const char *name, End end) : Ending{end}, Routine(name, PIPE_V) {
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
  void store(const View &to, const View &from, int rounding = 0) {
    map(to, to.type == from.type ? "a" : "a result", {from}, rounding);
  }

  // Adds the repeats of each row of floats lane by lane, and then folds the lanes.
  View sum_by_lanes(const View &from, int64_t rows, int64_t columns, int64_t pitch) {
    constexpr int64_t lanes = repeat_bytes / sizeof(float);
    const int64_t width = least(columns, lanes);
    const View partials = value("a", {rows_of(from, rows, width, pitch)});
    for (int64_t first = lanes; first < columns; first += lanes) {
      const int64_t count = least(lanes, columns - first);
      const View own = rows_of(partials, rows, count, width);
      map(own, "a b add", {own, rows_of(from.skip(first), rows, count, pitch)});
    }
    const View sums = temporary<float>(rows);
    reduce(sums, "add", partials);
    return sums;
  }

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

}  // namespace tileproof::ascend::library

namespace AscendC {

template <class T, TPosition = TPosition::LCM>
bool PopStackBuffer(LocalTensor<T> &tensor) {
  tensor = tileproof::ascend::library::stack().ReinterpretCast<T>();
  return true;
}

}  // namespace AscendC

#define TILEPROOF_UNBRACKET(...) __VA_ARGS__

// A routine with a scratch tensor between two lists of parameters, and the same without. The first three arguments
// are in brackets. The rest is a statement, which has `scratch`.
#define TILEPROOF_TWO_FORMS(head, before, after, ...)                                                                  \
  TILEPROOF_UNBRACKET head(TILEPROOF_UNBRACKET before, const LocalTensor<uint8_t> &given, TILEPROOF_UNBRACKET after) { \
    using namespace tileproof::ascend;                                                                                 \
    const library::Scratch scratch = given;                                                                            \
    __VA_ARGS__;                                                                                                       \
  }                                                                                                                    \
  TILEPROOF_UNBRACKET head(TILEPROOF_UNBRACKET before, TILEPROOF_UNBRACKET after) {                                    \
    using namespace tileproof::ascend;                                                                                 \
    [[maybe_unused]] const library::Scratch scratch;                                                                   \
    __VA_ARGS__;                                                                                                       \
  }
