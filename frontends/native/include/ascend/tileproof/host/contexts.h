// What an operator's host functions are given.
#pragma once

#include <tileproof/host/operands.h>
#include <tileproof/host/platform.h>

#include <new>

namespace gert {

class TilingData {
 public:
  size_t GetCapacity() const { return sizeof bytes; }
  size_t GetDataSize() const { return size; }
  void SetDataSize(size_t used) { size = used; }
  void *GetData() { return bytes; }
  const void *GetData() const { return bytes; }

  template <class T>
  ge::graphStatus Append(const T *values, size_t count) {
    if (size + count * sizeof(T) > sizeof bytes) return ge::GRAPH_FAILED;
    memcpy(bytes + size, values, count * sizeof(T));
    size += count * sizeof(T);
    return ge::GRAPH_SUCCESS;
  }
  template <class T>
  ge::graphStatus Append(const T &value) {
    return Append(&value, 1);
  }

 private:
  size_t size = 0;
  alignas(64) char bytes[1 << 16] = {};
};

// Where one operand of the definition is among the tensors of a call.
struct AnchorInstanceInfo {
  size_t GetInstanceStart() const { return start; }
  size_t GetInstanceNum() const { return count; }

  size_t start;
  size_t count;
};

// The inputs, or the outputs. An operand that is absent has no tensor, and a list has several.
struct Operands {
  const Tensor *at(size_t index) const { return index < tensors.size() ? &tensors[index] : nullptr; }
  const AnchorInstanceInfo *place(size_t operand) const { return operand < places.size() ? &places[operand] : nullptr; }
  const Tensor *of(size_t operand, size_t nth = 0) const {
    return place(operand) && nth < places[operand].count ? at(places[operand].start + nth) : nullptr;
  }

  std::vector<Tensor> tensors;
  std::vector<AnchorInstanceInfo> places;
};

struct ComputeNodeInfo {
  const char *GetNodeName() const { return type; }
  const char *GetNodeType() const { return type; }
  const RuntimeAttrs *GetAttrs() const { return &attributes; }
  size_t GetInputsNum() const { return inputs.tensors.size(); }
  size_t GetOutputsNum() const { return outputs.tensors.size(); }
  size_t GetIrInputsNum() const { return inputs.places.size(); }
  size_t GetIrOutputsNum() const { return outputs.places.size(); }
  const AnchorInstanceInfo *GetInputInstanceInfo(size_t operand) const { return inputs.place(operand); }
  const AnchorInstanceInfo *GetOutputInstanceInfo(size_t operand) const { return outputs.place(operand); }
  const CompileTimeTensorDesc *GetInputTdInfo(size_t index) const { return inputs.at(index); }
  const CompileTimeTensorDesc *GetOutputTdInfo(size_t index) const { return outputs.at(index); }

  const char *type = "";
  Operands inputs;
  Operands outputs;
  RuntimeAttrs attributes;
};

// A plain index counts the tensors that are there. The other getters count the operands of the definition.
class ExtendedKernelContext : public ComputeNodeInfo {
 public:
  const ComputeNodeInfo *GetComputeNodeInfo() const { return this; }
  size_t GetComputeNodeInputNum() const { return GetInputsNum(); }
  size_t GetComputeNodeOutputNum() const { return GetOutputsNum(); }
  const AnchorInstanceInfo *GetIrInputInstanceInfo(size_t operand) const { return inputs.place(operand); }
  const AnchorInstanceInfo *GetIrOutputInstanceInfo(size_t operand) const { return outputs.place(operand); }

  const Tensor *GetInputTensor(size_t index) const { return inputs.at(index); }
  const Tensor *GetRequiredInputTensor(size_t operand) const { return inputs.of(operand); }
  const Tensor *GetOptionalInputTensor(size_t operand) const { return inputs.of(operand); }
  const Tensor *GetDynamicInputTensor(size_t operand, size_t nth) const { return inputs.of(operand, nth); }

  const CompileTimeTensorDesc *GetInputDesc(size_t index) const { return inputs.at(index); }
  const CompileTimeTensorDesc *GetRequiredInputDesc(size_t operand) const { return inputs.of(operand); }
  const CompileTimeTensorDesc *GetOptionalInputDesc(size_t operand) const { return inputs.of(operand); }
  const CompileTimeTensorDesc *GetDynamicInputDesc(size_t operand, size_t nth) const { return inputs.of(operand, nth); }
  const CompileTimeTensorDesc *GetOutputDesc(size_t index) const { return outputs.at(index); }
};

class TilingParseContext : public ExtendedKernelContext {
 public:
  fe::PlatFormInfos *GetPlatformInfo() const { return &platform; }
  const char *GetCompiledJson() const { return "{}"; }
  template <class T>
  T *GetCompiledInfo() const {
    return static_cast<T *>(compile_info);
  }

