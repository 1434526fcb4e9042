// The two functions through which `python/tileproof/_operator_host.py` runs an operator's host code. Each writes
// JSON to a buffer, and returns its length.
#pragma once

#include <tileproof/host/definition.h>
#include <tileproof/host/errors.h>
#include <tileproof/host/template_keys.h>

#include <utility>

namespace tileproof::ascend {

inline std::string json_of(const std::string &bytes) {
  std::string text = "\"";
  for (const unsigned char byte : bytes) {
    char escape[8];
    snprintf(escape, sizeof escape, isalnum(byte) ? "%c" : "\\u%04x", byte);
    text += escape;
  }
  return text + "\"";
}
inline std::string json_of(const char *text) { return json_of(std::string(text)); }
template <class Number, class = std::enable_if_t<std::is_integral_v<Number> || std::is_enum_v<Number>>>
std::string json_of(Number number) {
  return std::to_string(static_cast<uint64_t>(number));
}
inline std::string json_of(const ops::OpParamDef &operand);
inline std::string json_of(const ops::OpAttrDef &attribute);
inline std::string json_of(const Parameter &parameter);
inline std::string json_of(const Template *declared);
inline std::string json_of(const ops::OpDef *definition);

template <class List, class = typename List::value_type>
std::string json_of(const List &all) {
  std::string text;
  for (const auto &element : all) text += (text.empty() ? "" : ",") + json_of(element);
  return "[" + text + "]";
}

// A record is an array of its fields.
template <class... Fields>
std::string record(const Fields &...fields) {
  return "[" + (std::string() + ... + ("," + json_of(fields))).substr(1) + "]";
}

inline std::string json_of(const ops::OpParamDef &own) {
  return record(own.name, own.presence, own.types, own.formats, own.has_choices, own.is_read, own.initial);
}
inline std::string json_of(const ops::OpAttrDef &own) {
  return record(own.name, own.type, own.value.is_list, own.is_required, own.value.bytes);
}
inline std::string json_of(const Parameter &own) { return record(own.kind, own.name, own.bits, own.values); }
inline std::string json_of(const Template *own) { return record(own->operator_type, own->parameters, own->selections); }

inline std::string json_of(const ops::OpDef *own) {
  ops::OpAICoreConfig config = own->tileproof_core.config;
  const ops::OpAICoreConfig &general = own->tileproof_operands;
  return record(own->tileproof_type, general.inputs, general.outputs, config.inputs, config.outputs,
                implementation_of(own->tileproof_type).inputs_read, own->tileproof_attributes,
                config.settings["opFile.value"], config.settings["opInterface.value"]);
}

inline size_t reply(const std::string &text, void *buffer, size_t room) {
  if (text.size() <= room) copy_to_device(buffer, text.data(), text.size());
  return text.size();
}

// It has numbers of 8 bytes, and strings that start with their length.
struct Request {
  int64_t number() {
    int64_t word;
    memcpy(&word, std::exchange(next, next + sizeof word), sizeof word);
    return word;
  }

  std::string bytes() {
    const size_t length = number();
    return std::string(std::exchange(next, next + length), length);
  }

  gert::Tensor tensor() {
    gert::Tensor tensor;
    tensor.type = static_cast<ge::DataType>(number());
    tensor.format = static_cast<ge::Format>(number());
    for (int64_t axes = number(); axes > 0; --axes) tensor.shape.MutableOriginShape().AppendDim(number());
    tensor.shape.MutableStorageShape() = tensor.GetOriginShape();
    tensor.contents = bytes();
    return tensor;
  }

  gert::Operands operands() {
    gert::Operands all;
    for (int64_t left = number(); left > 0; --left) {
      all.places.push_back({all.tensors.size(), static_cast<size_t>(number())});
      for (size_t nth = 0; nth < all.places.back().count; ++nth) all.tensors.push_back(tensor());
    }
    return all;
  }

  gert::ComputeNodeInfo node(const ops::OpDef &definition) {
    gert::ComputeNodeInfo node = {definition.tileproof_type, operands(), operands(), {}};
    for (const ops::OpAttrDef &attribute : definition.tileproof_attributes) {
      node.attributes.all.push_back({bytes(), static_cast<size_t>(number()), attribute.value.is_list});
    }
    return node;
  }

  const char *next;
};

inline ge::graphStatus run_tiling(const ops::OpDef &definition, gert::TilingContext &context) {
  const Implementation &functions = implementation_of(definition.tileproof_type);
  const auto tiling = definition.tileproof_core.tiling ? definition.tileproof_core.tiling : functions.tiling;
  if (!tiling) return log_error("no file registers one"), ge::GRAPH_FAILED;
  if (functions.parser) {
    gert::TilingParseContext parsing;
    static_cast<gert::ComputeNodeInfo &>(parsing) = context;
    context.compile_info = parsing.compile_info = functions.make_info();
    if (const ge::graphStatus failure = functions.parser(&parsing)) return failure;
  }
  return tiling(&context);
}

}  // namespace tileproof::ascend

extern "C" inline size_t tileproof_describe_operators(void *buffer, size_t room) {
  using namespace tileproof::ascend;
  return reply(record(definitions(), templates()), buffer, room);
}

extern "C" inline size_t tileproof_run_tiling(size_t position, const char *request, void *buffer, size_t room) {
  using namespace tileproof::ascend;
  const ops::OpDef &definition = *definitions()[position];
  gert::TilingContext context;
  static_cast<gert::ComputeNodeInfo &>(context) = Request{request}.node(definition);
  logged_errors().clear();
  const ge::graphStatus status = run_tiling(definition, context);
  const gert::TilingData &data = *context.GetRawTilingData();
  const std::string tiling(static_cast<const char *>(data.GetData()), std::min(data.GetDataSize(), data.GetCapacity()));
  return reply(record(status, logged_errors(), context.GetBlockDim(), context.GetTilingKey(),
                      *context.GetWorkspaceSizes(1), tiling),
               buffer, room);
}

namespace tileproof::ascend {

// Only a file that defines an operator has the code of those two.
template <class Definition>
bool add_operator(const char *type) {
  definitions().push_back(new Definition(type));
  const auto kept = std::make_pair(&tileproof_describe_operators, &tileproof_run_tiling);
  return kept.first && kept.second;
}

}  // namespace tileproof::ascend
