// Describes one instruction to the model, as steps on views. `src/ascend/routine.rs` reads it.
#pragma once

#include <stdlib.h>
#include <tileproof/core.h>

namespace tileproof::ascend {

// The bytes of a block, to which operands on the chip are aligned, and of the eight blocks of a repeat.
constexpr int64_t block_bytes = 32;
constexpr int64_t repeat_bytes = 256;

constexpr int64_t ceil_div(int64_t dividend, int64_t divisor) { return (dividend + divisor - 1) / divisor; }
constexpr int64_t align_up(int64_t count, int64_t unit) { return ceil_div(count, unit) * unit; }

// One element of a mask. Offsets and strides of a view of them count bits.
struct Bit;

// The unsigned integer of so many bytes.
template <size_t bytes>
using Unsigned = std::conditional_t<bytes == 1, uint8_t,
                 std::conditional_t<bytes == 2, uint16_t, std::conditional_t<bytes == 4, uint32_t, uint64_t>>>;

template <class T>
Unsigned<sizeof(T)> bits_of(T value) {
  return __builtin_bit_cast(Unsigned<sizeof(T)>, value);
}

// The `type_code` of an element. One that is no number counts as an unsigned integer.
template <class T>
constexpr uint64_t element_code() {
  if constexpr (std::is_same_v<T, Bit>) {
    return 0;
  } else {
    return type_code<std::remove_cv_t<T>>() ? type_code<std::remove_cv_t<T>>() : unsigned_integer | sizeof(T);
  }
}

struct Axis {
  int64_t size;
  // In elements.
  int64_t stride = 1;
};

// Elements of any memory, of the core's stack or of a temporary, in row-major order.
struct View {
  static constexpr int most_axes = 6;

  uint64_t type = 0;
  uint64_t address = 0;
  // Its number in its routine, from 1.
  int64_t temporary = 0;
  // Elements from the address to the first.
  int64_t offset = 0;
  // On the chip, an address that is no multiple of this is a finding.
  int64_t alignment = block_bytes;
  int rank = 0;
  Axis axes[most_axes] = {};

  // The bytes of an element, or 0 for a bit.
  int64_t element_bytes() const { return type & 0xff; }

  int64_t count() const {
    int64_t count = 1;
    for (int axis = 0; axis < rank; ++axis) count *= axes[axis].size;
    return count;
  }

  // Outermost first.
  View with_axes(std::initializer_list<Axis> others) const {
    View view = *this;
    view.rank = 0;
    for (const Axis &axis : others) view.axes[view.rank++] = axis;
    return view;
  }

  View first(int64_t count) const { return with_axes({{count}}); }

  View skip(int64_t elements) const {
    View view = *this;
    view.offset += elements;
    return view;
  }

  View aligned_to(int64_t bytes) const {
    View view = *this;
    view.alignment = bytes;
    return view;
  }

  // One element of another type, where its first is.
  View as(uint64_t other) const {
    const auto bits = [](uint64_t type) -> int64_t { return type ? 8 * (type & 0xff) : 1; };
    View view = with_axes({});
    view.type = other;
    view.offset = offset * bits(type) / bits(other);
    return view;
  }

  template <class T>
  View as() const {
    return as(element_code<T>());
  }

  // The start of each element, as a narrower type.
  template <class T>
  View starts_as() const {
    View view = as<T>();
    view.rank = rank;
    for (int axis = 0; axis < rank; ++axis) view.axes[axis].stride *= element_bytes() / sizeof(T);
    return view;
  }

  // The same elements as unsigned integers, which a copy leaves bit for bit.
  View bits() const {
    View view = *this;
    view.type = unsigned_integer | element_bytes();
    return view;
  }
};

// One element. Use `first` or `with_axes` for more.
template <class T>
View view_of(const T *pointer) {
  return {element_code<T>(), reinterpret_cast<uint64_t>(pointer)};
}

// A view, or a number that stands for every element. A number keeps its type.
struct Operand {
  Operand() = default;
  Operand(const View &view) : view(view), is_view(true) {}
  template <class T, class = std::enable_if_t<type_code<T>() != 0>>
  Operand(T number) : number(argument(number)) {}

