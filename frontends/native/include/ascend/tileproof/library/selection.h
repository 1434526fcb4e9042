// The library's routines that choose elements: by a mask, or by their rank.
#pragma once

#include <tileproof/library/call.h>
#include <tileproof/library_tilings.h>

namespace AscendC {

struct DropOutShapeInfo {
  uint32_t firstAxis = 0;
  uint32_t srcLastAxis = 0;
  uint32_t maskLastAxis = 0;
};

struct SelectWithBytesMaskShapeInfo {
  uint32_t firstAxis = 0;
  uint32_t srcLastAxis = 0;
  uint32_t maskLastAxis = 0;
};

constexpr uint32_t DROPOUT_MODE_BYTE_MISALIGN = 1, DROPOUT_MODE_BYTE_ALIGN = 2, DROPOUT_MODE_BIT_ALIGN = 3,
                   DROPOUT_MODE_BIT_MISALIGN = 4;

struct TopKInfo {
  int32_t outter = 1;
  int32_t inner;
  int32_t n;
};

}  // namespace AscendC

namespace tileproof::ascend::library {

// The starts of the rows of a mask, one after another. They are left at the start of the mask if it is reused.
inline View close_up(Call &call, const View &mask, int64_t rows, int64_t columns, int64_t pitch, bool reuses) {
  const View closed = call.value("a", {rows_of(mask, rows, columns, pitch)});
  if (reuses) call.copy(mask.first(rows * columns), closed);
  return closed;
}

// A byte of the mask is a factor, but a bit chooses.
inline void drop_out(View to, View source, const View &mask, const Scratch &scratch, const Operand &factor,
                     const AscendC::DropOutShapeInfo &shape, uint32_t mode, bool is_prepared) {
  using namespace AscendC;
  if (!is_vector_core()) return;
  const int64_t columns = shape.srcLastAxis;
  const int64_t pitch = shape.maskLastAxis;
  const int64_t count = shape.firstAxis * columns;
  const bool is_of_bits = mode ? mode >= DROPOUT_MODE_BIT_ALIGN : columns > pitch;
  const int64_t of_row = is_of_bits ? columns / 8 : columns;
  const bool has_gaps = mode ? mode == DROPOUT_MODE_BYTE_MISALIGN || mode == DROPOUT_MODE_BIT_MISALIGN
                             : columns != (is_of_bits ? 8 * pitch : pitch);
  if (has_gaps && (of_row % 2 || (is_of_bits && columns % 8) || (shape.firstAxis > 1 && pitch % block_bytes))) {
    unmodelled("`DropOut` with a mask whose rows are not aligned");
  }
  to = to.first(count);
  source = source.first(count);
  Call call("DropOut", End::fenced);
  if (has_gaps) close_up(call, mask, shape.firstAxis, of_row, pitch, true);
  if (is_of_bits) {
    call.map(to, "b a 0 select c mul", {source, mask.as<Bit>().first(count), factor});
    return call.use(scratch.first(is_prepared ? 0 : repeat_bytes), {to}, {source, mask.first(count / 8)});
  }
  call.map(to, "b result a mul c mul", {source, mask.first(count), factor});
  // The mask becomes half, and then float.
  const bool is_float = source.element_bytes() == 4;
  const int64_t room = 32 * scratch.units("DropOut", is_float ? 192 : 64);
  call.use(scratch.first(2 * least(count, room)), {to}, {source, mask.first(count)});
  if (is_float) call.use(scratch.first(4 * least(count, room)).skip(2 * room), {to}, {source, mask.first(count)});
}

// It takes the second choice where the mask is not zero.
inline void select_by_bytes(View to, const Tensor &tensor, const Operand &number, bool is_number_first, View mask,
                            const Scratch &scratch, const AscendC::SelectWithBytesMaskShapeInfo &shape, bool reuses) {
  if (!is_vector_core()) return;
  const int64_t count = tensor.size;
  const bool has_gaps = shape.srcLastAxis != shape.maskLastAxis;
  if (has_gaps && count != shape.firstAxis * shape.srcLastAxis) unmodelled("`Select` of a tensor of another shape");
  const int64_t of_mask = has_gaps && !reuses ? align_up(count * mask.element_bytes(), block_bytes) : 0;
  const int64_t at_once = least(least(count, 255 * 128), 32 * scratch.units("Select", 64, of_mask + repeat_bytes));
  const View source = tensor.view.first(count);
  const View given = mask.bits().first(has_gaps ? shape.firstAxis * shape.maskLastAxis : count);
  to = to.first(count);
  barrier(PIPE_V);
  Call call("Select", End::fenced);
  mask = has_gaps ? close_up(call, given, shape.firstAxis, shape.srcLastAxis, shape.maskLastAxis, reuses) : given;
  call.map(to, is_number_first ? "a 0 equal c b select" : "a 0 equal b c select", {mask, source, number});
  call.use(scratch.first(greatest(repeat_bytes, of_mask + 2 * at_once)), {to}, {source, given});
}

struct TopKOperands {
  Tensor values, indices, from, given_indices;
};

// The padding of a row takes part. Equal elements keep their order.
inline void take_top(const TopKOperands &operands, const Scratch &scratch, int64_t k, const AscendC::TopKInfo &shape,
                     bool is_small, bool is_largest) {
  const int64_t rows = shape.outter;
  const int64_t columns = shape.inner;
  if (rows <= 0 || k <= 0 || k > columns || columns % 32 || (is_small && columns != 32)) {
    unmodelled("`TopK` of this shape");
  }
  const View source = rows_of(operands.from.view, rows, columns, columns);
  const bool has_indices = operands.given_indices.is_given;
  const int64_t width = source.element_bytes();
  const int64_t used = is_small ? rows * columns * (8 + (is_largest ? 0 : width) + (has_indices ? 0 : 4)) + 64
                                : columns * (has_indices ? 16 : 20);
  const auto results_in = [&](const Tensor &to) {
    return rows_of(to.view, rows, k, is_small ? k : align_up(k, block_bytes / to.view.element_bytes()));
  };
  if (is_small) order(PIPE_V, PIPE_S);
  if (is_small || !has_indices) order(PIPE_S, PIPE_V);
  Call call("TopK", is_largest && !is_small ? End::fenced : End::open);
  const View keys = is_largest ? source : rows_of(call.value("a -1 mul", {source}), rows, columns, columns);
  const View sorted = rows_of(call.temporary(source.type, source.count()), rows, columns, columns);
  const View places = rows_of(call.temporary<int32_t>(source.count()), rows, columns, columns);
  call.sort(sorted, places, keys, true);
  const View values = results_in(operands.values);
  const View indices = results_in(operands.indices);
  const View chosen = rows_of(places, rows, k, columns);
  call.map(values, is_largest ? "a" : "a -1 mul", {rows_of(sorted, rows, k, columns)});
  // In the normal mode all rows share one row of indices.
  const View table = rows_of(operands.given_indices.view, rows, columns, is_small ? columns : 0);
  has_indices ? call.gather(indices, table, chosen) : call.copy(indices, chosen);
  call.use(scratch.first(used), {values, indices}, {source});
}

// The indices of a finished row are all `n`.
inline void mark_finished(const View &indices, const AscendC::LocalTensor<bool> &finished, int64_t k,
                          const AscendC::TopKInfo &shape, bool is_small) {
  for (int32_t row = 0; row < shape.outter; ++row) {
    if (!finished.GetValue(row)) continue;
    if (is_small) unmodelled("`TopK` of small rows that are finished");
    Routine("TopK", PIPE_V).of_library().fill(indices.skip(row * align_up(k, 8)).first(k), shape.n);
  }
}

}  // namespace tileproof::ascend::library

