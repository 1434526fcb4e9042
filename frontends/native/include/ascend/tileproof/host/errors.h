// What an operator's host code logs as errors. It is shown if the tiling function fails.
#pragma once

#include <stdio.h>

#include <string>

namespace tileproof::ascend {

inline std::string &logged_errors() {
  static std::string lines;
  return lines;
}

template <class T>
auto printable(const T &value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return value.c_str();
  } else if constexpr (std::is_class_v<T>) {
    return "?";
  } else {
    return value;
  }
}

template <class Format, class... Values>
void log_error(const Format &format, const Values &...values) {
  char line[1024];
  snprintf(line, sizeof line, printable(format), printable(values)..., "");
  logged_errors().append(line).append("\n");
}

// For the macros that take words, and no format.
template <class... Values>
void log_invalid(const char *what, const Values &...values) {
  const auto word = [](const auto &value) {
    using Value = std::decay_t<decltype(value)>;
    if constexpr (std::is_arithmetic_v<Value>) {
      return std::to_string(value);
    } else if constexpr (std::is_convertible_v<decltype(value), std::string>) {
      return std::string(value);
    } else {
      return std::string("?");
    }
  };
  logged_errors() += ((std::string("invalid ") + what) + ... + (": " + word(values))) + "\n";
}

}  // namespace tileproof::ascend
