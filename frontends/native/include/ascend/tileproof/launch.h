// How host code launches a kernel.
#pragma once

#include <tileproof/runtime.h>

#include <utility>

namespace tileproof::ascend {

// Which cores a block has. `src/ascend/chip.rs` reads it.
enum class TaskType { unstated, vector, cube, mixed_one_to_one, mixed };

// What the host has set for its next launches.
inline struct {
  uint64_t tiling_key;
  TaskType task_type;
} next_launch;

// If it is set, it is called before each launch and after it.
inline void (*around_launch)(bool is_before);

// `runtime/windows.h` has the range of the device's addresses.
inline bool is_in_arena(const void *pointer) { return (reinterpret_cast<uintptr_t>(pointer) >> 44) - 1 < 4; }

// A launcher passes a struct by its address, and may have any pointer as `void *`.
template <class Parameter>
Parameter parameter_from(Argument given) {
  if constexpr (std::is_class_v<Parameter>) {
    return *reinterpret_cast<const Parameter *>(given.bits);
  } else if constexpr (std::is_pointer_v<Parameter>) {
    return reinterpret_cast<Parameter>(given.bits);
  } else if (given.type >= ieee_float && given.type < literal) {
    return static_cast<Parameter>(__builtin_bit_cast(double, given.bits));
  } else {
    return static_cast<Parameter>(static_cast<int64_t>(given.bits));
  }
}

template <class... Parameters, size_t... At>
void call_with(void (*kernel)(Parameters...), const Argument *all, std::index_sequence<At...>) {
  kernel(parameter_from<Parameters>(all[At])...);
}

// The rewrite makes a function `tileproof_call_NAME` of this for each kernel.
template <class... Parameters>
void call_with(void (*kernel)(Parameters...), const Argument *all, size_t count) {
  if (count != sizeof...(Parameters)) call("A launch with the wrong number of arguments");
  call_with(kernel, all, std::index_sequence_for<Parameters...>());
}

template <class T>
struct AnyPointer {
  AnyPointer(const volatile void *given) : pointer(static_cast<T *>(const_cast<void *>(given))) {}
  operator T *() const { return pointer; }

  T *pointer;
};

template <class Parameter>
using Loose = std::conditional_t<std::is_pointer_v<Parameter>, AnyPointer<std::remove_pointer_t<Parameter>>, Parameter>;

template <class... Parameters>
struct Launcher {
  constexpr Launcher(void (*kernel)(Parameters...)) : kernel(kernel) {}
  void operator()(Loose<Parameters>... all) const { kernel(all...); }

  void (*kernel)(Parameters...);
};

// The rewrite puts it for a kernel's name before `<<<`.
template <auto kernel>
constexpr auto with_any_pointers = Launcher(kernel);

}  // namespace tileproof::ascend

namespace tileproof {

// What `kernel<<<blocks, control, stream>>>` calls.
template <class Control = std::nullptr_t, class Stream = std::nullptr_t>
void launch(uint32_t blocks, Control = nullptr, Stream stream = nullptr) {
  const auto [tiling_key, task_type] = ascend::next_launch;
  if (ascend::around_launch) ascend::around_launch(true);
  launch(blocks, tiling_key, 0, static_cast<int64_t>(task_type), reinterpret_cast<void *>(argument(stream).bits));
  if (ascend::around_launch) ascend::around_launch(false);
}

}  // namespace tileproof

namespace tileproof::ascend {

template <class T>
Argument argument_of_launcher(const T &value) {
  if constexpr (std::is_class_v<T>) {
    return argument(&value);
  } else {
    return argument(value);
  }
}

// `entry` is a `tileproof_call_NAME`.
template <class... Values>
void launch_by_entry(void (*entry)(const Argument *, size_t), uint32_t blocks, void *stream, const Values &...values) {
  const Argument all[] = {argument_of_launcher(values)..., Argument{}};
  entry(all, sizeof...(values));
  launch(blocks, nullptr, stream);
}

}  // namespace tileproof::ascend
