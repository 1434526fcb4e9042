// What a kernel learns of its launch: its place, its tiling and its workspace.
#pragma once

#include <tileproof/pipe.h>

enum KernelMetaType : uint8_t {
  KERNEL_TYPE_AIV_ONLY, KERNEL_TYPE_AIC_ONLY, KERNEL_TYPE_MIX_AIV_1_0, KERNEL_TYPE_MIX_AIC_1_0,
  KERNEL_TYPE_MIX_AIC_1_1, KERNEL_TYPE_MIX_AIC_1_2, KERNEL_TYPE_AICORE, KERNEL_TYPE_VECTORCORE,
  KERNEL_TYPE_MIX_AICORE, KERNEL_TYPE_MIX_VECTOR_CORE, KERNEL_TYPE_MAX,
};

namespace tileproof::ascend {

constexpr TaskType task_type_of(KernelMetaType type) {
  constexpr TaskType all[] = {TaskType::vector, TaskType::cube, TaskType::vector, TaskType::cube,
                              TaskType::mixed_one_to_one, TaskType::mixed};
  return type <= KERNEL_TYPE_MIX_AIC_1_2 ? all[type] : TaskType::unstated;
}

// The types that it is used with are those that a tiling may be given in, by field name.
template <class Tiling>
Tiling read_tiling(const Tiling *in_gm) {
  Tiling tiling;
  __builtin_memcpy(&tiling, in_gm, sizeof tiling);
  return tiling;
}

}  // namespace tileproof::ascend

#define ENABLE_DETERMINISTIC()
#define PRELOAD(length)
#define KERNEL_TASK_TYPE_DEFAULT(type) ::tileproof::ascend::declare(::tileproof::ascend::task_type_of(type), false)
#define KERNEL_TASK_TYPE(key, type) \
  (TILING_KEY_IS(key) ? ::tileproof::ascend::declare(::tileproof::ascend::task_type_of(type), true) : void())

// The vendor builds a kernel once for each key. Code that tests the key with `#if` needs it as a macro.
#ifndef TILING_KEY_VAR
#define TILING_KEY_VAR (::tileproof::ascend::tiling_key())
#endif
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define TILING_KEY_LIST(...) (::tileproof::ascend::is_among(TILING_KEY_VAR, __VA_ARGS__))

#define REGISTER_TILING_DEFAULT(...) using TileproofTiling = __VA_ARGS__
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING
#define GET_TILING_DATA_WITH_STRUCT(Tiling, name, pointer) \
  Tiling name = ::tileproof::ascend::read_tiling((const Tiling *)(pointer));
// An instance of a template may be selected with a struct of its own.
#ifndef TILEPROOF_SELECTED_TILING
#define TILEPROOF_SELECTED_TILING TileproofTiling
#endif
#define GET_TILING_DATA(name, pointer) GET_TILING_DATA_WITH_STRUCT(TILEPROOF_SELECTED_TILING, name, pointer)
#define GET_TILING_DATA_MEMBER(Tiling, member, name, pointer) \
  auto name = ::tileproof::ascend::read_tiling((const Tiling *)(pointer)).member;
#define GET_TILING_DATA_PTR_WITH_STRUCT(Tiling, name, pointer) const Tiling *name = (const Tiling *)(pointer);

namespace tileproof::ascend {

template <class... Keys>
bool is_among(uint64_t key, Keys... keys) {
  return ((key == keys) || ...);
}

}  // namespace tileproof::ascend

inline uint8_t *GetSysWorkSpacePtr() { return tileproof::ascend::state().system_workspace; }
inline void SetSysWorkSpacePtr(uint8_t *workspace) { tileproof::ascend::state().system_workspace = workspace; }

namespace AscendC {

using ::GetSysWorkSpacePtr;
using ::GetTPipePtr;

inline int64_t GetBlockNum() { return tileproof::ascend::self().blocks; }
inline int64_t GetSubBlockIdx() { return tileproof::ascend::self().sub_block; }
inline int64_t GetSubBlockNum() { return tileproof::ascend::is_cube() ? 1 : tileproof::ascend::self().vector_cores; }
inline int64_t GetTaskRatio() { return GetSubBlockNum(); }
inline int64_t GetTaskRation() { return GetSubBlockNum(); }
inline int64_t GetBlockIdx() { return tileproof::ascend::self().block * GetSubBlockNum() + GetSubBlockIdx(); }

inline void SetSysWorkspace(uint8_t *workspace) {
  if (!GetSysWorkSpacePtr()) SetSysWorkSpacePtr(workspace);
}
inline void SetSysWorkspaceForce(uint8_t *workspace) { SetSysWorkSpacePtr(workspace); }

inline uint8_t *GetUserWorkspace(uint8_t *workspace) {
  return (GetSysWorkSpacePtr() ? GetSysWorkSpacePtr() : workspace) + RESERVED_WORKSPACE;
}

inline void InitSocState() { tileproof::ascend::reset_registers(); }
inline void Trap() { tileproof::ascend::stop("trap", "it calls `Trap`"); }

}  // namespace AscendC
