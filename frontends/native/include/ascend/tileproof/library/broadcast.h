// Broadcast, which repeats a row, a column or one element.
#pragma once

#include <tileproof/library/call.h>

namespace tileproof::ascend::library {

// Each element of a column first fills a block. Rows that end within a block are then laid out padded.
inline int64_t scratch_for_column(int64_t rows, int64_t columns, int64_t element_bytes, int64_t room) {
  const int64_t of_block = block_bytes / element_bytes;
  const int64_t padded_row = columns % of_block ? align_up(columns * element_bytes, block_bytes) : 0;
  const int64_t unit = of_block * (block_bytes + padded_row);
  if (room < unit) misuse("`Broadcast` needs ", unit - room, " more bytes of scratch");
  const int64_t at_once = least(rows, room / unit * of_block);
  return greatest(align_up(at_once, 8) * block_bytes, at_once * (block_bytes + padded_row));
}

inline void broadcast(View to, View from, int rank, int axis, const uint32_t *to_shape, const uint32_t *from_shape,
                      const Scratch &scratch) {
  if (!is_vector_core()) return;
  if (rank > 2 || to.element_bytes() > 4) unmodelled("`Broadcast` of over two axes or of 64-bit elements");
  const int64_t rows = rank == 2 ? to_shape[0] : 1;
  const int64_t columns = to_shape[rank - 1];
  const int64_t given = from_shape[0] * (rank == 2 ? from_shape[1] : 1);
  const bool is_copy = given == rows * columns;
  const bool is_fill = !is_copy && given == 1;
  const bool is_of_column = !is_copy && !is_fill && axis == 1;
  const bool is_of_row = !is_copy && !is_fill && axis != 1;
  // Bytes go by way of half.
  const bool is_staged = to.element_bytes() == 1;
  const int64_t width = is_staged ? 2 : to.element_bytes();
  if (is_of_row && (rank == 1 || columns * width % block_bytes)) {
    unmodelled("`Broadcast` of a row that is not whole blocks");
  }
  int64_t used = is_staged ? align_up(2 * given, block_bytes) + align_up(2 * rows * columns, block_bytes) : 0;
  if (is_of_column) used += scratch_for_column(rows, columns, width, scratch.bytes() - used);
  if (is_of_row) used += block_bytes;

  // The scalar unit fetches a single element.
  if (is_fill) order(PIPE_V, PIPE_S), order(PIPE_S, PIPE_V);
  if (is_fill && !is_staged) from = from.aligned_to(1);

  to = to.first(rows * columns).bits();
  const View source = from.first(is_of_column ? rows : is_of_row ? columns : given).bits();
  const View spread = source.with_axes({{rows, is_copy ? columns : is_of_column}, {columns, is_copy || is_of_row}});
  Call call("Broadcast", End::fenced);
  call.copy(to, spread);
  if (used > 0) call.use(scratch.first(used), {to}, {source});
}

}  // namespace tileproof::ascend::library

namespace AscendC {

template <class T, int32_t rank, int32_t axis, bool = false>
void Broadcast(const LocalTensor<T> &to, const LocalTensor<T> &from, const uint32_t *to_shape,
               const uint32_t *from_shape, const tileproof::ascend::library::Scratch &scratch = {}) {
  using namespace tileproof::ascend;
  library::broadcast(view_of(to), view_of(from), rank, axis, to_shape, from_shape, scratch);
}

template <class T, int32_t rank, int32_t axis, bool = false>
void BroadCast(const LocalTensor<T> &to, const LocalTensor<T> &from, const uint32_t *to_shape,
               const uint32_t *from_shape, const tileproof::ascend::library::Scratch &scratch = {}) {
  Broadcast<T, rank, axis>(to, from, to_shape, from_shape, scratch);
}

}  // namespace AscendC
