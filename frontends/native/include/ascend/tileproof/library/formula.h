// The library's routines that work element by element.
#pragma once

#include <tileproof/library/call.h>

namespace tileproof::ascend::library {

enum Habit : unsigned {
  // It works on half as float.
  widens = 1,
  // It ends with a barrier on the vector pipe.
  fences = 2,
  // It writes its result before it has last read its sources.
  works_apart = 4,
  // In the type that it works in, its first slab of scratch may be the source, or the result.
  shares_source = 8,
  shares_result = 16,
};

struct Formula {
  // Each recipe has the operands, and then the values of those before it. The last gives the result.
  const char *recipes[4];
  // Those of its scratch for half, and for any other type.
  int half_slabs;
  int slabs;
  unsigned habits = 0;
  // A `RoundMode`, for the recipes alone.
  int rounding = 0;
  // The elements of which a slab has a whole number.
  int granule = 32;
};

inline void apply(const char *name, const Formula &formula, View to, List<Operand> from, const Scratch &scratch,
                  int64_t count) {
  if (!is_vector_core()) return;
  to = to.first(count);
  const bool is_half = from.begin()->view.type == element_code<half>();
  const bool is_widened = is_half && formula.habits & widens;
  const uint64_t type = is_widened ? element_code<float>() : from.begin()->view.type;
  const int slabs = to.type == element_code<half>() ? formula.half_slabs : formula.slabs;
  const View used = scratch.slabs(name, slabs, type & 0xff, count, formula.granule);
  const auto may_share = [&](Habit habit, const View &operand) {
    const bool is_one_slab = slabs == 1 && used.count() == count * operand.element_bytes();
    return formula.habits & habit && !is_widened && is_one_slab && start_of(used) == start_of(operand);
  };

  Call call(name, from.begin()->view.first(count), formula.habits & fences ? End::fenced : End::open);
  Operand values[8];
  size_t known = 0;
  bool is_unknown = meets(used, to) && !may_share(shares_result, to);
  for (Operand operand : from) {
    if (operand.is_view) {
      const View source = operand.view.first(count);
      const bool is_in_place = start_of(source) == start_of(to) && source.type == to.type && count > 0;
      if (is_in_place && formula.habits & works_apart && !is_widened) misuse("`", name, "` cannot work in place");
      is_unknown |= meets(source, to) && !is_in_place;
      is_unknown |= meets(used, source) && !may_share(shares_source, source);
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
  call.spoil(used);
  call.store(to, values[known - 1].view);
  if (is_unknown) call.unknown(to);
}

template <class T>
void apply_to_floats(const char *name, const Formula &formula, const AscendC::LocalTensor<T> &to, List<Operand> from,
                     const Scratch &scratch, int64_t count) {
  require_type<T, half, float>(name);
  apply(name, formula, view_of(to), from, scratch, count);
}

// For a routine that has an option to work on half as float, which takes one more slab.
constexpr Formula with_precision(Formula formula, bool is_high) {
  formula.half_slabs += is_high;
  formula.habits |= is_high ? widens : 0;
  return formula;
}

}  // namespace tileproof::ascend::library
