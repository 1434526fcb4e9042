// BANG C's vector registers. They are a core's own, so the host computes them as it does any scalar.
#pragma once

namespace tileproof {

constexpr unsigned register_bytes = 256;

template <class T>
struct Register {
  static constexpr unsigned lanes = register_bytes / sizeof(T);
  T lane[lanes];
};

// A scalar stands for every lane.
template <class T, class Operand>
TILEPROOF_UNWATCHED T lane_of(const Operand &operand, unsigned at) {
  if constexpr (std::is_class_v<Operand>) {
    return operand.lane[at];
  } else {
    return operand;
  }
}

template <class T, class Function, class... Operands>
TILEPROOF_UNWATCHED void each_lane(Register<T> &to, Function function, Operands... operands) {
  for (unsigned at = 0; at < to.lanes; ++at) to.lane[at] = function(lane_of<T>(operands, at)...);
}

}  // namespace tileproof

typedef tileproof::Register<float> vv_float;
typedef tileproof::Register<half> vv_half;
typedef tileproof::Register<int8_t> vv_int8;
typedef tileproof::Register<uint8_t> vv_uint8;
typedef tileproof::Register<int16_t> vv_int16;
typedef tileproof::Register<uint16_t> vv_uint16;
typedef tileproof::Register<int32_t> vv_int32;
typedef tileproof::Register<uint32_t> vv_uint32;

inline unsigned __vv_get_length() { return tileproof::register_bytes; }

#define TILEPROOF_LANES(name, parameters, result)                             \
  template <class T, class... Operands>                                       \
  void name(tileproof::Register<T> &to, Operands... operands) {               \
    tileproof::each_lane(to, [] parameters { return result; }, operands...);  \
  }
TILEPROOF_LANES(__vv_move, (T a), a)
TILEPROOF_LANES(__vv_add, (T a, T b), a + b)
TILEPROOF_LANES(__vv_sub, (T a, T b), a - b)
TILEPROOF_LANES(__vv_mul, (T a, T b), a * b)
TILEPROOF_LANES(__vv_mulh, (T a, T b), static_cast<__int128>(a) * b >> 8 * sizeof(T))
TILEPROOF_LANES(__vv_xor, (T a, T b), a ^ b)
TILEPROOF_LANES(__vv_trixor, (T a, T b, T c), a ^ b ^ c)

template <class T, class First, class Step>
void __vv_index(tileproof::Register<T> &to, First first, Step step) {
  for (unsigned at = 0; at < to.lanes; ++at) to.lane[at] = first + at * step;
}

template <class T>
void __vv_load(tileproof::Register<T> &to, const void *from, unsigned lanes = tileproof::Register<T>::lanes) {
  __builtin_memcpy(to.lane, from, lanes * sizeof(T));
}

template <class T>
void __vv_store(void *to, const tileproof::Register<T> &from, unsigned lanes = tileproof::Register<T>::lanes) {
  __builtin_memcpy(to, from.lane, lanes * sizeof(T));
}

namespace tileproof {

// What an `asm` statement with an output calls. One with none is a plain `call`.
template <class Output, class... Inputs>
void assemble(const char *text, Output &output, Inputs... inputs) {
  output = call<Output>(text, output, inputs...);
}

template <class T, class First>
void assemble(const char *text, Register<T> &output, First first) {
  const bool is_index = strstr(text, "index.vvr.") && strstr(text, " %0, %1, 1;");
  is_index ? __vv_index(output, first, 1) : call(text);
}

}  // namespace tileproof
