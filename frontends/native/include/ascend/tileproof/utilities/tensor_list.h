// A list of tensors, as a dynamic input gives it.
//
// Its first word has the bytes up to the pointers. Between lie the shapes: for each tensor, a word whose low half is its
// rank, and then its extents. The high half of the first such word is the count, or else that of the last is its index.
#pragma once

#include <tileproof/tensor.h>

namespace AscendC {

template <class T>
class TensorDesc {
 public:
  void SetShapeAddr(uint64_t *room) { extents = room; }
  uint64_t GetDim() const { return rank; }
  uint64_t GetIndex() const { return index; }
  uint64_t GetShape(uint32_t axis) const { return extents[axis]; }
  T *GetDataPtr() const { return data; }

  GlobalTensor<T> GetDataObj() const {
    uint64_t bytes = sizeof(T);
    for (uint32_t axis = 0; axis < rank; ++axis) bytes *= extents[axis];
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(data, bytes);
    return tensor;
  }

 private:
  friend class ListTensorDesc;

  uint32_t rank = 0;
  uint32_t index = 0;
  uint64_t *extents = nullptr;
  T *data = nullptr;
};

class ListTensorDesc {
 public:
  ListTensorDesc() = default;
  ListTensorDesc(void *list, uint32_t = 0, uint32_t = 0) { Init(list); }

  void Init(void *list, uint32_t = 0, uint32_t = 0) {
    const auto *words = static_cast<const uint64_t *>(list);
    shapes = words + 1;
    pointers = words + words[0] / sizeof *words;
    rank = static_cast<uint32_t>(shapes[0]);
    count = shapes[0] >> 32;
    if (count == 0) count = (*(pointers - pitch()) >> 32) + 1;
  }

  uint32_t GetSize() const { return count; }

  template <class T>
  T *GetDataPtr(uint32_t index) const {
    return reinterpret_cast<T *>(pointers[index]);
  }

  template <class T>
  void GetDesc(TensorDesc<T> &tensor, uint32_t index) const {
    tensor.rank = rank;
    tensor.index = index;
    tensor.data = GetDataPtr<T>(index);
    for (uint32_t axis = 0; axis < rank; ++axis) tensor.extents[axis] = shapes[index * pitch() + 1 + axis];
  }

 private:
  // With no rank, a shape still has one word for its extents.
  uint32_t pitch() const { return 1 + (rank ? rank : 1); }

  const uint64_t *shapes = nullptr;
  const uint64_t *pointers = nullptr;
  uint32_t rank = 0;
  uint32_t count = 0;
};

}  // namespace AscendC
