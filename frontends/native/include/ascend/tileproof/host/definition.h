// How an operator describes itself, and registers its host functions.
#pragma once

#include <tileproof/host/contexts.h>

#include <list>

// A setter that changes nothing in a run on the model.
#define TILEPROOF_IGNORED(name)       \
  template <class... Values>          \
  auto &name(const Values &...) {     \
    return *this;                     \
  }

namespace tileproof::ascend {

// The host functions of one type of operator.
struct Implementation {
  using Function = ge::graphStatus (*)(gert::TilingContext *);
  using Parser = ge::graphStatus (*)(gert::TilingParseContext *);

  Implementation &Tiling(Function function, size_t = 0) { return tiling = function, *this; }
  template <class Info>
  Implementation &TilingParse(Parser function) {
    parser = function;
    make_info = []() -> void * { return new Info(); };
    return *this;
  }
  Implementation &TilingInputsDataDependency(std::initializer_list<int32_t> inputs, std::initializer_list<int> = {}) {
    inputs_read.insert(inputs_read.end(), inputs);
    return *this;
  }
  Implementation &InputsDataDependency(std::initializer_list<int32_t> inputs) {
    return TilingInputsDataDependency(inputs);
  }
  Implementation &OutputShapeDependOnCompute(std::initializer_list<int32_t>) { return *this; }
  TILEPROOF_IGNORED(InferShape)
  TILEPROOF_IGNORED(InferShapeRange)
  TILEPROOF_IGNORED(InferDataType)
  TILEPROOF_IGNORED(GenSimplifiedKey)

  Function tiling = nullptr;
  Parser parser = nullptr;
  void *(*make_info)() = nullptr;
  // The inputs whose contents the tiling may read.
  std::vector<int32_t> inputs_read;
};

inline Implementation &implementation_of(const char *type) {
  static std::map<std::string, Implementation> all;
  return all[type];
}

// The one with this name, which is added if it is new.
template <class Named>
Named &named(std::list<Named> &all, const char *name) {
  for (Named &known : all) {
    if (known.name == name) return known;
  }
  all.emplace_back().name = name;
  return all.back();
}

}  // namespace tileproof::ascend

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class DependScope { ALL, TILING };
enum class ScalarType { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16 };

struct ScalarVar {
  ScalarVar(ScalarType, double value) : value(value) {}

  double value;
};

// The types and the formats at one position of all operands' lists go together, unless a list is of choices.
struct OpParamDef {
  OpParamDef &ParamType(Option option) { return presence = option, *this; }
  OpParamDef &DataType(std::vector<ge::DataType> all) { return types = all, *this; }
  OpParamDef &DataTypeList(std::vector<ge::DataType> all) { return has_choices = true, DataType(all); }
  OpParamDef &Format(std::vector<ge::Format> all) { return formats = all, *this; }
  OpParamDef &FormatList(std::vector<ge::Format> all) { return Format(all); }
  OpParamDef &ValueDepend(Option, DependScope = DependScope::ALL) { return is_read = true, *this; }
  OpParamDef &InitValue(uint64_t value) { return initial = std::to_string(value), *this; }
  OpParamDef &InitValue(ScalarVar given) { return initial = std::to_string(given.value), *this; }
  OpParamDef &DataTypeForBinQuery(std::vector<ge::DataType>) { return *this; }
  OpParamDef &UnknownShapeFormat(std::vector<ge::Format>) { return *this; }
  TILEPROOF_IGNORED(AutoContiguous)
  TILEPROOF_IGNORED(IgnoreContiguous)
  TILEPROOF_IGNORED(OutputShapeDependOnCompute)
  TILEPROOF_IGNORED(Scalar)
  TILEPROOF_IGNORED(ScalarList)
  TILEPROOF_IGNORED(To)
  TILEPROOF_IGNORED(Follow)
  TILEPROOF_IGNORED(Version)
  TILEPROOF_IGNORED(Comment)

  std::string name;
  Option presence = REQUIRED;
  std::vector<ge::DataType> types;
  std::vector<ge::Format> formats;
  bool has_choices = false;
  bool is_read = false;
  // What the runtime fills an output with before the launch, as JSON.
  std::string initial = "null";
};

