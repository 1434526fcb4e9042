// What a vendor's headers, and the rewritten source, ask of tileproof's runtime. It knows no vendor.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <initializer_list>
#include <type_traits>

// Loads and stores in these functions are not the kernel's.
#define TILEPROOF_UNWATCHED __attribute__((no_sanitize("thread")))

extern "C++" {
namespace tileproof {

// The numbers that tell a core who it is. They change whenever another core is resumed.
extern int identity[16];

// The size of a type, its class, and whether the value points to one. `src/wire.rs` reads it.
enum : uint64_t {
  signed_integer = 1 << 8,
  unsigned_integer = 2 << 8,
  ieee_float = 3 << 8,
  brain_float = 4 << 8,
  literal = 5 << 8,
  pointer_to = 1 << 16,
};

struct Argument {
  uint64_t type;
  // An address, an integer, or the bits of a double.
  uint64_t bits;
};

// A kernel's parameter that points somewhere.
struct Named {
  const char *name;
  const volatile void *pointer;
};

// Tells the model of a call. If it `waits`, the result is the bits of the call's value.
uint64_t request(const char *name, const Argument *arguments, size_t count, bool waits);

// A string literal, as an argument of a core's call.
Argument text(const char *literal);

// A word that each core has for itself, for a vendor's headers. It starts as null.
void *own_word();
void set_own_word(void *word);

// Keeps a kernel's body until it is launched. `run` is called once for each core.
void hold_kernel(const char *name, const Named *pointers, size_t count, void *body, size_t bytes,
                 void (*run)(void *), void (*destroy)(void *));
void launch(uint64_t x, uint64_t y, uint64_t z, int64_t task_type, const void *queue);
bool is_on_device();

// Copies between the host's memory and the device's.
void copy_to_device(void *to, const void *from, size_t bytes);
void copy_from_device(void *to, const void *from, size_t bytes);

// Gives an on-chip variable its initial value: at once in a kernel, and otherwise on every core.
bool initialise(const volatile void *variable, const volatile void *value, size_t bytes);

template <class T>
constexpr uint64_t type_code() {
  if constexpr (std::is_enum_v<T>) {
    return type_code<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, __bf16>) {
    return brain_float | 2;
  } else if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, _Float16>) {
    return ieee_float | sizeof(T);
  } else if constexpr (std::is_integral_v<T>) {
    return (std::is_signed_v<T> ? signed_integer : unsigned_integer) | sizeof(T);
  } else {
    return 0;
  }
}

template <class T>
TILEPROOF_UNWATCHED Argument argument(T value) {
  constexpr uint64_t code = type_code<T>();
  if constexpr (std::is_same_v<T, Argument>) {
    return value;
  } else if constexpr (std::is_pointer_v<T>) {
    constexpr uint64_t pointee = type_code<std::remove_cv_t<std::remove_pointer_t<T>>>();
    return {pointer_to | pointee, reinterpret_cast<uint64_t>(value)};
  } else if constexpr (std::is_null_pointer_v<T>) {
    return {pointer_to, 0};
  } else if constexpr (code >= ieee_float) {
    return {code, __builtin_bit_cast(uint64_t, static_cast<double>(value))};
  } else if constexpr (code != 0) {
    return {code, static_cast<uint64_t>(value)};
  } else {
    return {0, 0};
  }
}

// The model gives a call its meaning, by its name and the types of its arguments.
template <class Result = void, class... Values>
TILEPROOF_UNWATCHED Result call(const char *name, Values... values) {
  const Argument arguments[] = {argument(values)..., Argument{}};
  const uint64_t bits = request(name, arguments, sizeof...(values), !std::is_void_v<Result>);
  if constexpr (!std::is_void_v<Result>) {
    Result result{};
    __builtin_memcpy(&result, &bits, sizeof result < sizeof bits ? sizeof result : sizeof bits);
    return result;
  }
}

// Asks the model for a figure of the card.
inline int fact(const char *name) { return call<int>(name); }

// What a function returns that is not modelled. Nothing runs after its call.
struct Anything {
  template <class T>
  operator T() const {
    __builtin_trap();
  }
};

// Stands for the body of a kernel. Each core runs a copy of it, with its own parameters.
template <class Body>
void kernel(const char *name, std::initializer_list<Named> pointers, Body body) {
  if (is_on_device()) return body();
  const auto run = [](void *held) TILEPROOF_UNWATCHED {
    Body own = *static_cast<Body *>(held);
    own();
  };
  const auto destroy = [](void *held) { delete static_cast<Body *>(held); };
  hold_kernel(name, pointers.begin(), pointers.size(), new Body(body), sizeof body, run, destroy);
}

}  // namespace tileproof
}

// Declares a function that takes any arguments, and leaves its meaning to the model.
#define TILEPROOF_FUNCTION(Result, name)                     \
  template <class... Values>                                 \
  TILEPROOF_UNWATCHED Result name(Values... values) {        \
    return ::tileproof::call<Result>(#name, values...);      \
  }
