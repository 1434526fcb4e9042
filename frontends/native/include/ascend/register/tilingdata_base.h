// tileproof's own header for the host's side of a tiling.
//
// An object has its fields and nothing else, so its bytes are those of the plain struct that the kernel reads.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <tileproof/runtime.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace tileproof::ascend {

// The object that `SetDataPtr` was last called on. Its setters write to the buffer too.
inline struct {
  uintptr_t object;
  size_t bytes;
  char *buffer;
} bound_tiling;

inline void set_field(void *field, const void *value, size_t bytes) {
  memmove(field, value, bytes);
  const size_t offset = reinterpret_cast<uintptr_t>(field) - bound_tiling.object;
  if (offset < bound_tiling.bytes) memcpy(bound_tiling.buffer + offset, field, bytes);
}

// Each tiling has its own base, which therefore takes no room even before a nested tiling.
template <class Tiling>
struct TilingFields {
  size_t GetDataSize() const { return sizeof(Tiling); }

  void SaveToBuffer(void *buffer, size_t capacity) const {
    if (capacity < sizeof(Tiling)) call<bool>("A tiling that is larger than the buffer given to SaveToBuffer");
    memmove(buffer, static_cast<const Tiling *>(this), sizeof(Tiling));
  }

  void SetDataPtr(void *buffer) {
    const uintptr_t object = reinterpret_cast<uintptr_t>(static_cast<Tiling *>(this));
    bound_tiling = {object, sizeof(Tiling), static_cast<char *>(buffer)};
  }
};

}  // namespace tileproof::ascend

namespace optiling {}

#define BEGIN_TILING_DATA_DEF(Tiling)                               \
  class Tiling : public ::tileproof::ascend::TilingFields<Tiling> { \
   public:                                                          \
    Tiling() = default;                                             \
    explicit Tiling(void *buffer) { this->SetDataPtr(buffer); }

#define TILING_DATA_FIELD_DEF(Type, name)                                                         \
  void set_##name(Type value) { ::tileproof::ascend::set_field(&name##_, &value, sizeof value); } \
  Type get_##name() const { return name##_; }                                                     \
  Type name##_ = {};

#define TILING_DATA_FIELD_DEF_ARR(Type, count, name)                                                       \
  void set_##name(const Type *values) { ::tileproof::ascend::set_field(name##_, values, sizeof name##_); } \
  Type *get_##name() const { return const_cast<Type *>(name##_); }                                         \
  Type name##_[count] = {};

#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) Type name;

#define END_TILING_DATA_DEF };

// The build reads these from the text.
#define REGISTER_TILING_DATA_CLASS(operator_type, Tiling)