struct OpAttrDef {
  OpAttrDef &AttrType(Option option) { return is_required = option == REQUIRED, *this; }
  OpAttrDef &Bool(bool given = false) { return hold("bool", &given, 1, false); }
  OpAttrDef &Int(int64_t given = 0) { return hold("int", &given, 1, false); }
  OpAttrDef &Float(float given = 0) { return hold("float", &given, 1, false); }
  OpAttrDef &String(const char *given = "") { return hold("str", given, strlen(given), false); }
  OpAttrDef &ListInt(std::vector<int64_t> given = {}) { return hold("int", given.data(), given.size(), true); }
  OpAttrDef &ListFloat(std::vector<float> given = {}) { return hold("float", given.data(), given.size(), true); }
  OpAttrDef &ListBool(std::vector<uint8_t> given = {}) { return hold("bool", given.data(), given.size(), true); }
  TILEPROOF_IGNORED(Version)
  TILEPROOF_IGNORED(Comment)

  std::string name;
  const char *type = "int";
  bool is_required = true;
  gert::ContinuousVector value;

 private:
  template <class T>
  OpAttrDef &hold(const char *element, const T *values, size_t count, bool is_list) {
    const char *bytes = reinterpret_cast<const char *>(values);
    type = element;
    value = {std::string(bytes, bytes + count * sizeof(T)), count, is_list};
    return *this;
  }
};

struct OpAICoreConfig {
  OpAICoreConfig(const char * = "") {}
  OpParamDef &Input(const char *name) { return tileproof::ascend::named(inputs, name); }
  OpParamDef &Output(const char *name) { return tileproof::ascend::named(outputs, name); }
  OpAICoreConfig &ExtendCfgInfo(const char *key, const char *value) { return settings[key] = value, *this; }
  TILEPROOF_IGNORED(DynamicCompileStaticFlag)
  TILEPROOF_IGNORED(DynamicFormatFlag)
  TILEPROOF_IGNORED(DynamicRankSupportFlag)
  TILEPROOF_IGNORED(DynamicShapeSupportFlag)
  TILEPROOF_IGNORED(NeedCheckSupportFlag)
  TILEPROOF_IGNORED(PrecisionReduceFlag)

  std::list<OpParamDef> inputs;
  std::list<OpParamDef> outputs;
  std::map<std::string, std::string> settings;
};

struct OpAICoreDef {
  OpAICoreDef &SetTiling(tileproof::ascend::Implementation::Function function) { return tiling = function, *this; }
  OpAICoreDef &AddConfig(const char *chip, const OpAICoreConfig &given = {}) {
    if (strcmp(chip, "ascend910b") == 0) config = given;
    return *this;
  }
  TILEPROOF_IGNORED(SetCheckSupport)
  TILEPROOF_IGNORED(SetOpSelectFormat)
  TILEPROOF_IGNORED(LaunchWithZeroEleOutputTensors)

  tileproof::ascend::Implementation::Function tiling = nullptr;
  // That of this chip. Its operands overrule those of the definition.
  OpAICoreConfig config;
};

// Its members have long names, since users' classes derive from it.
class OpDef {
 public:
  explicit OpDef(const char *type) : tileproof_type(type) {}
  OpParamDef &Input(const char *name) { return tileproof_operands.Input(name); }
  OpParamDef &Output(const char *name) { return tileproof_operands.Output(name); }
  OpAttrDef &Attr(const char *name) { return tileproof::ascend::named(tileproof_attributes, name); }
  OpAICoreDef &AICore() { return tileproof_core; }
  TILEPROOF_IGNORED(SetInferShape)
  TILEPROOF_IGNORED(SetInferShapeRange)
  TILEPROOF_IGNORED(SetInferDataType)
  TILEPROOF_IGNORED(Comment)
  TILEPROOF_IGNORED(EnableFallBack)

  const char *tileproof_type;
  OpAICoreConfig tileproof_operands;
  std::list<OpAttrDef> tileproof_attributes;
  OpAICoreDef tileproof_core;
};

}  // namespace ops

namespace optiling {}

namespace tileproof::ascend {

inline std::vector<ops::OpDef *> &definitions() {
  static std::vector<ops::OpDef *> all;
  return all;
}

}  // namespace tileproof::ascend

#define OP_ADD(Type, ...) \
  static const bool tileproof_added_##Type = ::tileproof::ascend::add_operator<Type>(#Type)

#define TILEPROOF_JOINED(first, second) first##second
#define TILEPROOF_IMPLEMENTATION(type, number) \
  static auto &TILEPROOF_JOINED(tileproof_implementation_, number) = ::tileproof::ascend::implementation_of(type)
#define IMPL_OP(Type) TILEPROOF_IMPLEMENTATION(#Type, __COUNTER__)
#define IMPL_OP_OPTILING(Type) TILEPROOF_IMPLEMENTATION(#Type, __COUNTER__)
#define IMPL_OP_INFERSHAPE(Type) TILEPROOF_IMPLEMENTATION(#Type, __COUNTER__)
