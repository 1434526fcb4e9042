// One core of a launch: who it is, what it keeps between calls, and how a kernel starts on it.
#pragma once

#include <tileproof/launch.h>

// A kernel that can reach a call of one of these needs that kind of core. `src/ascend/chip.rs` looks for them.
extern "C" inline void tileproof_uses_vector_core() {}
extern "C" inline void tileproof_uses_cube_core() {}

namespace AscendC {

class TPipe;

constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
// The start of a workspace is the library's.
constexpr uint64_t RESERVED_WORKSPACE = 16 << 20;

}  // namespace AscendC

// Only the user's code may name it: a file is compiled for the cube core only if that does.
#ifdef __DAV_C220_CUBE__
constexpr int32_t g_coreType = AscendC::AIC;
#else
constexpr int32_t g_coreType = AscendC::AIV;
#endif
#define ASCEND_IS_AIC constexpr(g_coreType == AscendC::AIC)
#define ASCEND_IS_AIV constexpr(g_coreType == AscendC::AIV)
#define ASCEND_IS_NOT_AIC constexpr(g_coreType != AscendC::AIC)
#define ASCEND_IS_NOT_AIV constexpr(g_coreType != AscendC::AIV)

namespace tileproof::ascend {

// As `src/ascend/chip.rs` fills `tileproof::identity`.
struct Identity {
  int32_t block;
  int32_t blocks;
  int32_t sub_block;
  // Those of each block.
  int32_t vector_cores;
  int32_t is_cube;
  int32_t has_cube;
  uint32_t tiling_key[2];
  // The address of the kernel as it is compiled for this core, if that is another.
  uint32_t twin;
};

inline const Identity &self() { return reinterpret_cast<const Identity &>(identity); }
inline bool is_cube() { return self().is_cube; }
inline uint64_t tiling_key() { return self().tiling_key[0] | uint64_t{self().tiling_key[1]} << 32; }

// Each of these stops the core. The words, which are literals and numbers, make a clause.
template <class Word>
Argument word(Word value) {
  if constexpr (std::is_same_v<Word, const char *>) {
    return text(value);
  } else {
    return argument(value);
  }
}

template <class... Words>
[[noreturn]] void stop(const char *why, Words... words) {
  call<bool>(why, word(words)...);
  __builtin_trap();
}

template <class... Words>
[[noreturn]] void misuse(Words... clause) {
  stop("misuse", clause...);
}

// Its words are the subject of a sentence.
template <class... Words>
[[noreturn]] void unmodelled(Words... subject) {
  stop("unmodelled", subject...);
}

// Which elements of each repeat a vector instruction takes.
struct Mask {
  // One bit for each, from the lowest. In count mode the first word has the number of all elements instead.
  uint64_t words[2] = {~uint64_t{0}, ~uint64_t{0}};
  bool is_count = false;
};

// How a copy to GM combines its elements with those that are there.
struct AtomicMode {
  // The name of a function, or null.
  const char *function;
  // A `type_code`.
  uint64_t type;
};

// A register that an instruction leaves its outcome in.
struct Total {
  uint64_t bits = 0;
  bool is_known = false;
};

// The vector unit's other registers.
struct VectorRegisters {
  bool has_scale = false;
  uint8_t compared[16] = {};
  // The bits of `compared` that the kernel has set.
  unsigned __int128 known_compared = 0;
  Total sum, extreme, merged;
  // The elements that the last `GatherMask` kept.
  uint64_t kept = 0;
};

// The picture that a `LoadData` for a convolution slides its window over.
struct FeatureMap {
  int64_t height, width;
  // Left, right, top and bottom.
  uint8_t padding[4];
};

// Addresses from the first to past the last.
struct Span {
  uint64_t start, end;
};

// The registers of the cube core's loads and fixpipe, and what the core's Matmul objects share.
struct CubeState {
  FeatureMap maps[2];
  uint64_t pad_value;
  bool is_in_hf32;
  uint64_t quantisation_word;
  const uint64_t *quantisation_words;
  // Their number, and the distances between them in L0C and in the result.
  uint16_t matrices[3];
  // What they have taken of the library's workspace.
  int64_t staged_bytes;
  // The stores that the server has been asked for, and how many of them are known to be done.
  int64_t stores, stores_done;
  // These cover what their stores have used since the last barrier on FIX. Those not in use are empty.
  Span in_flight[8];
};

// The special registers, and the library's own variables. They are on the core's stack.
struct State {
  Mask mask;
  VectorRegisters vector;
  AtomicMode atomic = {};
  CubeState cube = {};
  uint64_t pad_value = 0;
  bool has_pad_value = false;
  half dequantisation_scale = 1;
  AscendC::TPipe *pipe = nullptr;
  uint8_t *system_workspace = nullptr;
  // What the last fill of GM left on the library's stack.
  struct {
    int64_t address, bytes;
    uint64_t pattern;
  } filled_stack = {};
  // What findings will call the next buffer, and how many have been made.
  const char *buffer_name = nullptr;
  uint64_t buffers = 0;
  bool has_entered = false;
};

inline State &state() { return *static_cast<State *>(own_word()); }

inline void name_buffer(const char *name) {
  if (is_on_device()) state().buffer_name = name;
}

inline void declare(TaskType type, bool is_of_key) { call("task type", type, is_of_key); }

// The host passes the library's workspace and the kernel's as one. The operator's build parts them.
template <class... Parameters>
void part_workspace(Parameters &...parameters) {
#ifdef HAVE_WORKSPACE
#ifdef HAVE_TILING
  constexpr size_t after = 1;
#else
  constexpr size_t after = 0;
#endif
  size_t left = sizeof...(Parameters);
  const auto take = [&](auto &parameter) {
    if (--left != after) return;
    if constexpr (std::is_same_v<decltype(parameter), uint8_t *&>) {
      state().system_workspace = parameter;
      parameter += AscendC::RESERVED_WORKSPACE;
    }
  };
  (take(parameters), ...);
#endif
}

// The start of each kernel's body. Returns whether the kernel's twin has done its work.
template <int stated_type, class... Parameters>
bool enter(Parameters &...parameters) {
  if (state().has_entered) return false;
  state().has_entered = true;
  if (stated_type != 0) declare(static_cast<TaskType>(stated_type), false);
  part_workspace(parameters...);
  if (!self().twin) return false;
  reinterpret_cast<void (*)(Parameters...)>(uintptr_t{self().twin})(parameters...);
  return true;
}

// The parameter whose name says that it is the workspace.
inline uint8_t *workspace_among(std::initializer_list<Named> pointers) {
  for (const auto &[name, pointer] : pointers) {
    if (strcasestr(name, "workspace")) return static_cast<uint8_t *>(const_cast<void *>(pointer));
  }
  return nullptr;
}

template <class Body>
void kernel(const char *name, std::initializer_list<Named> pointers, Body body) {
  if (is_on_device()) return body();
  tileproof::kernel(name, pointers, [body, workspace = workspace_among(pointers)]() mutable {
    State own;
    own.system_workspace = workspace;
    set_own_word(&own);
    body();
  });
}

}  // namespace tileproof::ascend

static const int32_t &block_idx = tileproof::identity[0];
static const int32_t &block_num = tileproof::identity[1];
