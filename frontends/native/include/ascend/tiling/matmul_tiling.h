// The host's tiling of a Matmul. It is valid and keeps to what is asked, but is ours and not the vendor's.
#pragma once

#include <kernel_tiling/kernel_tiling.h>
#include <register/tilingdata_base.h>
#include <tiling/platform/platform_ascendc.h>

#include <algorithm>
#include <iostream>  // Programs rely on the vendor's header for it.
#include <tuple>

namespace optiling {

#define TILEPROOF_FIELD(name) TILING_DATA_FIELD_DEF(int32_t, name);
BEGIN_TILING_DATA_DEF(TCubeTiling)
TILEPROOF_CUBE_TILING_FIELDS(TILEPROOF_FIELD)
END_TILING_DATA_DEF;
#undef TILEPROOF_FIELD

}  // namespace optiling

namespace matmul_tiling {

enum class DataType : int32_t {
  DT_FLOAT, DT_FLOAT16, DT_INT8, DT_INT32, DT_UINT8, DT_INT16 = 6, DT_UINT16, DT_UINT32, DT_INT64, DT_UINT64,
  DT_DOUBLE, DT_BOOL, DT_BF16 = 27, DT_UNDEFINED, DT_INT4, DT_BFLOAT16 = 33, DT_MAX = 40,
};
enum class TPosition : int32_t {
  GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM, MAX,
};
enum class CubeFormat : int32_t { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, ROW_MAJOR = ND, COLUMN_MAJOR = 8 };
enum class MatrixTraverse : int32_t { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType : int32_t { NORMAL, HF32, MXMODE };
enum class DequantType : int32_t { SCALAR, TENSOR };
enum class ScheduleType : int32_t { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };

struct SysTilingTempBufSize {
  int32_t ubSize = 0, l1Size = 0, l0cSize = 0;
};

struct PlatformInfo {
  platform_ascendc::SocVersion socVersion;
  uint64_t l1Size = 0, l0CSize = 0, ubSize = 0, l0ASize = 0, l0BSize = 0;
};

struct MatmulConfigParams {
  MatmulConfigParams(int32_t type = 1, bool caches_ub = false, ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                     MatrixTraverse order = MatrixTraverse::NOSET, bool converts_in_ub = false)
      : mmConfigType(type), enableL1CacheUB(caches_ub), scheduleType(schedule), traverse(order),
        enVecND2NZ(converts_in_ub) {}

  int32_t mmConfigType;
  bool enableL1CacheUB;
  ScheduleType scheduleType;
  MatrixTraverse traverse;
  bool enVecND2NZ;
};

// Each setter returns 0, for success. A size of -1 is left to the tiling.
class MatmulApiTilingBase {
 public:
  MatmulApiTilingBase() = default;
  explicit MatmulApiTilingBase(const platform_ascendc::PlatformAscendC &) {}
  explicit MatmulApiTilingBase(const PlatformInfo &) {}
  virtual ~MatmulApiTilingBase() = default;

  int32_t SetAType(TPosition, CubeFormat, DataType type, bool = false) { return factor_bytes = bytes_of(type), 0; }
  int32_t SetBType(TPosition, CubeFormat, DataType, bool = false) { return 0; }
  int32_t SetCType(TPosition at, CubeFormat, DataType) { return is_result_in_gm = at == TPosition::GM, 0; }
  int32_t SetBiasType(TPosition, CubeFormat, DataType) { return 0; }
  int32_t SetShape(int32_t m, int32_t n, int32_t k) { return shape = {m, n, k}, 0; }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) { return whole = {m, n, ka}, whole_kb = kb, 0; }
  int32_t EnableBias(bool has_bias = false) { return chosen.isBias = has_bias, 0; }
  int32_t SetBias(bool has_bias = false) { return EnableBias(has_bias); }
  int32_t SetTraverse(MatrixTraverse order) { return chosen.iterateOrder = order == MatrixTraverse::FIRSTN, 0; }
  int32_t SetBatchNum(int32_t batches) { return chosen.BatchNum = batches, 0; }

