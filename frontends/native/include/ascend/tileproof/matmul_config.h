// The types and constants that choose a kind of Matmul.
#pragma once

#include <kernel_tiling/kernel_tiling.h>
#include <tileproof/matrices.h>

enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, ROW_MAJOR = ND, COLUMN_MAJOR = 8 };
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum BatchOutMode { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
enum IterateMode : uint8_t {
  ITERATE_MODE_NORMAL = 1, ITERATE_MODE_ALL = 2, ITERATE_MODE_BATCH = 4, ITERATE_MODE_N_BATCH = 8,
  ITERATE_MODE_DEFAULT = 255,
};

// Most of it changes only the speed. Kernels fill it in by position too.
struct MatmulConfig {
  bool doNorm, doBasicBlock, doMultiDataLoad;
  uint32_t basicM, basicN, basicK;
  bool intrinsicsCheck, isNBatch, enVecND2NZ, doSpecialBasicBlock;
  uint32_t doMTE2Preload, singleCoreM, singleCoreN, singleCoreK, stepM, stepN, baseMN, singleCoreMN;
  bool enUnitFlag = true;
  bool isPerTensor, hasAntiQuantOffset, doIBShareNorm, doSpecialMDL;
  bool enableInit = true;
  BatchMode batchMode;
  bool enableEnd = true, enableGetTensorC = true, enableSetOrgShape = true, enableSetBias = true;
  bool enableSetTail = true, enableQuantVector = true, enableSetDefineData = true;
  uint8_t iterateMode = ITERATE_MODE_DEFAULT;
  bool enableReuse = true;
  bool enableUBReuse, enableL1CacheUB, intraBlockPartSum;
  IterateOrder iterateOrder = IterateOrder::UNDEF;
  ScheduleType scheduleType;
  bool enableDoubleCache;
  bool isBiasBatch = true;
  bool enableStaticPadZeros, isPartialOutput, enableMixDualMaster, isA2B2Shared, isEnableChannelSplit;
  bool enableKdimReorderLoad, isCO1Shared;
  uint32_t sharedCO1BufferSize = 64 << 10;
  BatchOutMode bmmOutMode;
  bool enableL1BankConflictOptimise, enableRelu;
};

struct MatmulShapeParams {
  uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK;
};

struct MatmulQuantParams {
  bool isPerTensor, hasAntiQuantOffset;
};

struct MatmulBatchParams {
  bool isNBatch;
  BatchMode batchMode;
  bool isBiasBatch = true;
  BatchOutMode bmmOutMode;
};

struct MatmulFuncParams {
  bool intrinsicsCheck, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
  uint32_t doMTE2Preload;
  IterateOrder iterateOrder;
  ScheduleType scheduleType;
  bool enableReuse = true;
  bool enableUBReuse, isPartialOutput, isA2B2Shared, isEnableChannelSplit, enableKdimReorderLoad;
  bool enableL1BankConflictOptimise, enableRelu;
};

struct MatmulBiasParams {
  bool enableSetBias = true;
};

// The makers drop the arguments that change only the speed.
constexpr MatmulConfig GetNormalConfig(bool = false, bool is_n_batch = false, bool = false,
                                       BatchMode batches = BatchMode::BATCH_LESS_THAN_L1, bool = true,
                                       IterateOrder order = IterateOrder::UNDEF,
                                       ScheduleType schedule = ScheduleType::INNER_PRODUCT, bool has_unit_flag = true,
                                       bool has_two_masters = false, BatchOutMode output = SINGLE_BATCH) {
  return {.doNorm = true, .isNBatch = is_n_batch, .enUnitFlag = has_unit_flag, .batchMode = batches,
          .iterateOrder = order, .scheduleType = schedule, .enableMixDualMaster = has_two_masters,
          .bmmOutMode = output};
}

constexpr MatmulConfig GetMDLConfig(bool = false, bool is_n_batch = false, uint32_t = 0, bool = false, bool = false,
                                    bool = false, bool has_unit_flag = false, bool = true, bool = true, bool = false,
                                    bool has_two_masters = false, bool = false, bool = false) {
  return {.doMultiDataLoad = true, .isNBatch = is_n_batch, .enUnitFlag = has_unit_flag,
          .enableMixDualMaster = has_two_masters};
}

constexpr MatmulConfig GetSpecialMDLConfig(bool = false, bool is_n_batch = false, uint32_t = 0, bool = false,
                                           bool = false, bool = false) {
  return {.isNBatch = is_n_batch, .enUnitFlag = false, .doSpecialMDL = true};
}

constexpr MatmulConfig GetBasicConfig(uint32_t m, uint32_t n, uint32_t k, bool = false, bool is_n_batch = false,
                                      BatchMode batches = BatchMode::BATCH_LESS_THAN_L1) {
  return {.doBasicBlock = true, .basicM = m, .basicN = n, .basicK = k, .isNBatch = is_n_batch, .enUnitFlag = false,
          .batchMode = batches};
}

constexpr MatmulConfig GetSpecialBasicConfig(uint32_t m, uint32_t n, uint32_t k, uint32_t single_m, uint32_t single_n,
                                             uint32_t single_k, uint32_t step_m, uint32_t step_n, bool = false,
                                             bool = false, BatchMode = BatchMode::BATCH_LESS_THAN_L1) {
  return {.basicM = m, .basicN = n, .basicK = k, .doSpecialBasicBlock = true, .singleCoreM = single_m,
          .singleCoreN = single_n, .singleCoreK = single_k, .stepM = step_m, .stepN = step_n, .enUnitFlag = false};
}

constexpr MatmulConfig GetIBShareNormConfig(bool = false, bool is_n_batch = false, bool = false,
                                            BatchMode batches = BatchMode::BATCH_LESS_THAN_L1, bool = false,
                                            bool has_unit_flag = true) {
  return {.isNBatch = is_n_batch, .enUnitFlag = has_unit_flag, .doIBShareNorm = true, .batchMode = batches};
}

constexpr MatmulConfig CFG_NORM = GetNormalConfig();
constexpr MatmulConfig CFG_MDL = GetMDLConfig();
constexpr MatmulConfig MM_CFG_BB = GetBasicConfig(128, 128, 128);
constexpr MatmulConfig CFG_IBSHARE_NORM = GetIBShareNormConfig();

// A field of -1 is left to the tiling that `Init` is given.
struct MatmulApiStaticTiling {
#define TILEPROOF_FIELD(name) int32_t name = -1;
  TILEPROOF_CUBE_TILING_FIELDS(TILEPROOF_FIELD)
#undef TILEPROOF_FIELD
  MatmulConfig cfg = CFG_NORM;
};

namespace tileproof::ascend {

constexpr void configure(MatmulConfig &config, const MatmulShapeParams &shape) {
  config.singleCoreM = shape.singleCoreM;
  config.singleCoreN = shape.singleCoreN;
  config.singleCoreK = shape.singleCoreK;
  config.basicM = shape.basicM;
  config.basicN = shape.basicN;
  config.basicK = shape.basicK;
}

constexpr void configure(MatmulConfig &config, const MatmulFuncParams &functions) {
  config.iterateOrder = functions.iterateOrder;
  config.scheduleType = functions.scheduleType;
  config.isPartialOutput = functions.isPartialOutput;
  config.isEnableChannelSplit = functions.isEnableChannelSplit;
  config.enableRelu = functions.enableRelu;
}

constexpr void configure(MatmulConfig &config, const MatmulBatchParams &batches) {
  config.isNBatch = batches.isNBatch;
  config.batchMode = batches.batchMode;
  config.isBiasBatch = batches.isBiasBatch;
  config.bmmOutMode = batches.bmmOutMode;
}

constexpr void configure(MatmulConfig &config, const MatmulBiasParams &bias) {
  config.enableSetBias = bias.enableSetBias;
}

constexpr void configure(MatmulConfig &, const MatmulQuantParams &) {}

constexpr MatmulApiStaticTiling static_tiling_of(const MatmulApiStaticTiling &tiling) { return tiling; }
constexpr MatmulApiStaticTiling static_tiling_of(const MatmulConfig &config) { return {.cfg = config}; }

}  // namespace tileproof::ascend

template <MatmulConfigMode mode, class... Groups>
constexpr MatmulConfig GetMMConfig(const Groups &...groups) {
  constexpr MatmulConfig all[] = {CFG_NORM, CFG_MDL, GetSpecialMDLConfig(), CFG_IBSHARE_NORM};
  MatmulConfig config = all[static_cast<int>(mode)];
  (tileproof::ascend::configure(config, groups), ...);
  return config;
}

namespace AscendC {

using ::CubeFormat;
using ::LayoutMode;
using ::MatmulApiStaticTiling;
using ::MatmulConfig;
using ::TCubeTiling;

template <TPosition position, CubeFormat own_format, class Element, bool may_transpose = false,
          LayoutMode own_layout = LayoutMode::NONE, bool is_shared = false, TPosition source = TPosition::GM>
struct MatmulType {
  using T = Element;
  static constexpr TPosition pos = position;
  static constexpr CubeFormat format = own_format;
  static constexpr bool isTrans = may_transpose;
  static constexpr LayoutMode layout = own_layout;
  static constexpr bool ibShare = is_shared;
  static constexpr TPosition srcPos = source;
};

template <auto store = nullptr, auto load_a = nullptr, auto load_b = nullptr>
struct MatmulCallBackFunc {
  static constexpr bool is_empty = store == nullptr && load_a == nullptr && load_b == nullptr;
};

// What a callback that stores a tile is told.
struct DataCopyOutParams {
  uint8_t quantMode = 0;
  uint16_t cBurstNum = 0, burstLen = 0, srcStride = 0;
  uint32_t dstStride = 0;
  uint16_t oriNSize = 0;
  bool enUnitFlag = false;
  uint64_t quantScalar = 0;
  int curM = 0, curN = 0;
  uint64_t cbufWorkspaceAddr = 0;
};

template <class T>
struct GetMmDstType {
  using Type = tileproof::ascend::SumOf<T>;
};

// The columns of a strip of NZ.
template <class T>
constexpr int32_t AuxGetC0Size() {
  return tileproof::ascend::count_in<T>(tileproof::ascend::block_bytes);
}

constexpr MatmulConfig ToMatmulConfig(const MatmulConfig &config) { return config; }
constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling &tiling) { return tiling.cfg; }

// It keeps one tile of each factor in L1. The vendor's keeps as many as fit.
template <class A, class B, class C, class Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig &config, int32_t = 0) {
  MatmulApiStaticTiling tiling = {.cfg = config};
  if (!config.basicM || !config.basicN || !config.basicK) return tiling;
  tiling.baseM = config.basicM;
  tiling.baseN = config.basicN;
  tiling.baseK = config.basicK;
  tiling.dbL0A = tiling.dbL0B = 1;
  tiling.isBias = config.enableSetBias;
  if (!config.singleCoreM || !config.singleCoreN || !config.singleCoreK) return tiling;
  tiling.M = tiling.singleCoreM = config.singleCoreM;
  tiling.N = tiling.singleCoreN = config.singleCoreN;
  tiling.Ka = tiling.Kb = tiling.singleCoreK = config.singleCoreK;
  tiling.stepM = tiling.stepN = tiling.stepKa = tiling.stepKb = tiling.depthA1 = tiling.depthB1 = tiling.dbL0C = 1;
  tiling.iterateOrder = 0;
  return tiling;
}

namespace Impl::Detail {

template <const auto &, class...>
struct MatmulPolicy {};
template <const auto &, class...>
struct NBuffer33MatmulPolicy {};

}  // namespace Impl::Detail

}  // namespace AscendC

namespace matmul = AscendC;
