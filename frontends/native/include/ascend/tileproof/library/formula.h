// How the library's routines that work element by element are described and run.
#pragma once

#include <tileproof/library/call.h>

namespace tileproof::ascend::library {

enum Habit : unsigned {
  // It works on half as float.
  widens = 1 << 0,
  // It ends with a barrier on the vector pipe, always or when it widens.
  fences = 1 << 1,
  fences_if_widened = 1 << 2,
  // Unless it widens, it writes its result before it has last read its first operand, or its second.
  spares_first = 1 << 3,
  spares_second = 1 << 4,
  spares_both = spares_first | spares_second,
  // Unless it widens, its one slab of scratch may be its source, or its result.
  shares_source = 1 << 5,
  shares_result = 1 << 6,
  // Unless it widens, its source is scratch too.
  spoils_source = 1 << 7,
  // Slabs that are larger than it needs shrink to fit.
  packs = 1 << 8,
  // The scratch starts with a repeat for constants.
  keeps_constants = 1 << 9,
  // The scratch starts with two masks, which take the room of a slab.
  keeps_masks = 1 << 10,
};

// A routine cuts its scratch into equal slabs, and takes as many elements at a time as a slab holds.
struct Formula {
  // Each recipe has the operands, and then the values of those before it. The last gives the result.
  const char *recipes[4];
  // Those for a result of half, and for one of any other type.
  int half_slabs;
  int slabs;
  unsigned habits = 0;
  // A slab has a multiple of so many elements.
  int granule = 32;
  // A `RoundMode`, for the recipes alone.
  int rounding = 0;
  // What gives the result instead of recipes, and its argument.
  View (*steps)(Call &, const View &source, int terms) = nullptr;
  int terms = 0;
};

struct UsedScratch {
  View head;
  View slabs;

  bool meets(const View &other) const { return library::meets(head, other) || library::meets(slabs, other); }
};

inline UsedScratch used_scratch(const char *name, const Formula &formula, int64_t slabs, int64_t element_bytes,
                                const Scratch &scratch, int64_t count) {
  if (slabs == 0 || count <= 0) return {scratch.first(0), scratch.first(0)};
  int64_t start = formula.habits & keeps_constants ? repeat_bytes : 0;
  int64_t room = scratch.units(name, slabs * formula.granule * element_bytes, start) * formula.granule;
  if (formula.habits & packs) room = least(room, align_up(count, formula.granule));
  const int64_t at_once = least(count, room);
  View head = scratch.first(start ? 2 * block_bytes : 0);
  if (formula.habits & keeps_masks) {
    const int64_t of_mask = align_up(room / 8, block_bytes);
    head = rows_of(scratch.first(1), 2, ceil_div(at_once, 8), of_mask);
    start = 2 * of_mask;
    --slabs;
  }
  return {head, rows_of(scratch.first(1).skip(start), slabs, at_once * element_bytes, room * element_bytes)};
}

// The first operand is a view. Any overlap that the routine is not known to bear leaves the result unknown.
inline void apply(const char *name, const Formula &formula, View to, List<Operand> from, const Scratch &scratch,
                  int64_t count) {
  if (!is_vector_core()) return;
  to = to.first(count);
  const View first = from.begin()->view.first(count);
  const bool is_narrow = first.type == element_code<half>() || first.type == element_code<bfloat16_t>();
  const bool is_widened = is_narrow && formula.habits & widens;
  const auto has = [&](unsigned habit) { return formula.habits & habit && !is_widened; };
  const uint64_t type = is_widened ? element_code<float>() : first.type;
  const int slabs = is_narrow && to.type == first.type ? formula.half_slabs : formula.slabs;
  const UsedScratch used = used_scratch(name, formula, slabs, type & 0xff, scratch, count);
  const auto clashes = [&](const View &operand, Habit to_share) {
    const bool is_slab = start_of(used.slabs) == start_of(operand) && end_of(used.slabs) == end_of(operand);
    return used.meets(operand) && !(is_slab && has(to_share));
  };

  Call call(name, formula.habits & (is_widened ? fences | fences_if_widened : fences) ? End::fenced : End::open);
  Operand values[8];
  size_t known = 0;
  bool is_unknown = clashes(to, shares_result);
  for (Operand operand : from) {
    if (operand.is_view) {
      const View source = operand.view.first(count);
      const bool is_in_place = start_of(source) == start_of(to) && source.type == to.type && count > 0;
      if (is_in_place && known < 2 && has(spares_first << known)) misuse("`", name, "` cannot work in place");
      is_unknown |= (meets(source, to) && !is_in_place) || clashes(source, shares_source);
      operand = is_widened ? call.widened(source) : source;
    }
    values[known++] = operand;
  }
  for (const char *recipe : formula.recipes) {
    if (!recipe) break;
    const View value = call.temporary(type, count);
    call.map(value, recipe, values, known, formula.rounding);
    values[known++] = value;
  }
  const View result = formula.steps ? formula.steps(call, values[0].view, formula.terms) : values[known - 1].view;
  call.spoil(used.head).spoil(used.slabs);
  if (has(spoils_source)) call.spoil(first);
  call.store(to, result);
  if (is_unknown) call.unknown(to);
}

template <class T>
void apply_to_floats(const char *name, const Formula &formula, const AscendC::LocalTensor<T> &to, List<Operand> from,
                     const Scratch &scratch, int64_t count) {
  require_type<T, half, float>(name);
  apply(name, formula, view_of(to), from, scratch, count);
}

}  // namespace tileproof::ascend::library

