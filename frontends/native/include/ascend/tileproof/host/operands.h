// The tensors and the attributes of one call of an operator, as its tiling function sees them.
#pragma once

#include <string.h>
#include <tileproof/host/types.h>

#include <algorithm>

namespace gert {

class Shape {
 public:
  static constexpr size_t kMaxDimNum = 25;
  static constexpr int64_t kInvalidDimValue = INT64_MIN;

  Shape() = default;
  Shape(const std::initializer_list<int64_t> &all) {
    for (const int64_t extent : all) AppendDim(extent);
  }

  size_t GetDimNum() const { return rank; }
  void SetDimNum(size_t count) { rank = count; }
  bool IsScalar() const { return rank == 0; }
  void SetScalar() { rank = 0; }
  int64_t GetDim(size_t axis) const { return axis < kMaxDimNum ? extents[axis] : kInvalidDimValue; }
  const int64_t &operator[](size_t axis) const { return extents[axis]; }
  int64_t &operator[](size_t axis) { return extents[axis]; }

  void SetDim(size_t axis, int64_t extent) {
    if (axis >= kMaxDimNum) return;
    extents[axis] = extent;
    rank = std::max(rank, axis + 1);
  }
  Shape &AppendDim(int64_t extent) { return SetDim(rank, extent), *this; }

  int64_t GetShapeSize() const {
    int64_t count = 1;
    for (size_t axis = 0; axis < rank; ++axis) count *= extents[axis];
    return count;
  }

  bool operator==(const Shape &other) const {
    return std::equal(extents, extents + rank, other.extents, other.extents + other.rank);
  }
  bool operator!=(const Shape &other) const { return !(*this == other); }

 private:
  size_t rank = 0;
  int64_t extents[kMaxDimNum] = {};
};

class StorageShape {
 public:
  StorageShape() = default;
  StorageShape(const std::initializer_list<int64_t> &origin, const std::initializer_list<int64_t> &storage)
      : origin(origin), storage(storage) {}

  const Shape &GetOriginShape() const { return origin; }
  const Shape &GetShape() const { return origin; }
  const Shape &GetStorageShape() const { return storage; }
  Shape &MutableOriginShape() { return origin; }
  Shape &MutableShape() { return origin; }
  Shape &MutableStorageShape() { return storage; }
  bool operator==(const StorageShape &other) const { return origin == other.origin && storage == other.storage; }
  bool operator!=(const StorageShape &other) const { return !(*this == other); }

 private:
  Shape origin;
  Shape storage;
};

struct StorageFormat {
  ge::Format GetOriginFormat() const { return format; }
  ge::Format GetStorageFormat() const { return format; }

  ge::Format format = ge::FORMAT_ND;
};

struct CompileTimeTensorDesc : StorageFormat {
  ge::DataType GetDataType() const { return type; }
  const StorageFormat &GetFormat() const { return *this; }

  ge::DataType type = ge::DT_UNDEFINED;
};

struct Tensor : CompileTimeTensorDesc {
  const StorageShape &GetShape() const { return shape; }
  const Shape &GetOriginShape() const { return shape.GetOriginShape(); }
  const Shape &GetStorageShape() const { return shape.GetStorageShape(); }
  int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
  size_t GetSize() const { return ge::GetSizeInBytes(GetShapeSize(), type); }
  const void *GetAddr() const { return contents.empty() ? nullptr : contents.data(); }
  template <class T>
  const T *GetData() const {
    return static_cast<const T *>(GetAddr());
  }

  StorageShape shape;
  // Empty, unless the operator says that its tiling depends on them.
  std::string contents;
};

// It is also how any attribute is kept. A number or a string is its bytes.
struct ContinuousVector {
  size_t GetSize() const { return count; }
  size_t GetCapacity() const { return count; }
  const void *GetData() const { return bytes.c_str(); }

  std::string bytes;
  size_t count = 0;
  bool is_list = false;
};

template <class T>
struct TypedContinuousVector : ContinuousVector {
  const T *GetData() const { return static_cast<const T *>(ContinuousVector::GetData()); }
};

struct RuntimeAttrs {
  size_t GetAttrNum() const { return all.size(); }

  template <class T>
  const T *GetAttrPointer(size_t index) const {
    if (index >= all.size()) return nullptr;
    return static_cast<const T *>(all[index].is_list ? &all[index] : all[index].GetData());
  }
  const int64_t *GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
  const float *GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
  const bool *GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
  const char *GetStr(size_t index) const { return GetAttrPointer<char>(index); }
  auto GetListInt(size_t index) const { return GetAttrPointer<TypedContinuousVector<int64_t>>(index); }
  auto GetListFloat(size_t index) const { return GetAttrPointer<TypedContinuousVector<float>>(index); }

  std::vector<ContinuousVector> all;
};

}  // namespace gert
