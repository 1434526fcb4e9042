// MatmulImpl, and the Matmul that a vector core registers. Both are one class.
#pragma once

#include <tileproof/matmul_object.h>
#include <tileproof/pipe.h>

namespace tileproof::ascend {

template <class A, class B, class C, class Callbacks>
constexpr const char *obstacle_of(const MatmulConfig &config, bool has_own_policy) {
  using T = typename A::T;
  const auto is_known = [](CubeFormat format, CubeFormat third) {
    return format == CubeFormat::ND || format == CubeFormat::NZ || format == third;
  };
  if (!is_one_of<T, half, bfloat16_t, float, int8_t> || !std::is_same_v<T, typename B::T>) {
    return "A Matmul of these types";
  }
  if (!is_known(A::format, CubeFormat::VECTOR) || !is_known(B::format, CubeFormat::ND) ||
      !is_known(C::format, CubeFormat::ND_ALIGN) || config.isEnableChannelSplit) {
    return "A Matmul in this format";
  }
  if (A::layout != LayoutMode::NONE) return "A Matmul of batches";
  if (!Callbacks::is_empty || has_own_policy) return "A Matmul with callbacks or a policy";
  if ((A::ibShare && B::ibShare) || config.enableMixDualMaster || config.intraBlockPartSum) {
    return "A Matmul that two vector cores share";
  }
  return config.isPartialOutput ? "A Matmul with partial output" : nullptr;
}

// What is constant overrules what is given.
inline TCubeTiling merged(const MatmulApiStaticTiling &constant, const TCubeTiling *given) {
  TCubeTiling tiling;
  if (given) __builtin_memcpy(&tiling, given, sizeof tiling);
#define TILEPROOF_OVERRULE(name) tiling.name = constant.name == -1 ? tiling.name : constant.name;
  TILEPROOF_CUBE_TILING_FIELDS(TILEPROOF_OVERRULE)
#undef TILEPROOF_OVERRULE
  if (constant.cfg.iterateOrder != IterateOrder::UNDEF) tiling.iterateOrder = int(constant.cfg.iterateOrder);
  // Such a schedule works on several tiles at once, in an order that is not modelled.
  if (constant.cfg.scheduleType == ScheduleType::OUTER_PRODUCT || constant.cfg.doSpecialMDL) tiling.iterateOrder = -1;
  return tiling;
}

}  // namespace tileproof::ascend

namespace AscendC {

template <class A, class B, class C, class Bias = C, const auto &config = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>,
          template <const auto &, class...> class Policy = Impl::Detail::MatmulPolicy>
class MatmulImpl : public tileproof::ascend::MatmulObject {
  using Result = typename C::T;

 public:
  using AType = A;
  using BType = B;
  using CType = C;
  using BiasType = Bias;

  MatmulImpl() : MatmulObject(own_kind()) {}

  void Init(const TCubeTiling *given, TPipe * = nullptr) {
    tileproof_uses_cube_core();
    // A registered object may be given its tiling later.
    if (given || constant.singleCoreM != -1) start(tileproof::ascend::merged(constant, given));
  }

  void SetTensorA(const GlobalTensor<typename A::T> &from, bool is_transposed = false) { set(a, from, is_transposed); }
  void SetTensorA(const LocalTensor<typename A::T> &from, bool is_transposed = false) { set(a, from, is_transposed); }
  void SetTensorB(const GlobalTensor<typename B::T> &from, bool is_transposed = false) { set(b, from, is_transposed); }
  void SetTensorB(const LocalTensor<typename B::T> &from, bool is_transposed = false) { set(b, from, is_transposed); }

  void SetBias(const GlobalTensor<typename Bias::T> &from) {
    if (constant.cfg.enableSetBias) set(bias, from, false);
  }

  void SetBias(const LocalTensor<typename Bias::T> &from) {
    if (constant.cfg.enableSetBias) set(bias, from, false);
  }

  template <class T>
  void SetWorkspace(const T *first, int) {
    cache = reinterpret_cast<uint8_t *>(const_cast<T *>(first));
  }

  template <class T>
  void SetWorkspace(const GlobalTensor<T> &tensor) {
    SetWorkspace(tensor.pointer(), 0);
  }

  template <bool is_sync = true>
  bool Iterate(bool adds_on = false) {
    return iterate(adds_on, is_sync);
  }

  template <bool is_sync = true>
  void IterateAll(const GlobalTensor<Result> &to, uint8_t atomic = 0, bool is_sequential = false,
                  bool is_answered = false, bool is_fake = false) {
    if (is_fake) tileproof::ascend::unmodelled("An `IterateAll` with a fake message");
    iterate_all(tileproof::ascend::view_of(to), atomic, is_sequential, is_sync, is_answered);
  }

  template <bool is_sync = true>
  void IterateAll(const LocalTensor<Result> &to, uint8_t atomic = 0) {
    if (!is_sync) tileproof::ascend::unmodelled("An `IterateAll<false>` into UB");
    is_ahead = false;
    multiply({0, 0, tiling.singleCoreM, tiling.singleCoreN}, false);
    GetTensorC(to, atomic);
  }

  template <bool is_sync = true>
  void GetTensorC(const GlobalTensor<Result> &to, uint8_t atomic = 0, bool is_sequential = false) {
    if (is_ahead) tileproof::ascend::unmodelled("A `GetTensorC` into GM after `Iterate<false>`");
    store(tileproof::ascend::view_of(to), atomic, is_sequential);
    if (is_sync) await();
  }

