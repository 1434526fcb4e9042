// A tiling key that stands for the arguments of a template kernel. Each argument has some bits, from the lowest.
#pragma once

#include <stdint.h>

#include <algorithm>
#include <string>
#include <vector>

namespace tileproof::ascend {

// One parameter of the template, with the values that it is declared or selected with.
struct Parameter {
  // The key has the position of a `listed` value, and any other itself. The last two are only in selections.
  enum Kind { listed, number, type, shared_task_type, task_type, tiling };

  Kind kind;
  const char *name;
  unsigned bits;
  std::vector<uint64_t> values;
};

using Parameters = std::vector<Parameter>;

// `words` has a list. Or it has a count of ranges, the first and last value of each, and then perhaps a list.
inline Parameter listed_parameter(const char *name, unsigned bits, int form, std::vector<uint64_t> words) {
  constexpr int plain_list = 1;
  if (form == plain_list) return {Parameter::listed, name, bits, words};
  std::vector<uint64_t> values;
  auto word = words.begin() + 1;
  for (uint64_t range = 0; range < words[0]; ++range, word += 2) {
    for (uint64_t value = word[0]; value <= word[1]; ++value) values.push_back(value);
  }
  values.insert(values.end(), word, words.end());
  return {Parameter::listed, name, bits, values};
}

// All ones, if an argument was not declared.
inline uint64_t key_of(const Parameters &parameters, std::vector<uint64_t> arguments) {
  uint64_t key = 0;
  unsigned shift = 0;
  for (size_t at = 0; at < std::min(parameters.size(), arguments.size()); shift += parameters[at++].bits) {
    const auto &values = parameters[at].values;
    const uint64_t position = std::find(values.begin(), values.end(), arguments[at]) - values.begin();
    const bool is_listed = parameters[at].kind == Parameter::listed;
    if (is_listed && position == values.size()) return ~uint64_t{0};
    key |= (is_listed ? position : arguments[at]) << shift;
  }
  return key;
}

// What one header declares. Only the instances that it selects are built.
struct Template {
  const char *operator_type;
  Parameters parameters;
  std::vector<Parameters> selections;
};

inline std::vector<const Template *> &templates() {
  static std::vector<const Template *> all;
  return all;
}

}  // namespace tileproof::ascend
