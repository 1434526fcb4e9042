// Numbers the texts and the chains of calls that messages refer to, and sends each once.
#pragma once

#include <execinfo.h>

#include <unordered_map>

#include "wire.h"

namespace tileproof {

constexpr int deepest_chain = 64;

// A type of our own keeps these maps apart from any that the user's watched code makes.
enum class Number : uint64_t {};
using Numbers = std::unordered_map<Number, Number>;

// Returns whether the key is new.
inline bool number_once(Numbers &numbers, uint64_t key, uint64_t &number) {
  const auto [entry, is_new] = numbers.try_emplace(Number{key}, Number{numbers.size()});
  number = static_cast<uint64_t>(entry->second);
  return is_new;
}

// The text must be a literal.
inline uint64_t number_of_text(const char *text) {
  static Numbers &numbers = *new Numbers;
  uint64_t number;
  if (number_once(numbers, reinterpret_cast<uint64_t>(text), number)) {
    wire::put(wire::Message::text);
    wire::put_bytes(text, strlen(text));
  }
  return number;
}

// That of the runtime's function which the user's code has called. It has the frame above, and the return address.
using Frame = void **;
#define TILEPROOF_FRAME static_cast<::tileproof::Frame>(__builtin_frame_address(0))

// The addresses that calls return to, from the innermost.
struct Chain {
  void *returns[deepest_chain];
  int depth = 0;

  // Quick, and only for code that keeps its frame pointers, as all of a kernel's does.
  static Chain of_frames(Frame frame, const char *stack_top) {
    Chain chain;
    while (chain.depth < deepest_chain) {
      chain.returns[chain.depth++] = frame[1];
      const Frame outer = static_cast<Frame>(frame[0]);
      if (outer <= frame || reinterpret_cast<char *>(outer + 2) > stack_top) break;
      frame = outer;
    }
    return chain;
  }

  static Chain unwound() {
    Chain chain;
    chain.depth = backtrace(chain.returns, deepest_chain);
    return chain;
  }

  uint64_t number() const {
    static Numbers &numbers = *new Numbers;
    uint64_t hash = 0;
    for (int at = 0; at < depth; ++at) {
      hash = (hash ^ hash >> 29 ^ reinterpret_cast<uint64_t>(returns[at])) * 0x9e3779b97f4a7c15;
    }
    uint64_t number;
    if (number_once(numbers, hash, number)) {
      wire::put(wire::Message::chain);
      wire::put_bytes(returns, depth * sizeof(void *));
    }
    return number;
  }
};

}  // namespace tileproof