  template <bool = true, bool pads = false>
  void GetTensorC(const LocalTensor<Result> &to, uint8_t atomic = 0, bool is_sequential = false, uint32_t = 0,
                  uint32_t = 0, uint32_t = 0, uint32_t = 0) {
    if (pads) tileproof::ascend::unmodelled("A `GetTensorC` that pads");
    deliver(to.memory(), tileproof::ascend::view_of(to), to.GetSize(), atomic, is_sequential);
  }

  template <bool is_sync = true>
  void GetTensorC(const GlobalTensor<Result> &to, const LocalTensor<Result> &copy, uint8_t atomic = 0,
                  bool is_sequential = false) {
    GetTensorC<is_sync>(to, atomic, is_sequential);
    if (is_served) copy_in(tileproof::ascend::view_of(copy), tileproof::ascend::view_of(to), copy.GetSize());
  }

  template <bool = true>
  GlobalTensor<Result> GetTensorC(uint8_t = 0, bool = false) {
    if (!is_ahead) tileproof::ascend::unmodelled("A `GetTensorC` with no tensor and no `Iterate<false>`");
    GlobalTensor<Result> tile;
    tile.SetGlobalBuffer(reinterpret_cast<Result *>(cache) + next_cached().offset, tiling.baseM * tiling.baseN);
    return tile;
  }

#define TILEPROOF_UNMODELLED(Returned, name)                     \
  template <bool = true, bool = false, class... Arguments>       \
  Returned name(const Arguments &...) {                          \
    tileproof::ascend::unmodelled("`" #name "` of a Matmul");    \
  }
  TILEPROOF_UNMODELLED(void, IterateBatch)
  TILEPROOF_UNMODELLED(void, IterateNBatch)
  TILEPROOF_UNMODELLED(void, WaitIterateBatch)
  TILEPROOF_UNMODELLED(void, SetBatchNum)
  TILEPROOF_UNMODELLED(GlobalTensor<Result>, GetBatchC)
  TILEPROOF_UNMODELLED(GlobalTensor<Result>, GetBatchTensorC)
  TILEPROOF_UNMODELLED(void, SetAntiQuantScalar)
  TILEPROOF_UNMODELLED(void, SetAntiQuantVector)
  TILEPROOF_UNMODELLED(void, SetSparseIndex)
  TILEPROOF_UNMODELLED(void, AsyncGetTensorC)
  TILEPROOF_UNMODELLED(void, WaitGetTensorC)
#undef TILEPROOF_UNMODELLED

 private:
  static constexpr MatmulApiStaticTiling constant = tileproof::ascend::static_tiling_of(config);

  static constexpr tileproof::ascend::MatmulKind own_kind() {
    using namespace tileproof::ascend;
    using T = typename A::T;
    constexpr bool has_own_policy = !std::is_same_v<MatmulImpl, MatmulImpl<A, B, C, Bias, config, Callbacks>>;
    return {A::format, B::format, C::format, element_code<T>(), element_code<SumOf<T>>(), element_code<Result>(),
            constant.cfg.enableRelu, obstacle_of<A, B, C, Callbacks>(constant.cfg, has_own_policy)};
  }

  template <class T>
  void set(Input &input, const GlobalTensor<T> &from, bool is_transposed) {
    take(input, tileproof::ascend::view_of(from), is_transposed);
  }

  template <class T>
  void set(Input &input, const LocalTensor<T> &from, bool is_transposed) {
    take(input, from.memory(), tileproof::ascend::view_of(from), from.GetLength(), is_transposed);
  }
};

template <class A, class B, class C, class Bias = C, const auto &config = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>,
          template <const auto &, class...> class Policy = Impl::Detail::MatmulPolicy>
using Matmul = MatmulImpl<A, B, C, Bias, config, Callbacks, Policy>;

}  // namespace AscendC

namespace tileproof::ascend {

template <bool is_served>
void register_objects(uint8_t *) {}

// Each object may have its tiling after it.
template <bool is_served, class Object, class... Rest>
void register_objects(uint8_t *workspace, Object &object, Rest &&...rest) {
  if constexpr (is_served) {
    tileproof_uses_vector_core();
    object.serve(workspace);
  }
  if constexpr (sizeof...(Rest) == 0) {
    object.Init(nullptr);
  } else {
    [&](auto &&next, auto &&...others) {
      if constexpr (std::is_convertible_v<decltype(next), const TCubeTiling *>) {
        object.Init(next);
        register_objects<is_served>(workspace, others...);
      } else {
        object.Init(nullptr);
        register_objects<is_served>(workspace, next, others...);
      }
    }(rest...);
  }
}

}  // namespace tileproof::ascend

// Kernels define `ASCENDC_CUBE_ONLY` after this file is read, so it is tested where the objects are registered.
#define TILEPROOF_SPELLING(...) #__VA_ARGS__
#define TILEPROOF_IS_UNDEFINED(name) (sizeof(#name) == sizeof(TILEPROOF_SPELLING(name)))

// The vector cores stand in for the cube core that serves them, so that has nothing to do.
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                                             \
  if (TILEPROOF_IS_UNDEFINED(ASCENDC_CUBE_ONLY) && ::tileproof::ascend::is_cube()) return;  \
  ::tileproof::ascend::register_objects<TILEPROOF_IS_UNDEFINED(ASCENDC_CUBE_ONLY)>((uint8_t *)(workspace), __VA_ARGS__)
#define REGIST_MATMUL_OBJ_STATIC REGIST_MATMUL_OBJ
#define REGIST_CUBE_OBJ REGIST_MATMUL_OBJ