namespace AscendC {

TILEPROOF_TWO_FORMS(
    (template <class T, bool is_prepared = false, uint32_t mode = 0> void DropOut),
    (const LocalTensor<T> &to, const LocalTensor<T> &from, const LocalTensor<uint8_t> &mask),
    (float kept_share, const DropOutShapeInfo &shape),
    require_type<T, half, float>("DropOut");
    library::drop_out(view_of(to), view_of(from), view_of(mask), scratch, T(1 / kept_share), shape, mode, is_prepared))

#define TILEPROOF_SELECT(name, is_number_first, ...)                                                                \
  template <class T, class U, bool reuses = true>                                                                   \
  void name(const LocalTensor<T> &to, __VA_ARGS__, const LocalTensor<U> &mask, const LocalTensor<uint8_t> &scratch, \
            const SelectWithBytesMaskShapeInfo &shape) {                                                            \
    using namespace tileproof::ascend;                                                                              \
    require_type<T, half, float>(#name);                                                                            \
    library::select_by_bytes(view_of(to), tensor, number, is_number_first, view_of(mask), scratch, shape, reuses);  \
  }

TILEPROOF_SELECT(Select, false, const LocalTensor<T> &tensor, tileproof::ascend::Scalar<T> number)
TILEPROOF_SELECT(Select, true, tileproof::ascend::Scalar<T> number, const LocalTensor<T> &tensor)
TILEPROOF_SELECT(SelectWithBytesMask, false, const LocalTensor<T> &tensor, tileproof::ascend::Scalar<T> number)
TILEPROOF_SELECT(SelectWithBytesMask, true, tileproof::ascend::Scalar<T> number, const LocalTensor<T> &tensor)

#undef TILEPROOF_SELECT

TILEPROOF_TWO_FORMS(
    (template <class T, bool has_indices = false, bool has_finished = false, bool = false,
               TopKMode mode = TopKMode::TOPK_NORMAL> void TopK),
    (const LocalTensor<T> &values, const LocalTensor<int32_t> &indices, const LocalTensor<T> &from,
     const LocalTensor<int32_t> &given_indices, const LocalTensor<bool> &finished),
    (int32_t k, const TopkTiling &, const TopKInfo &shape, bool is_largest = true),
    if (!library::is_vector_core()) return;
    require_type<T, half, float>("TopK");
    constexpr bool is_small = mode == TopKMode::TOPK_NSMALL;
    library::take_top({values, indices, from, has_indices ? given_indices : library::Tensor()}, scratch, k, shape,
                      is_small, is_largest);
    if (has_finished) library::mark_finished(view_of(indices), finished, k, shape, is_small))

}  // namespace AscendC