  View view;
  Argument number = {};
  bool is_view = false;
};

template <class T>
using List = std::initializer_list<T>;

// It is dispatched when it goes out of scope. On a core that lacks its pipe, or one of its memories, it does nothing.
// All steps read before any writes, unless it is stepwise. A step with nothing to write is left out.
class Routine {
 public:
  Routine(const char *name, pipe_t pipe) { put({text(name), argument(pipe), no, no, no}); }
  Routine(const Routine &) = delete;

  TILEPROOF_UNWATCHED ~Routine() {
    request("routine", words, count, false);
    free(words);
  }

  // Its results may lie anywhere over its sources. Otherwise one that starts or ends after a source is a finding.
  Routine &in_any_place() { return raise(anywhere_flag); }

  // Each step reads what those before it have written.
  Routine &stepwise() { return raise(stepwise_flag).in_any_place(); }

  // It stands for many of the vendor's instructions, so the report lists it as an assumption.
  Routine &of_library() { return raise(library_flag).stepwise(); }

  // Elements that only this routine has. It must be stepwise.
  View temporary(uint64_t type, int64_t count) {
    step(Step::temporary, "", type ? count * (type & 0xff) : ceil_div(count, 8), {}, {});
    return View{type, 0, ++temporaries}.first(count);
  }

  template <class T>
  View temporary(int64_t count) {
    return temporary(element_code<T>(), count);
  }

  // `src/ascend/recipe.rs` describes the recipe, which must be a literal. `rounding` is a `RoundMode`.
  Routine &map(const View &to, const char *recipe, List<Operand> from, int rounding = 0) {
    return map(to, recipe, from.begin(), from.size(), rounding);
  }

  Routine &map(const View &to, const char *recipe, const Operand *from, size_t count, int rounding) {
    return step(Step::map, recipe, rounding, from, count, &to, 1);
  }

  Routine &copy(const View &to, const View &from) { return map(to, "a", {from}); }

  template <class T>
  Routine &fill(const View &to, T value) {
    return map(to, "a", {bits_of(value)});
  }

  // Folds equal runs of `from` in pairs, and then pairs of those. `function` is such as "add" or "max".
  Routine &reduce(const View &to, const char *function, const View &from) {
    return step(Step::reduce, function, 0, {from}, {to});
  }

  // The same, with the position in each run of the first element that equals its result.
  Routine &reduce(const View &to, const View &positions, const char *function, const View &from) {
    return step(Step::reduce, function, 0, {from}, {to, positions});
  }

  // Folds each innermost row of `to` in order, and keeps every partial result.
  Routine &scan(const View &to, const char *function, const View &from) {
    return step(Step::scan, function, 0, {from}, {to});
  }

  // Sorts each innermost row of `from`, stably.
  Routine &sort(const View &to, const View &positions, const View &from, bool descends) {
    return step(Step::sort, "", descends, {from}, {to, positions});
  }

  // Picks from each innermost row of the table, by that row of the positions.
  Routine &gather(const View &to, const View &table, const View &positions) {
    return step(Step::gather, "", 0, {table, positions}, {to});
  }

  // `to` has one axis.
  Routine &count_up(const View &to, int64_t first, int64_t by = 1) {
    return step(Step::count, "", 0, {by, first}, {to});
  }

  // `to` is m by n, `a` is m by k, and `b` is n by k. It may start from m by n sums, or from a bias of n.
  Routine &product(const View &to, const View &a, const View &b, int64_t k) {
    return step(Step::product, "", k, {a, b}, {to});
  }

  Routine &product(const View &to, const View &a, const View &b, int64_t k, const View &start) {
    return step(Step::product, "", k, {a, b, start}, {to});
  }

  // It is used as scratch, and holds nothing of meaning afterwards.
  Routine &spoil(const View &to) { return step(Step::spoil, "", 0, {}, {to}); }

  // No source says what it then holds, so a result that depends on it is undecided.
  Routine &unknown(const View &to, List<Operand> from = {}) { return step(Step::unknown, "", 0, from, {to}); }

  // It stands for a load whose values a later routine takes from the same place.
  Routine &read_ahead(const View &from) {
    return step(Step::read_ahead, "", 0, {}, {}).unknown(temporary<uint8_t>(1), {from});
  }