// Given `name(to, operands…, scratch, count)`, its overloads that lack the scratch, the count or both.
// The operands are in brackets twice, as parameters and as arguments, and `sized` is the one that gives the count.
#define TILEPROOF_SHORT_FORMS(name, parameters, arguments, sized)                                     \
  template <class T, bool reuses = false>                                                             \
  void name(const LocalTensor<T> &to, TILEPROOF_UNBRACKET parameters, uint32_t count) {               \
    name<T, reuses>(to, TILEPROOF_UNBRACKET arguments, tileproof::ascend::library::Scratch(), count); \
  }                                                                                                   \
  template <class T, bool reuses = false>                                                             \
  void name(const LocalTensor<T> &to, TILEPROOF_UNBRACKET parameters,                                 \
            const tileproof::ascend::library::Scratch &scratch = {}) {                                \
    name<T, reuses>(to, TILEPROOF_UNBRACKET arguments, scratch, sized.GetSize());                     \
  }

// Each takes a name and a `Formula`, which may depend on `T` and on `reuses`.
#define TILEPROOF_FORMULA(name, ...)                                                                               \
  template <class T, bool reuses = false>                                                                          \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, const tileproof::ascend::library::Scratch &scratch, \
            uint32_t count) {                                                                                      \
    using namespace tileproof::ascend::library;                                                                    \
    apply_to_floats(#name, __VA_ARGS__, to, {tileproof::ascend::view_of(a)}, scratch, count);                      \
  }                                                                                                                \
  TILEPROOF_SHORT_FORMS(name, (const LocalTensor<T> &a), (a), a)

#define TILEPROOF_FORMULA_OF_TWO(name, types, ...)                                             \
  template <class T, bool reuses = false>                                                      \
  void name(const LocalTensor<T> &to, const LocalTensor<T> &a, const LocalTensor<T> &b,        \
            const tileproof::ascend::library::Scratch &scratch, uint32_t count) {              \
    using namespace tileproof::ascend;                                                         \
    using namespace tileproof::ascend::library;                                                \
    require_type<T, TILEPROOF_UNBRACKET types>(#name);                                         \
    library::apply(#name, __VA_ARGS__, view_of(to), {view_of(a), view_of(b)}, scratch, count); \
  }                                                                                            \
  TILEPROOF_SHORT_FORMS(name, (const LocalTensor<T> &a, const LocalTensor<T> &b), (a, b), a)