  // A size that is no whole number of fractals is refused, with those after it. Shipped tilings then go on without.
  int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1) {
    const auto fix = [](int32_t &side, int32_t size, int32_t step) {
      if (size != -1 && size % step == 0) side = size;
      return size == -1 || size % step == 0;
    };
    if (m == 0 || n == 0 || k == 0) return -1;
    return fix(fixed_base.m, m, 16) && fix(fixed_base.n, n, 16) && fix(fixed_base.k, k, 32 / factor_bytes) ? 0 : -1;
  }

  int32_t SetBufferSpace(int32_t l1 = -1, int32_t l0c = -1, int32_t = -1, int32_t = -1) {
    l1_bytes = given_or(l1, l1_bytes);
    l0c_bytes = given_or(l0c, l0c_bytes);
    return 0;
  }

  int32_t SetSplitRange(int32_t most_m = -1, int32_t most_n = -1, int32_t most_k = -1, int32_t least_m = -1,
                        int32_t least_n = -1, int32_t least_k = -1) {
    most_base = {most_m, most_n, most_k};
    least_base = {least_m, least_n, least_k};
    return 0;
  }

#define TILEPROOF_LAYOUT(of, second, last)                                       \
  int32_t Set##of##Layout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) { \
    chosen.of##LayoutInfoB = b;                                                  \
    chosen.of##LayoutInfo##second = s;                                           \
    chosen.of##LayoutInfoN = n;                                                  \
    chosen.of##LayoutInfoG = g;                                                  \
    chosen.of##LayoutInfo##last = d;                                             \
    return 0;                                                                    \
  }
  TILEPROOF_LAYOUT(A, S, D)
  TILEPROOF_LAYOUT(B, S, D)
  TILEPROOF_LAYOUT(C, S1, S2)