  void *compile_info = nullptr;

 private:
  mutable fe::PlatFormInfos platform;
};

class TilingContext : public ExtendedKernelContext {
 public:
  fe::PlatFormInfos *GetPlatformInfo() const { return &platform; }
  template <class T = void>
  const T *GetCompileInfo() const {
    return static_cast<const T *>(compile_info);
  }
  int32_t GetDeterministic() const { return 0; }

  const StorageShape *GetInputShape(size_t index) const { return shape_of(inputs.at(index)); }
  const StorageShape *GetRequiredInputShape(size_t operand) const { return shape_of(inputs.of(operand)); }
  const StorageShape *GetOptionalInputShape(size_t operand) const { return shape_of(inputs.of(operand)); }
  const StorageShape *GetDynamicInputShape(size_t operand, size_t nth) const {
    return shape_of(inputs.of(operand, nth));
  }
  const StorageShape *GetOutputShape(size_t index) const { return shape_of(outputs.at(index)); }

  ge::graphStatus SetTilingKey(uint64_t key) { return tiling_key = key, ge::GRAPH_SUCCESS; }
  uint64_t GetTilingKey() const { return tiling_key; }
  ge::graphStatus SetBlockDim(uint32_t count) { return blocks = count, ge::GRAPH_SUCCESS; }
  ge::graphStatus SetSimdNumBlocks(uint32_t count) { return SetBlockDim(count); }
  uint32_t GetBlockDim() const { return blocks; }
  uint32_t GetSimdNumBlocks() const { return blocks; }
  ge::graphStatus SetNeedAtomic(bool is_needed) { return needs_atomic = is_needed, ge::GRAPH_SUCCESS; }
  bool NeedAtomic() const { return needs_atomic; }
  // These change nothing that the model has.
  ge::graphStatus SetScheduleMode(uint32_t) { return ge::GRAPH_SUCCESS; }
  ge::graphStatus SetLocalMemorySize(uint32_t) { return ge::GRAPH_SUCCESS; }
  ge::graphStatus SetDynUBufSize(uint32_t) { return ge::GRAPH_SUCCESS; }

  TilingData *GetRawTilingData() { return &tiling; }
  template <class T>
  T *GetTilingData() {
    if (sizeof(T) > tiling.GetCapacity()) return nullptr;
    tiling.SetDataSize(sizeof(T));
    return static_cast<T *>(tiling.GetData());
  }

  size_t GetWorkspaceNum() const { return workspace_count; }
  size_t *GetWorkspaceSizes(size_t count) {
    if (count > std::size(workspaces)) return nullptr;
    workspace_count = count;
    return workspaces;
  }

  const void *compile_info = nullptr;

 private:
  static const StorageShape *shape_of(const Tensor *tensor) { return tensor ? &tensor->shape : nullptr; }

  mutable fe::PlatFormInfos platform;
  TilingData tiling;
  uint64_t tiling_key = 0;
  uint32_t blocks = 0;
  bool needs_atomic = false;
  size_t workspaces[16] = {};
  size_t workspace_count = 0;
};

// A call gives its outputs, so no inference is run. These are only declared, for the files that have some.
class InferShapeContext : public ExtendedKernelContext {
 public:
  const Shape *GetInputShape(size_t index) const;
  const Shape *GetRequiredInputShape(size_t operand) const;
  const Shape *GetOptionalInputShape(size_t operand) const;
  const Shape *GetDynamicInputShape(size_t operand, size_t nth) const;
  Shape *GetOutputShape(size_t index);
};

class InferDataTypeContext : public ExtendedKernelContext {
 public:
  ge::DataType GetInputDataType(size_t index) const;
  ge::DataType GetRequiredInputDataType(size_t operand) const;
  ge::DataType GetOptionalInputDataType(size_t operand) const;
  ge::DataType GetDynamicInputDataType(size_t operand, size_t nth) const;
  ge::DataType GetOutputDataType(size_t index) const;
  ge::graphStatus SetOutputDataType(size_t index, ge::DataType type);
};

}  // namespace gert
