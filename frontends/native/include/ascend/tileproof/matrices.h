// Matrices in strips of columns, and what the fixpipe does to sums on their way out.
#pragma once

#include <tileproof/tensor.h>

namespace tileproof::ascend {

// A fractal has this many rows, each of one block. In L0C it has as many columns.
constexpr int64_t fractal_rows = 16;
constexpr int64_t fractal_bytes = 512;

constexpr int64_t lesser(int64_t one, int64_t other) { return one < other ? one : other; }

// The type in which the cube adds up products of `T`.
template <class T>
using SumOf = std::conditional_t<is_one_of<T, half, bfloat16_t, float>, float, int32_t>;

// Its columns lie in strips, and each strip is row-major. A plain matrix is one strip.
struct Matrix {
  View first;
  int64_t rows = 0;
  int64_t columns = 0;
  // These are in elements.
  int64_t row_pitch = 0;
  int64_t strip = INT32_MAX;
  int64_t strip_pitch = 0;

  // `column` must start a strip, if there are several.
  Matrix part(int64_t row, int64_t column, int64_t height, int64_t width) const {
    const int64_t across = strip == INT32_MAX ? column : column * strip_pitch / strip;
    return {first.skip(row * row_pitch + across), height, width, row_pitch, strip, strip_pitch};
  }

  bool is_regular() const { return columns <= strip || columns % strip == 0; }

  // It must be regular.
  View by_rows() const {
    return first.with_axes({{rows, row_pitch}, {ceil_div(columns, strip), strip_pitch}, {lesser(columns, strip)}});
  }

  View by_columns() const {
    return first.with_axes({{ceil_div(columns, strip), strip_pitch}, {lesser(columns, strip)}, {rows, row_pitch}});
  }

  // Calls back with at most two regular parts, and the first column of each.
  template <class Visit>
  void each_regular_part(Visit visit) const {
    const int64_t whole = is_regular() ? columns : columns / strip * strip;
    visit(part(0, 0, rows, whole), 0);
    if (whole < columns) visit(part(0, whole, rows, columns - whole), whole);
  }
};

inline Matrix plain_matrix(const View &first, int64_t rows, int64_t columns) { return {first, rows, columns, columns}; }

// Strips that are `strip` wide, and have room for `height` rows.
inline Matrix striped_matrix(const View &first, int64_t rows, int64_t columns, int64_t strip, int64_t height) {
  return {first, rows, columns, strip, strip, height * strip};
}

// One view of all its elements, which is of a temporary if its last strip is short.
inline View elements_of(Routine &routine, const Matrix &matrix, bool is_by_columns = false) {
  if (matrix.is_regular()) return is_by_columns ? matrix.by_columns() : matrix.by_rows();
  const View room = routine.temporary(matrix.first.type, matrix.rows * matrix.columns);
  const Matrix dense = plain_matrix(room, matrix.rows, matrix.columns);
  matrix.each_regular_part([&](const Matrix &part, int64_t column) {
    routine.copy(dense.part(0, column, part.rows, part.columns).by_rows(), part.by_rows());
  });
  return elements_of(routine, dense, is_by_columns);
}

// `from` is dense and row-major.
inline void store_matrix(Routine &routine, const Matrix &to, const View &from) {
  const Matrix dense = plain_matrix(from, to.rows, to.columns);
  to.each_regular_part([&](const Matrix &part, int64_t column) {
    routine.copy(part.by_rows(), dense.part(0, column, part.rows, part.columns).by_rows());
  });
}

// How sums become results. A word of quantisation has a scale in bits 13 to 31, a request for a shift in bit 36, an
// offset in bits 37 to 45, and in bit 46 whether a byte has a sign.
struct Conversion {
  enum Kind { cast, by_word, by_columns } kind = cast;
  uint64_t word = 0;
  // The first of the columns' words.
  View words;
  bool has_relu = false;
};

// The low or high half of each column's word, less the bits that `mask` lacks.
inline View word_bits(Routine &routine, const Conversion &how, int64_t columns, int half, uint32_t mask) {
  const View bits = routine.temporary<uint32_t>(columns);
  if (how.kind == Conversion::by_word) {
    routine.fill(bits, static_cast<uint32_t>(how.word >> 32 * half) & mask);
  } else {
    routine.map(bits, "a b and", {how.words.as<uint32_t>().skip(half).with_axes({{columns, 2}}), mask});
  }
  return bits;
}

inline void quantise(Routine &routine, const View &to, const View &sums, int64_t columns, const Conversion &how) {
  const auto of_each = [&](const View &row) { return row.with_axes({{sums.count() / columns, 0}, {columns}}); };
  const View scales = word_bits(routine, how, columns, 0, 0xffffe000).as<float>().first(columns);
  const bool may_shift = how.kind == Conversion::by_columns || (how.word >> 36 & 1);
  if (may_shift && sums.type == element_code<int32_t>()) {
    // The vendor's manual and its reference differ on the length of the shift.
    const View shifted = routine.temporary<float>(columns);
    routine.unknown(shifted);
    routine.map(scales, "a 0 equal b c select", {word_bits(routine, how, columns, 1, 1 << 4), scales, shifted});
  }
  if (to.element_bytes() != 1) return void(routine.map(to, "a f32 b mul result", {sums, of_each(scales)}));
  const View offsets = routine.temporary<int32_t>(columns);
  const View lowest = routine.temporary<int32_t>(columns);
  routine.map(offsets, "a i32 32 quotient 256 xor 256 sub", {word_bits(routine, how, columns, 1, 0x1ff << 5)});
  routine.map(lowest, "a i32 -128 quotient", {word_bits(routine, how, columns, 1, 1 << 14)});
  routine.map(to, "a f32 b mul i32 -256 max 255 min c add d max d 255 add min wrap",
              {sums, of_each(scales), of_each(offsets), of_each(lowest)});
}

// Returns dense results of `type`. The routine must be stepwise.
inline View convert_sums(Routine &routine, uint64_t type, View sums, int64_t columns, const Conversion &how) {
  if (how.has_relu) {
    const View kept = routine.temporary(sums.type, sums.count());
    routine.map(kept, "a 0 max", {sums});
    sums = kept;
  }
  const View results = routine.temporary(type, sums.count());
  if (how.kind == Conversion::cast) {
    routine.map(results, type == sums.type ? "a" : "a result", {sums});
  } else {
    quantise(routine, results, sums, columns, how);
  }
  return results;
}

}  // namespace tileproof::ascend
