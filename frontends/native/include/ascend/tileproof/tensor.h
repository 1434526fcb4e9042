// LocalTensor and GlobalTensor, and the positions that a tensor can have.
#pragma once

#include <tileproof/routine.h>

namespace AscendC {

enum class TPosition : uint8_t {
  GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM, C2PIPE2GM,
  C2PIPE2LOCAL, MAX,
};
using QuePosition = TPosition;

// `src/ascend/words.rs` reads it.
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };

constexpr Hardware GetPhyType(TPosition position) {
  switch (position) {
    case TPosition::GM: case TPosition::CO2: return Hardware::GM;
    case TPosition::A1: case TPosition::B1: case TPosition::C1: case TPosition::SHM: case TPosition::TSCM:
      return Hardware::L1;
    case TPosition::A2: return Hardware::L0A;
    case TPosition::B2: return Hardware::L0B;
    case TPosition::CO1: return Hardware::L0C;
    case TPosition::C2: return Hardware::BIAS;
    case TPosition::C2PIPE2GM: return Hardware::FIXBUF;
    default: return Hardware::UB;
  }
}

enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode { READ = 1, WRITE, RW };

// Two lie in each byte, the first in its low bits.
struct int4b_t {
  uint8_t pair;
};

// Code for several chips names it, though the 910B has no such number.
using fp8_e8m0_t = uint8_t;

template <class T>
struct TensorTrait {
  using LiteType = T;
};

// A kernel may define it first, as 0, to save the device's stack.
#ifndef K_MAX_SHAPE_DIM
#define K_MAX_SHAPE_DIM 8
#endif

struct ShapeInfo {
  static constexpr int most_axes = 8;

  ShapeInfo() = default;
  ShapeInfo(uint8_t rank, const uint32_t extents[], uint8_t original_rank, const uint32_t original[], DataFormat format)
      : shapeDim(rank), originalShapeDim(original_rank), dataFormat(format) {
    for (int axis = 0; axis < rank && axis < most_axes; ++axis) shape[axis] = extents[axis];
    for (int axis = 0; axis < original_rank && axis < most_axes; ++axis) originalShape[axis] = original[axis];
  }
  ShapeInfo(uint8_t rank, const uint32_t extents[], DataFormat format = DataFormat::ND)
      : ShapeInfo(rank, extents, rank, extents, format) {}

  uint8_t shapeDim = 0;
  uint8_t originalShapeDim = 0;
  uint32_t shape[most_axes] = {};
  uint32_t originalShape[most_axes] = {};
  DataFormat dataFormat = DataFormat::ND;
};

inline uint64_t GetShapeSize(const ShapeInfo &info) {
  uint64_t size = 1;
  for (int axis = 0; axis < info.shapeDim; ++axis) size *= info.shape[axis];
  return size;
}

using TBufHandle = uint8_t *;
using TTagType = int32_t;

// Where a LocalTensor is. Its address is a pointer of ours, whose low 32 bits are the device's.
struct TBuffAddr {
  uint32_t dataLen = 0;
  uint64_t bufferAddr = 0;
  TBufHandle bufferHandle = nullptr;
  uint8_t logicPos = static_cast<uint8_t>(TPosition::VECCALC);
};

}  // namespace AscendC

namespace tileproof::ascend {

template <class T>
struct Primitive {
  using Type = T;
};
template <class T>
struct Primitive<AscendC::TensorTrait<T>> {
  using Type = T;
};

// `src/ascend/memories.rs` describes the pointers to a core's own memories.
constexpr uint64_t on_chip = uint64_t{5} << 44;
constexpr uint64_t of_tensor = uint64_t{1} << 43;

// The number of a buffer that is a whole memory is its `Hardware`.
constexpr uint64_t chip_address(uint64_t buffer, uint32_t address) { return on_chip | buffer << 32 | address; }

template <class T>
constexpr int64_t bytes_of(int64_t count) {
  return std::is_same_v<T, AscendC::int4b_t> ? count / 2 : count * static_cast<int64_t>(sizeof(T));
}

template <class T>
constexpr int64_t count_in(int64_t bytes) {
  return std::is_same_v<T, AscendC::int4b_t> ? 2 * bytes : bytes / static_cast<int64_t>(sizeof(T));
}

// What a queue knows of one of its buffers. A `TBufHandle` points to it.
struct Slot {
  uint64_t address;
  uint32_t bytes;
  bool is_free;
  AscendC::TTagType tag;
  // The pipes of the event that frees it, and the ids of the sets that have not been waited for, or -1.
  pipe_t free_pipes[2];
  int8_t free_id;
  int8_t ready_id;
};

}  // namespace tileproof::ascend

namespace AscendC {

template <class T>
using PrimT = typename tileproof::ascend::Primitive<T>::Type;

template <class T>
class LocalTensor {
 public:
  using PrimType = PrimT<T>;

  LocalTensor() = default;

  // It has no buffer, so only its memory bounds it.
  LocalTensor(TPosition position, uint32_t address, uint32_t count) {
    const auto memory = static_cast<uint64_t>(GetPhyType(position));
    address_.dataLen = tileproof::ascend::bytes_of<PrimType>(count);
    address_.bufferAddr = tileproof::ascend::chip_address(memory, address);
    address_.logicPos = static_cast<uint8_t>(position);
  }

  // What an operator of two tensors gives.
  template <class Deferred, class = decltype(Deferred::store_in)>
  void operator=(const Deferred &work) {
    work.store_in(*this);
  }