#undef TILEPROOF_LAYOUT

  int32_t SetBatchInfoForNormal(int32_t of_a, int32_t of_b, int32_t m, int32_t n, int32_t k) {
    SetALayout(of_a, m, 1, 1, k);
    SetBLayout(of_b, n, 1, 1, k);
    return SetCLayout(std::max(of_a, of_b), m, 1, 1, n);
  }

  // Our tiling does not depend on these.
  int32_t SetDequantType(DequantType) { return 0; }
  int32_t SetMadType(MatrixMadType) { return 0; }
  int32_t SetSparse(bool = false) { return 0; }
  int32_t SetDoubleBuffer(bool, bool, bool, bool, bool = true, bool = true) { return 0; }
  bool EnableL1BankConflictOptimise() { return false; }

  void SetMatmulConfigParams(const MatmulConfigParams &config) {
    if (config.traverse != MatrixTraverse::NOSET) SetTraverse(config.traverse);
  }

  void SetMatmulConfigParams(int32_t type = 1, bool caches_ub = false, ScheduleType schedule = {},
                             MatrixTraverse order = {}, bool converts_in_ub = false) {
    SetMatmulConfigParams(MatmulConfigParams(type, caches_ub, schedule, order, converts_in_ub));
  }

  int32_t GetBaseM() const { return chosen.baseM; }
  int32_t GetBaseN() const { return chosen.baseN; }
  int32_t GetBaseK() const { return chosen.baseK; }

  // Returns -1 if there is none.
  int64_t GetTiling(::TCubeTiling &tiling) {
    const Sizes all = {given_or(shape.m, whole.m), given_or(shape.n, whole.n), given_or(shape.k, whole.k)};
    if (all.m <= 0 || all.n <= 0 || all.k <= 0) return -1;
    chosen.M = given_or(whole.m, all.m);
    chosen.N = given_or(whole.n, all.n);
    chosen.Ka = given_or(whole.k, all.k);
    chosen.Kb = given_or(whole_kb, all.k);
    share_out(all);
    if (!choose_tile()) return -1;
    return tiling = chosen, 0;
  }

  int64_t GetTiling(optiling::TCubeTiling &tiling) {
    ::TCubeTiling plain;
    if (GetTiling(plain) == -1) return -1;
#define TILEPROOF_SET(name) tiling.set_##name(plain.name);
    TILEPROOF_CUBE_TILING_FIELDS(TILEPROOF_SET)
#undef TILEPROOF_SET
    return 0;
  }

 protected:
  struct Sizes {
    int32_t m = -1, n = -1, k = -1;
  };

  static int32_t given_or(int32_t given, int32_t otherwise) { return given > 0 ? given : otherwise; }
  static int32_t parts(int32_t count, int32_t unit) { return (int64_t{count} + unit - 1) / unit; }

  ::TCubeTiling chosen;
  int32_t cores = 1;
  Sizes fixed_single, single_unit, most_single, least_single;
  // Those along m and n.
  int32_t cores_down = 1, cores_across = 1;

 private:
  static int32_t bytes_of(DataType type) {
    const bool is_narrow = type == DataType::DT_INT8 || type == DataType::DT_UINT8 || type == DataType::DT_INT4;
    return is_narrow ? 1 : type == DataType::DT_FLOAT ? 4 : 2;
  }

  static int32_t within(int32_t size, int32_t least, int32_t most) {
    return std::max(std::min(size, given_or(most, size)), least);
  }

  // A strip of NZ is never cut.
  int32_t unit() const { return factor_bytes == 1 ? 32 : 16; }

  // The first divisor of `whole` on the way from `size` to `limit`, or else `size`. Many kernels have no code for a
  // tail, because the vendor's tiling gave them none.
  static int32_t divisor_near(int32_t whole, int32_t size, int32_t step, int64_t limit) {
    for (int64_t tried = size; step > 0 ? tried <= limit : tried > limit; tried += step) {
      if (whole % tried == 0) return tried;
    }
    return size;
  }

  // Takes the grid of cores with the least work for each, and then the squarest. It never cuts k unasked. Kernels
  // halve an even number of cores to get their blocks, so it keeps that even if it can.
  void share_out(const Sizes &all) {
    const auto share = [&](int32_t Sizes::*axis, int32_t count) {
      const int32_t step = given_or(single_unit.*axis, given_or(fixed_base.*axis, unit()));
      const int32_t least = parts(parts(all.*axis, count), step) * step;
      const int32_t even = std::min(all.*axis, divisor_near(all.*axis, least, step, 2 * int64_t{least}));
      return given_or(fixed_single.*axis, within(even, least_single.*axis, most_single.*axis));
    };
    std::tuple<bool, int64_t, int64_t> least_cost = {true, INT64_MAX, 0};
    for (int32_t down = 1; down <= cores; ++down) {
      const int32_t m = share(&Sizes::m, down);
      const int32_t n = share(&Sizes::n, std::max(1, cores / std::max(down, parts(all.m, m))));
      const bool is_odd = cores % 2 == 0 && parts(all.m, m) % 2 == 1 && parts(all.n, n) % 2 == 1;
      const std::tuple<bool, int64_t, int64_t> cost = {is_odd, int64_t{m} * n, int64_t{m} + n};
      if (cost >= least_cost) continue;
      least_cost = cost;
      chosen.singleCoreM = m;
      chosen.singleCoreN = n;
    }
    chosen.singleCoreK = given_or(fixed_single.k, all.k);
    cores_down = parts(all.m, chosen.singleCoreM);
    cores_across = parts(all.n, chosen.singleCoreN);
    chosen.usedCoreNum = std::min(cores, cores_down * cores_across * parts(all.k, chosen.singleCoreK));
  }

  // Nothing has a second buffer, so that a tile which the caller then enlarges still fits if it can.
  bool choose_tile() {
    constexpr int32_t l0_bytes = 64 << 10;
    const auto side = [&](int32_t Sizes::*axis, int32_t single, int32_t room) {
      const int32_t largest = std::min(parts(single, 16) * 16, std::max(room / unit(), 1) * unit());
      const int32_t even = divisor_near(parts(single, 16) * 16, largest, -unit(), largest / 4);
      return given_or(fixed_base.*axis, within(even, least_base.*axis, most_base.*axis));
    };
    // A tile that goes to UB leaves most of that to the kernel.
    const int32_t sums = std::min(l0c_bytes, is_result_in_gm ? l0c_bytes : 64 << 10) / 4;
    const int32_t widest = l0_bytes / factor_bytes / given_or(fixed_base.k, unit());
    chosen.baseM = side(&Sizes::m, chosen.singleCoreM, std::min({128, widest, sums / given_or(fixed_base.n, unit())}));
    chosen.baseN = side(&Sizes::n, chosen.singleCoreN, std::min({256, widest, sums / chosen.baseM}));
    const int32_t longer = std::max(chosen.baseM, chosen.baseN);
    const int32_t both = chosen.baseM + chosen.baseN;
    const int32_t deepest = std::min(l0_bytes / 2 / longer, l1_bytes / both) / factor_bytes;
    chosen.baseK = side(&Sizes::k, parts(chosen.singleCoreK, unit()) * unit(), deepest);
    chosen.depthA1 = chosen.depthB1 = chosen.stepM = chosen.stepN = chosen.stepKa = chosen.stepKb = 1;
    chosen.dbL0A = chosen.dbL0B = chosen.dbL0C = 1;
    chosen.batchM = chosen.batchN = chosen.singleBatchM = chosen.singleBatchN = 1;
    chosen.shareL1Size = both * chosen.baseK * factor_bytes;
    chosen.shareL0CSize = chosen.baseM * chosen.baseN * 4;
    return chosen.baseM % 16 == 0 && chosen.baseN % 16 == 0 && longer * chosen.baseK * factor_bytes <= l0_bytes &&
           chosen.shareL0CSize <= l0c_bytes && chosen.shareL1Size <= l1_bytes;
  }

  Sizes shape, whole, fixed_base, most_base, least_base;
  int32_t whole_kb = -1;
  int32_t factor_bytes = 4;
  int32_t l1_bytes = 512 << 10;
  int32_t l0c_bytes = 128 << 10;
  bool is_result_in_gm = true;
};

class MatmulApiTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;
};

class MultiCoreMatmulTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;

  int32_t SetDim(int32_t count) { return count > 0 ? cores = count, 0 : -1; }
  int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) { return fixed_single = {m, n, k}, 0; }
  int32_t SetAlignSplit(int32_t m, int32_t n, int32_t k) { return single_unit = {m, n, k}, 0; }
  void EnableMultiCoreSplitK(bool) {}
  void SetSplitK(bool) {}

  int32_t SetSingleRange(int32_t most_m = -1, int32_t most_n = -1, int32_t most_k = -1, int32_t least_m = -1,
                         int32_t least_n = -1, int32_t least_k = -1) {
    most_single = {most_m, most_n, most_k};
    least_single = {least_m, least_n, least_k};
    return 0;
  }

  int32_t GetSingleShape(int32_t &m, int32_t &n, int32_t &k) const {
    return m = chosen.singleCoreM, n = chosen.singleCoreN, k = chosen.singleCoreK, 0;
  }

  int32_t GetCoreNum(int32_t &all, int32_t &down, int32_t &across) const {
    return all = chosen.usedCoreNum, down = cores_down, across = cores_across, 0;
  }
};

class BatchMatmulTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;

  int32_t GetCoreNum(int32_t &all, int32_t &down, int32_t &across, int32_t &batch_m, int32_t &batch_n) const {
    return all = down = across = batch_m = batch_n = 1, 0;
  }
};

}  // namespace matmul_tiling

inline int32_t MatmulGetTmpBufSize(optiling::TCubeTiling &tiling, matmul_tiling::SysTilingTempBufSize &sizes) {
  return sizes = {tiling.get_shareUbSize(), tiling.get_shareL1Size(), tiling.get_shareL0CSize()}, 0;
}
inline constexpr auto MultiCoreMatmulGetTmpBufSize = MatmulGetTmpBufSize;
inline constexpr auto BatchMatmulGetTmpBufSize = MatmulGetTmpBufSize;