  // Its results, which are all in GM, are combined with what is there.
  Routine &atomic(const AtomicMode &mode) {
    Operand zero;
    zero.number = {mode.type, 0};
    return step(Step::atomic, mode.function, 0, {zero}, {});
  }

  // It takes turns with the other pipe on the buffer of `sums`. `mode` is the instruction's `unitFlag`.
  Routine &unit_flag(const View &sums, int mode) { return step(Step::unit_flag, "", mode, {sums.first(1)}, {}); }

 private:
  enum class Step {
    map, reduce, scan, sort, gather, count, product, spoil, unknown, temporary, atomic, unit_flag, read_ahead
  };
  enum Flag { stepwise_flag = 2, anywhere_flag, library_flag };
  static constexpr Argument no = {unsigned_integer | 1, 0};

  TILEPROOF_UNWATCHED Routine &raise(Flag flag) {
    words[flag].bits = 1;
    return *this;
  }

  Routine &step(Step step, const char *function, int64_t number, List<Operand> reads, List<View> writes) {
    return this->step(step, function, number, reads.begin(), reads.size(), writes.begin(), writes.size());
  }

  TILEPROOF_UNWATCHED Routine &step(Step step, const char *function, int64_t number, const Operand *reads,
                                    size_t read_count, const View *writes, size_t write_count) {
    put({integer(static_cast<int64_t>(step)), text(function), integer(number), integer(read_count)});
    for (const Operand *read = reads; read < reads + read_count; ++read) {
      read->is_view ? put(read->view) : put({read->number});
    }
    put({integer(write_count)});
    for (size_t at = 0; at < write_count; ++at) put(writes[at]);
    return *this;
  }

  TILEPROOF_UNWATCHED static Argument integer(int64_t value) { return {signed_integer | 8, uint64_t(value)}; }

  TILEPROOF_UNWATCHED void put(const View &view) {
    put({{pointer_to | view.type, view.address}, integer(view.temporary), integer(view.offset),
         integer(view.alignment), integer(view.rank)});
    for (int axis = 0; axis < view.rank; ++axis) put({integer(view.axes[axis].size), integer(view.axes[axis].stride)});
  }

  TILEPROOF_UNWATCHED void put(List<Argument> more) {
    if (count + more.size() > room) {
      room = 2 * room + 64;
      words = static_cast<Argument *>(realloc(words, room * sizeof *words));
    }
    for (const Argument &word : more) words[count++] = word;
  }

  Argument *words = nullptr;
  size_t count = 0;
  size_t room = 0;
  int64_t temporaries = 0;
};

// Later work of the second pipe follows earlier work of the first, by an event that takes no id of the kernel's.
inline void order(pipe_t from, pipe_t to) { call("order", from, to); }

// Gives scalar code the elements of a view, as an instruction of `pipe` would read them. `to` must be a local variable.
template <class T>
void fetch(const char *name, pipe_t pipe, T *to, const View &from) {
  Routine(name, pipe).copy(view_of(to).first(from.count()), from);
}

template <class T>
constexpr const char *name_of_type() {
  constexpr const char *signed_names[] = {"int8_t", "int16_t", "int32_t", "int64_t"};
  constexpr const char *unsigned_names[] = {"uint8_t", "uint16_t", "uint32_t", "uint64_t"};
  if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    return (std::is_signed_v<T> ? signed_names : unsigned_names)[__builtin_ctz(sizeof(T))];
  }
  return std::is_same_v<T, half>         ? "half"
         : std::is_same_v<T, bfloat16_t> ? "bfloat16_t"
         : std::is_same_v<T, float>      ? "float"
                                         : "this type";
}

template <class T, class... Types>
constexpr bool is_one_of = (std::is_same_v<T, Types> || ...);

// On a type that the 910B lacks an instruction for, the vendor's build fails or computes nothing.
template <class T, class... Supported>
void require_type(const char *name) {
  if (!is_one_of<T, Supported...> && !is_cube()) misuse("the 910B has no `", name, "` of ", name_of_type<T>());
}

}  // namespace tileproof::ascend
