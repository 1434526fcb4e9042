// The sums of a Matmul: which tile comes next, what goes into it, and the routines that read and compute it.
#pragma once

#include <kernel_tiling/kernel_tiling.h>
#include <tileproof/matrices.h>

namespace tileproof::ascend {

// A part of the result of one core.
struct Tile {
  int64_t row;
  int64_t column;
  int64_t rows;
  int64_t columns;
};

inline int64_t count_tiles(const TCubeTiling &tiling) {
  return ceil_div(tiling.singleCoreM, tiling.baseM) * ceil_div(tiling.singleCoreN, tiling.baseN);
}

// In order 0 the tiles go down a band of `stepN` columns of tiles, and then down the next. Order 1 is its transpose.
inline Tile tile_number(const TCubeTiling &tiling, int64_t number) {
  if (tiling.iterateOrder < 0 && count_tiles(tiling) > 1) unmodelled("The order of this Matmul's tiles");
  const bool goes_down = tiling.iterateOrder == 0;
  const int64_t down = ceil_div(tiling.singleCoreM, tiling.baseM);
  const int64_t across = ceil_div(tiling.singleCoreN, tiling.baseN);
  const int64_t length = goes_down ? down : across;
  const int64_t given_step = goes_down ? tiling.stepN : tiling.stepM;
  const int64_t step = given_step > 0 ? given_step : 1;
  const int64_t band_start = number / (length * step) * step;
  const int64_t width = lesser(step, (goes_down ? across : down) - band_start);
  const int64_t in_band = number - band_start * length;
  const int64_t along = in_band / width;
  const int64_t aside = band_start + in_band % width;
  const int64_t row = (goes_down ? along : aside) * tiling.baseM;
  const int64_t column = (goes_down ? aside : along) * tiling.baseN;
  return {row, column, lesser(tiling.baseM, tiling.singleCoreM - row),
          lesser(tiling.baseN, tiling.singleCoreN - column)};
}

inline void require_fit(const TCubeTiling &tiling, int64_t element_bytes) {
  if (tiling.baseM <= 0 || tiling.baseN <= 0 || tiling.baseK <= 0) {
    misuse("a Matmul's tiling has a tile of ", tiling.baseM, " by ", tiling.baseN, " by ", tiling.baseK);
  }
  const auto require = [](const char *memory, int64_t bytes, int64_t capacity) {
    if (bytes > capacity) misuse("a Matmul's tiling needs ", bytes, " bytes of ", memory, ", which has ", capacity);
  };
  const int64_t a_bytes = int64_t{tiling.baseM} * tiling.baseK * element_bytes;
  const int64_t b_bytes = int64_t{tiling.baseN} * tiling.baseK * element_bytes;
  const int64_t copies = tiling.dbL0A == 2 && tiling.dbL0B == 2 ? 2 : 1;
  require("L0A", copies * a_bytes, 64 << 10);
  require("L0B", copies * b_bytes, 64 << 10);
  require("L0C", (tiling.dbL0C == 2 ? 2 : 1) * int64_t{tiling.baseM} * tiling.baseN * 4, 128 << 10);
  require("L1", tiling.depthA1 * a_bytes + tiling.depthB1 * b_bytes, 512 << 10);
}

inline Span span_of(const Matrix &matrix) {
  const Matrix last_strip = matrix.part(matrix.rows - 1, (matrix.columns - 1) / matrix.strip * matrix.strip, 1, 1);
  const int64_t past_last = last_strip.first.offset + (matrix.columns - 1) % matrix.strip + 1;
  const int64_t size = matrix.first.element_bytes();
  return {matrix.first.address + matrix.first.offset * size, matrix.first.address + past_last * size};
}

// With no place free, the span that has to grow least takes it in.
inline void note_in_flight(Span span) {
  Span *best = nullptr;
  Span grown = {};
  uint64_t least_growth = UINT64_MAX;
  for (Span &known : state().cube.in_flight) {
    if (known.start == known.end) return void(known = span);
    const Span both = {span.start < known.start ? span.start : known.start,
                       span.end > known.end ? span.end : known.end};
    const uint64_t growth = (both.end - both.start) - (known.end - known.start);
    if (growth < least_growth) best = &known, grown = both, least_growth = growth;
  }
  *best = grown;
}

// On the device a store follows all earlier tiles, but its loads do not. Ours reads the factors as well, so it has a
// barrier only where it needs one. A factor that an earlier store may still be writing then shows as a race.
inline void order_store(Span target) {
  bool meets = false;
  for (const Span &known : state().cube.in_flight) meets |= known.start < target.end && target.start < known.end;
  if (meets) {
    order(PIPE_FIX, PIPE_FIX);
    for (Span &known : state().cube.in_flight) known = {};
  }
  note_in_flight(target);
}

// A part of A or B, as it lies in GM.
struct Factor {
  Matrix matrix;
  // Whether its rows go along k.
  bool is_k_down;

  int64_t depth() const { return is_k_down ? matrix.rows : matrix.columns; }

  // A load takes whole fractals of NZ.
  View loaded() const {
    if (matrix.strip == INT32_MAX) return matrix.by_rows();
    return matrix.part(0, 0, align_up(matrix.rows, fractal_rows), align_up(matrix.columns, matrix.strip)).by_rows();
  }
};

// What L0C holds, as the products that make it. They are worked out when they are stored, so that no buffer of ours
// has to be handed from pipe to pipe, which would order the kernel's own work.
class Sums {
 public:
  Tile tile = {};
  // It is empty if there is none.
  View bias;
  bool is_in_hf32 = false;

  bool is_empty() const { return count == 0; }
  void clear() { count = 0; }

  void add(const Factor &a, const Factor &b) {
    if (count == most_terms) unmodelled("A partial sum of over ", most_terms, " products");
    terms[count++] = {a, b};
  }

  // Stands for the loads of the last product.
  void read(pipe_t pipe) const {
    const Term &last = terms[count - 1];
    Routine routine("Matmul", pipe);
    routine.of_library().read_ahead(last.a.loaded()).read_ahead(last.b.loaded());
    if (bias.rank) routine.read_ahead(bias);
  }

  void note_factors_in_flight() const {
    for (const Term *term = terms; term < terms + count; ++term) {
      note_in_flight(span_of(term->a.matrix));
      note_in_flight(span_of(term->b.matrix));
    }
  }

  View compute(Routine &routine, uint64_t type) const {
    const View sums = routine.temporary(type, tile.rows * tile.columns);
    if (bias.rank) {
      const View each_row = bias.with_axes({{tile.rows, 0}, {tile.columns}});
      routine.map(sums, bias.type == type ? "a" : "a result", {each_row});
    }
    for (const Term *term = terms; term < terms + count; ++term) {
      const View a = elements_of(routine, term->a.matrix, term->a.is_k_down);
      const View b = elements_of(routine, term->b.matrix, term->b.is_k_down);
      const int64_t k = term->a.depth();
      bias.rank || term > terms ? routine.product(sums, a, b, k, sums) : routine.product(sums, a, b, k);
    }
    if (is_in_hf32) routine.unknown(sums, {sums});
    return sums;
  }

 private:
  struct Term {
    Factor a;
    Factor b;
  };
  static constexpr int most_terms = 32;

  Term terms[most_terms];
  int count = 0;
};

}  // namespace tileproof::ascend
