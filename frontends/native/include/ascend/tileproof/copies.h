// DataCopy and DataCopyPad, and the modes that change what they do.
#pragma once

#include <tileproof/tensor.h>

namespace tileproof::ascend {

// For DataCopy all three lengths count blocks. For DataCopyPad only a gap on the chip does, and the rest count bytes.
template <class Length>
struct BurstParams {
  BurstParams() {}
  BurstParams(uint16_t count, Length length, Length source_gap, Length target_gap, uint32_t reserved = 0)
      : blockCount(count), blockLen(length), srcStride(source_gap), dstStride(target_gap), rsv(reserved) {}

  uint16_t blockCount = 1;
  Length blockLen = 0;
  union {
    Length srcGap = 0;
    Length srcStride;
  };
  union {
    Length dstGap = 0;
    Length dstStride;
  };
  uint32_t rsv = 0;
};

}  // namespace tileproof::ascend

namespace AscendC {

struct DataCopyParams : tileproof::ascend::BurstParams<uint16_t> {
  DataCopyParams() {}
  DataCopyParams(uint16_t count, uint16_t length, uint16_t source_gap, uint16_t target_gap)
      : BurstParams(count, length, source_gap, target_gap) {}
};

struct DataCopyExtParams : tileproof::ascend::BurstParams<uint32_t> {
  DataCopyExtParams() {}
  DataCopyExtParams(uint16_t count, uint32_t length, uint32_t source_gap, uint32_t target_gap, uint32_t reserved)
      : BurstParams(count, length, source_gap, target_gap, reserved) {}
};

template <class T>
struct DataCopyPadExtParams {
  DataCopyPadExtParams() {}
  DataCopyPadExtParams(bool is_pad, uint8_t left, uint8_t right, T value)
      : isPad(is_pad), leftPadding(left), rightPadding(right), paddingValue(value) {}

  bool isPad = false;
  uint8_t leftPadding = 0, rightPadding = 0;
  T paddingValue = {};
};

// Its value is the bits of an element.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
  using DataCopyPadExtParams::DataCopyPadExtParams;
};

}  // namespace AscendC

namespace tileproof::ascend {

using AscendC::Hardware;

// Equal runs of bytes, with a gap after each.
struct Bursts {
  int64_t count;
  int64_t bytes;
  int64_t source_gap;
  int64_t target_gap;
};

// The instruction has twelve bits for it.
inline void require_count(const char *name, const Bursts &bursts) {
  if (bursts.count > 4095) misuse("`", name, "` has a `blockCount` of ", bursts.count, ", and takes at most 4095");
}

inline pipe_t pipe_of_copy(Hardware from, Hardware to) {
  if (from == Hardware::GM) return PIPE_MTE2;
  if (from == Hardware::L0C || to == Hardware::FIXBUF) return PIPE_FIX;
  if (to == Hardware::GM) return PIPE_MTE3;
  if (from == Hardware::L1 && to != Hardware::UB) return PIPE_MTE1;
  if (from != Hardware::UB || to != Hardware::UB) unmodelled("A copy between UB and L1");
  return PIPE_V;
}

// The atomic mode, and not the tensor, gives the type of a store that combines.
inline void copy_bursts(const char *name, Hardware target, const View &to, Hardware source, const View &from,
                        const Bursts &bursts) {
  require_count(name, bursts);
  Routine routine(name, pipe_of_copy(source, target));
  const AtomicMode &mode = state().atomic;
  const bool combines = target == Hardware::GM && mode.function;
  if (combines) routine.atomic(mode);
  const auto runs = [&](const View &view, int64_t gap) {
    const View first = view.as(combines ? mode.type : element_code<uint8_t>());
    const int64_t size = first.element_bytes();
    return first.with_axes({{bursts.count, (bursts.bytes + gap) / size}, {bursts.bytes / size}});
  };
  routine.copy(runs(to, bursts.target_gap), runs(from, bursts.source_gap));
}

// The bias table and the fixpipe's buffer have longer blocks.
constexpr int64_t block_bytes_of(Hardware target) {
  return target == Hardware::BIAS ? 64 : target == Hardware::FIXBUF ? 128 : block_bytes;
}

template <class To, class From>
void copy_blocks(const To &to, const From &from, const AscendC::DataCopyParams &in_blocks) {
  const int64_t unit = block_bytes_of(to.memory());
  const Bursts bursts = {in_blocks.blockCount, in_blocks.blockLen * unit, in_blocks.srcStride * block_bytes,
                         in_blocks.dstStride * unit};
  copy_bursts("DataCopy", to.memory(), view_of(to), from.memory(), view_of(from), bursts);
}

// What is less than a block is left out. Here alone an int4b_t counts as a whole byte.
template <class T>
AscendC::DataCopyParams whole_blocks(uint32_t count, Hardware target) {
  const int64_t bytes = count * sizeof(AscendC::PrimT<T>);
  const bool is_own_copy = target == Hardware::GM || target == Hardware::UB ? !is_cube() : is_cube();
  if (is_own_copy && bytes % block_bytes != 0) call("cut short");
  return {1, static_cast<uint16_t>(bytes / block_bytes_of(target)), 0, 0};
}

// Each burst fills whole blocks of UB. With no padding asked for, the rest of its last block repeats its first element.
inline void load_padded(const View &to, const View &from, const Bursts &bursts, int64_t left, int64_t right,
                        bool is_value_given) {
  const int64_t size = to.element_bytes();
  const int64_t before = left * size;
  const int64_t filled = align_up(before + bursts.bytes + right * size, block_bytes);
  const int64_t pitch = filled + bursts.target_gap * block_bytes;
  const int64_t after = filled - before - bursts.bytes;
  if (bursts.bytes == 0) return;
  require_count("DataCopyPad", bursts);
  if (before > block_bytes || right * size > block_bytes) misuse("`DataCopyPad` pads a side by over 32 bytes");
  const auto rows = [&](const View &view, int64_t row_pitch, int64_t skipped, int64_t bytes) {
    return view.as<uint8_t>().skip(skipped).with_axes({{bursts.count, row_pitch}, {bytes}});
  };
  Routine routine("DataCopyPad", PIPE_MTE2);
  routine.copy(rows(to, pitch, before, bursts.bytes), rows(from, bursts.bytes + bursts.source_gap, 0, bursts.bytes));
  const bool is_padded = left != 0 || right != 0;
  const bool has_whole_elements = bursts.bytes % size == 0 && bursts.source_gap % size == 0 && size <= 4;
  for (const auto [skipped, bytes] : {std::pair{int64_t{0}, before}, std::pair{before + bursts.bytes, after}}) {
    const View padding = to.bits().skip(skipped / size).with_axes({{bursts.count, pitch / size}, {bytes / size}});
    if (bursts.bytes % size == 0 && is_padded && is_value_given) {
      Operand value;
      value.number = {padding.type, state().pad_value};
      routine.map(padding, "a", {value});
    } else if (has_whole_elements && !is_padded) {
      const int64_t source_pitch = (bursts.bytes + bursts.source_gap) / size;
      routine.copy(padding, from.bits().with_axes({{bursts.count, source_pitch}, {bytes / size, 0}}));
    } else {
      routine.unknown(rows(to, pitch, skipped, bytes));
    }
  }
}

template <class Length, class Value>
void load_padded(const View &to, const View &from, const BurstParams<Length> &copy,
                 const AscendC::DataCopyPadExtParams<Value> &padding) {
  if (is_cube()) return;
  if (padding.isPad) state().pad_value = bits_of(padding.paddingValue), state().has_pad_value = true;
  load_padded(to, from, {copy.blockCount, copy.blockLen, copy.srcStride, copy.dstStride}, padding.leftPadding,
              padding.rightPadding, state().has_pad_value);
}

// Each burst starts a block of UB.
template <class T, class Length>
void store_unpadded(const AscendC::GlobalTensor<T> &to, const AscendC::LocalTensor<T> &from,
                    const BurstParams<Length> &copy) {
  const int64_t gap = align_up(copy.blockLen, block_bytes) - copy.blockLen + copy.srcStride * block_bytes;
  copy_bursts("DataCopyPad", Hardware::GM, view_of(to), from.memory(), view_of(from),
              {copy.blockCount, copy.blockLen, gap, copy.dstStride});
}

template <class T>
void set_atomic(const char *function) {
  require_type<T, half, bfloat16_t, float, int8_t, int16_t, int32_t>("atomic copy");
  state().atomic = {function, element_code<T>()};
}

}  // namespace tileproof::ascend