  uint64_t GetPhyAddr(uint32_t offset = 0) const { return (*this)[offset].address(); }
  PrimType &operator()(uint32_t offset) const { return *(*this)[offset].pointer(); }
  PrimType GetValue(uint32_t offset) const { return (*this)(offset); }

  template <class Value>
  void SetValue(uint32_t offset, Value value) const {
    (*this)(offset) = static_cast<PrimType>(value);
  }

  // An address on the chip has 32 bits, so an offset that has wrapped round goes back.
  LocalTensor operator[](uint32_t offset) const {
    const auto bytes = static_cast<int32_t>(tileproof::ascend::bytes_of<PrimType>(offset));
    LocalTensor rest = *this;
    rest.address_.bufferAddr += bytes;
    rest.address_.dataLen = address_.dataLen > int64_t{bytes} ? address_.dataLen - bytes : 0;
    return rest;
  }

  template <class U>
  LocalTensor<U> ReinterpretCast() const {
    LocalTensor<U> other;
    other.address_ = address_;
    other.shapeInfo_ = shapeInfo_;
    return other;
  }

  template <class U>
  void SetAddrWithOffset(const LocalTensor<U> &other, uint32_t offset) {
    address_ = other[offset].address_;
  }

  void InitBuffer(uint32_t address, uint32_t count) {
    address_.bufferAddr = address;
    SetSize(count);
  }

  void SetAddr(const TBuffAddr &address) { address_ = address; }
  TBufHandle GetBufferHandle() const { return address_.bufferHandle; }
  int32_t GetPosition() const { return address_.logicPos; }
  uint32_t GetSize() const { return tileproof::ascend::count_in<PrimType>(address_.dataLen); }
  uint32_t GetLength() const { return address_.dataLen; }
  void SetSize(uint32_t count) { address_.dataLen = tileproof::ascend::bytes_of<PrimType>(count); }
  void SetBufferLen(uint32_t bytes) { address_.dataLen = bytes; }
  void SetUserTag(TTagType tag) { reinterpret_cast<tileproof::ascend::Slot *>(address_.bufferHandle)->tag = tag; }
  TTagType GetUserTag() const { return reinterpret_cast<tileproof::ascend::Slot *>(address_.bufferHandle)->tag; }
  void SetShapeInfo(const ShapeInfo &info) { shapeInfo_ = info; }
  ShapeInfo GetShapeInfo() const { return shapeInfo_; }
  void Print(uint32_t = 0) const {}

  // The rest is ours.
  Hardware memory() const { return GetPhyType(static_cast<TPosition>(address_.logicPos)); }
  PrimType *pointer() const { return reinterpret_cast<PrimType *>(address() | tileproof::ascend::of_tensor); }

  TBuffAddr address_;
  ShapeInfo shapeInfo_;

 private:
  // Kernels also fill in the device's own address, and one that was never given is 0.
  uint64_t address() const {
    const bool is_ours = address_.bufferAddr >= tileproof::ascend::on_chip;
    return is_ours ? address_.bufferAddr
                   : tileproof::ascend::chip_address(static_cast<uint64_t>(memory()), address_.bufferAddr);
  }
};

template <class T>
class GlobalTensor {
 public:
  using PrimType = PrimT<T>;

  void SetGlobalBuffer(PrimType *buffer, uint64_t count = 0) {
    address_ = buffer;
    bufferSize_ = count;
  }

  const PrimType *GetPhyAddr() const { return address_; }
  PrimType *GetPhyAddr(uint64_t offset) const { return (*this)[offset].address_; }
  PrimType &operator()(uint64_t offset) const { return address_[offset]; }
  PrimType GetValue(uint64_t offset) const { return address_[offset]; }
  void SetValue(uint64_t offset, PrimType value) const { address_[offset] = value; }
  uint64_t GetSize() const { return bufferSize_; }

  GlobalTensor operator[](uint64_t offset) const {
    GlobalTensor rest = *this;
    rest.address_ += std::is_same_v<PrimType, int4b_t> ? offset / 2 : offset;
    rest.bufferSize_ = bufferSize_ > offset ? bufferSize_ - offset : 0;
    return rest;
  }

  template <class U>
  GlobalTensor<U> ReinterpretCast() const {
    using namespace tileproof::ascend;
    GlobalTensor<U> other;
    other.SetGlobalBuffer(reinterpret_cast<PrimT<U> *>(address_), count_in<PrimT<U>>(bytes_of<PrimType>(bufferSize_)));
    return other;
  }

  void SetShapeInfo(const ShapeInfo &info) { shapeInfo_ = info; }
  ShapeInfo GetShapeInfo() const { return shapeInfo_; }

  // It changes only the speed.
  template <CacheRwMode = CacheRwMode::RW>
  void SetL2CacheHint(CacheMode) {}

  // The rest is ours.
  Hardware memory() const { return Hardware::GM; }
  PrimType *pointer() const { return address_; }

  PrimType *address_ = nullptr;
  uint64_t bufferSize_ = 0;
  ShapeInfo shapeInfo_;
};

}  // namespace AscendC

namespace tileproof::ascend {

template <class T>
View view_of(const AscendC::LocalTensor<T> &tensor) {
  return view_of(tensor.pointer());
}

template <class T>
View view_of(const AscendC::GlobalTensor<T> &tensor) {
  return view_of(tensor.pointer());
}

// A parameter of this type plays no part in deducing `T`, so any number converts to it.
template <class T>
using Scalar = typename Primitive<std::enable_if_t<true, T>>::Type;

}  // namespace tileproof::ascend
