// Calls the functions that tileproof names, in a program that is used as a library.
#pragma once

#include <stdlib.h>

#include <utility>

#include "host.h"

namespace tileproof::library {

// `src/image/convention.rs` lays out a call for the System V convention: six integer registers, and then the stack.
constexpr size_t integer_words = 6 + 512;
constexpr size_t float_registers = 8;

struct Invocation {
  double floats[float_registers];
  uint64_t words[integer_words];
  // For a kernel: what `<<<>>>` would give.
  uint64_t shape[5];
};

// It comes back in the two registers that any scalar result does.
struct Result {
  uint64_t integer;
  double number;
};

template <size_t... Float, size_t... Word>
Result invoke(uint64_t function, const Invocation &call, std::index_sequence<Float...>, std::index_sequence<Word...>) {
  using Function = Result (*)(decltype(Float * 1.0)..., decltype(Word * uint64_t{1})...);
  return reinterpret_cast<Function>(function)(call.floats[Float]..., call.words[Word]...);
}

// An invocation is followed by the arguments that point to the host's memory: a word's position, and its bytes.
[[noreturn]] inline void serve() {
  for (Result result = {};;) {
    fflush(nullptr);
    wire::put(wire::Message::returned);
    wire::put_raw(&result, sizeof result);
    // The bytes of the command say themselves how many they are.
    const uint64_t function = wire::take_header().word;
    Invocation call;
    wire::take_raw(&call, sizeof call);
    void *blocks[integer_words];
    const uint64_t count = wire::take();
    for (uint64_t at = 0; at < count; ++at) {
      const uint64_t position = wire::take();
      const uint64_t bytes = wire::take();
      // The zero at its end makes a C string of it.
      blocks[at] = calloc(bytes + 1, 1);
      wire::take_raw(blocks[at], bytes);
      call.words[position] = reinterpret_cast<uint64_t>(blocks[at]);
    }
    host::launch_cycle.note_answer();
    result = invoke(function, call, std::make_index_sequence<float_registers>(), std::make_index_sequence<integer_words>());
    host::launch(TILEPROOF_FRAME, call.shape);
    for (uint64_t at = 0; at < count; ++at) free(blocks[at]);
  }
}

}  // namespace tileproof::library