namespace AscendC {

#define TILEPROOF_COPY(To, From)                                                   \
  template <class T>                                                               \
  void DataCopy(const To<T> &to, const From<T> &from, const DataCopyParams &how) { \
    tileproof::ascend::copy_blocks(to, from, how);                                 \
  }                                                                                \
  template <class T>                                                               \
  void DataCopy(const To<T> &to, const From<T> &from, uint32_t count) {            \
    DataCopy(to, from, tileproof::ascend::whole_blocks<T>(count, to.memory()));    \
  }
TILEPROOF_COPY(LocalTensor, GlobalTensor)
TILEPROOF_COPY(GlobalTensor, LocalTensor)
TILEPROOF_COPY(LocalTensor, LocalTensor)
#undef TILEPROOF_COPY

template <class T>
void DataCopyPad(const LocalTensor<T> &to, const GlobalTensor<T> &from, const DataCopyParams &how,
                 const DataCopyPadParams &padding) {
  using namespace tileproof::ascend;
  load_padded(view_of(to), view_of(from), how, padding);
}

template <class T>
void DataCopyPad(const LocalTensor<T> &to, const GlobalTensor<T> &from, const DataCopyExtParams &how,
                 const DataCopyPadExtParams<tileproof::ascend::Scalar<T>> &padding) {
  using namespace tileproof::ascend;
  load_padded(view_of(to), view_of(from), how, padding);
}

template <class T>
void DataCopyPad(const GlobalTensor<T> &to, const LocalTensor<T> &from, const DataCopyParams &how) {
  tileproof::ascend::store_unpadded(to, from, how);
}

template <class T>
void DataCopyPad(const GlobalTensor<T> &to, const LocalTensor<T> &from, const DataCopyExtParams &how) {
  tileproof::ascend::store_unpadded(to, from, how);
}

template <class T, TPosition = TPosition::MAX>
void SetPadValue(T value) {
  tileproof::ascend::state().pad_value = tileproof::ascend::bits_of(value);
  tileproof::ascend::state().has_pad_value = true;
}

template <class T>
void SetAtomicAdd() {
  tileproof::ascend::set_atomic<T>("add");
}

template <class T>
void SetAtomicMax() {
  tileproof::ascend::set_atomic<T>("max");
}

template <class T>
void SetAtomicMin() {
  tileproof::ascend::set_atomic<T>("min");
}

template <class T>
void SetAtomicType() {
  tileproof::ascend::set_atomic<T>(tileproof::ascend::state().atomic.function);
}

inline void SetAtomicNone() { tileproof::ascend::state().atomic = {}; }
inline void DisableDmaAtomic() { SetAtomicNone(); }

}  // namespace AscendC
