// The fixpipe, which takes sums from L0C to GM or L1, and its registers.
#pragma once

#include <tileproof/matrices.h>

enum QuantMode_t {
  NoQuant, F322F16, VREQ8 = 8, REQ8, VDEQF16, DEQF16, F322BF16 = 16, VQF322B8_PRE = 23, QF322B8_PRE,
  // Later chips have these.
  VQF322F32_PRE = 64, QF322F32_PRE, VQF322F16_PRE, QF322F16_PRE, VQF322BF16_PRE, QF322BF16_PRE,
  VQS322BF16_PRE, QS322BF16_PRE,
};

namespace AscendC {

using ::QuantMode_t;

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };

struct FixpipeConfig {
  constexpr FixpipeConfig(CO2Layout format, bool = false, bool = false) : format(format) {}

  CO2Layout format;
};
constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ};
constexpr FixpipeConfig CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR};

// `srcStride` counts rows of a strip, and `srcNdStride` fractals. `dstStride` counts elements of ND, or blocks.
struct FixpipeParamsV220 {
  FixpipeParamsV220() {}
  FixpipeParamsV220(uint16_t n, uint16_t m, uint16_t source_pitch, uint32_t target_pitch, bool has_relu,
                    QuantMode_t mode = NoQuant, int64_t word = 0, uint16_t count = 1, uint16_t source_stride = 0,
                    uint16_t target_stride = 0, uint8_t unit_flag = 0, bool splits = false)
      : nSize(n), mSize(m), srcStride(source_pitch), dstStride(target_pitch), quantPre(mode), deqScalar(word),
        ndNum(count), srcNdStride(source_stride), dstNdStride(target_stride), reluEn(has_relu), unitFlag(unit_flag),
        isChannelSplit(splits) {}

  uint16_t nSize = 0, mSize = 0, srcStride = 0;
  uint32_t dstStride = 0;
  QuantMode_t quantPre = NoQuant;
  uint64_t deqScalar = 0;
  uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0;
  bool reluEn = false;
  uint8_t unitFlag = 0;
  bool isChannelSplit = false;
};

struct DataCopyCO12DstParams {
  DataCopyCO12DstParams() {}
  DataCopyCO12DstParams(uint16_t n, uint16_t m, uint32_t target_pitch, uint16_t source_pitch, QuantMode_t mode,
                        uint8_t relu, bool splits, bool is_to_nd)
      : nSize(n), mSize(m), dstStride(target_pitch), srcStride(source_pitch), quantPre(mode), reluPre(relu),
        channelSplit(splits), nz2ndEn(is_to_nd) {}

  uint8_t sid = 0;
  uint16_t nSize = 0, mSize = 0;
  uint32_t dstStride = 0;
  uint16_t srcStride = 0;
  uint8_t unitFlag = 0, clipReluPre = 0, eltWiseOp = 0;
  QuantMode_t quantPre = NoQuant;
  uint8_t reluPre = 0;
  bool channelSplit = false, nz2ndEn = false;
};

inline void SetFixpipeNz2ndFlag(uint16_t count, uint16_t source_stride, uint16_t target_stride) {
  auto &matrices = tileproof::ascend::state().cube.matrices;
  matrices[0] = count;
  matrices[1] = source_stride;
  matrices[2] = target_stride;
}

inline void SetFixpipePreQuantFlag(uint64_t word) { tileproof::ascend::state().cube.quantisation_word = word; }

template <class T, bool is_for_relu = false>
void SetFixPipeConfig(const LocalTensor<T> &words, bool resets_unit_flags = false) {
  if (resets_unit_flags) tileproof::ascend::unmodelled("A reset of the unit flags");
  if (!is_for_relu) tileproof::ascend::state().cube.quantisation_words = reinterpret_cast<uint64_t *>(words.pointer());
}

template <class T>
void SetFixPipeConfig(const LocalTensor<T> &, const LocalTensor<T> &words, bool resets_unit_flags = false) {
  SetFixPipeConfig(words, resets_unit_flags);
}

}  // namespace AscendC

namespace tileproof::ascend {

inline bool has_word_for_each_column(QuantMode_t mode) {
  return mode == VDEQF16 || mode == VREQ8 || mode == VQF322B8_PRE;
}

inline bool converts(QuantMode_t mode, uint64_t from, uint64_t to) {
  const bool is_from_float = from == element_code<float>();
  switch (mode) {
    case NoQuant: return from == to;
    case F322F16: return is_from_float && to == element_code<half>();
    case F322BF16: return is_from_float && to == element_code<bfloat16_t>();
    case DEQF16: case VDEQF16: return from == element_code<int32_t>() && to == element_code<half>();
    case REQ8: case VREQ8: return from == element_code<int32_t>() && (to & 0xff) == 1;
    case QF322B8_PRE: case VQF322B8_PRE: return is_from_float && (to & 0xff) == 1;
    default: return false;
  }
}

inline const char *cast_recipe(bool keeps_type, bool has_relu) {
  if (keeps_type) return has_relu ? "a 0 max" : "a";
  return has_relu ? "a 0 max result" : "a result";
}

// Two strips of bytes merge into one.
inline Matrix strips_of_results(const View &to, int64_t columns, const AscendC::FixpipeParamsV220 &how) {
  const int64_t size = to.element_bytes();
  const int64_t strip = how.isChannelSplit ? 8 : size == 1 ? 32 : fractal_rows;
  return {to, how.mSize, columns, strip, strip, how.dstStride * block_bytes / size};
}

// A strip of bytes that is left over stays narrow.
inline void store_quantised(Routine &routine, const Matrix &to, const View &results) {
  const Matrix dense = plain_matrix(results, to.rows, to.columns);
  to.each_regular_part([&](Matrix part, int64_t column) {
    if (to.strip != INT32_MAX && part.columns < to.strip) part.row_pitch = part.columns;
    routine.copy(part.by_rows(), dense.part(0, column, part.rows, part.columns).by_rows());
  });
}

// `words` are those of the columns, if the mode has them.
inline void run_fixpipe(const char *name, AscendC::Hardware target, const View &to, const View &from, bool is_to_nd,
                        const uint64_t *words, const AscendC::FixpipeParamsV220 &how) {
  tileproof_uses_cube_core();
  const int64_t count = is_to_nd ? how.ndNum : 1;
  if (!is_cube() || !how.mSize || !how.nSize || !count) return;
  if (target == AscendC::Hardware::UB) unmodelled("A copy from L0C to UB, for which the 910B has no path,");
  if (!converts(how.quantPre, from.type, to.type)) unmodelled("A `", name, "` whose `quantPre` does not fit its types");
  const bool is_by_columns = has_word_for_each_column(how.quantPre);
  if (is_by_columns && !words) unmodelled("A `", name, "` with no tensor of scales");
  const bool is_cast = how.quantPre == NoQuant || how.quantPre == F322F16 || how.quantPre == F322BF16;
  const Conversion conversion = {is_by_columns ? Conversion::by_columns : Conversion::by_word, how.deqScalar,
                                 view_of(words), how.reluEn};
  const int64_t columns = is_to_nd ? how.nSize : align_up(how.nSize, how.isChannelSplit ? 8 : fractal_rows);
  const AtomicMode &mode = state().atomic;
  const bool combines = target == AscendC::Hardware::GM && mode.function;
  if (combines && (mode.type != to.type || !is_cast)) unmodelled("An atomic `", name, "` of these types");
  Routine routine(name, PIPE_FIX);
  routine.stepwise().unit_flag(from, how.unitFlag & 3);
  if (combines) routine.atomic(mode);
  for (int64_t at = 0; at < count; ++at) {
    const View first = from.aligned_to(64).skip(at * how.srcNdStride * fractal_rows * fractal_rows);
    const Matrix sums = striped_matrix(first, how.mSize, columns, fractal_rows, how.srcStride);
    const Matrix results = is_to_nd ? Matrix{to.skip(at * how.dstNdStride), how.mSize, columns, how.dstStride}
                                    : strips_of_results(to, columns, how);
    if (is_cast) {
      sums.each_regular_part([&](const Matrix &part, int64_t column) {
        const View written = results.part(0, column, part.rows, part.columns).by_rows();
        routine.map(written, cast_recipe(from.type == to.type, how.reluEn), {part.by_rows()});
      });
    } else {
      const View dense = convert_sums(routine, to.type, elements_of(routine, sums), columns, conversion);
      store_quantised(routine, results, dense);
    }
  }
}

// `Fixpipe` sets the registers that `DataCopy` only reads.
template <class To>
void set_and_run_fixpipe(const To &to, const View &from, AscendC::CO2Layout layout, const uint64_t *words,
                         const AscendC::FixpipeParamsV220 &how) {
  if (layout == AscendC::CO2Layout::COLUMN_MAJOR) unmodelled("A `Fixpipe` to columns");
  const bool is_to_nd = layout == AscendC::CO2Layout::ROW_MAJOR;
  if (is_to_nd) AscendC::SetFixpipeNz2ndFlag(how.ndNum, how.srcNdStride, how.dstNdStride);
  if (how.quantPre == DEQF16 || how.quantPre == REQ8 || how.quantPre == QF322B8_PRE) {
    AscendC::SetFixpipePreQuantFlag(how.deqScalar);
  }
  // The words go through the fixpipe's own buffer, behind a barrier.
  if (words) order(PIPE_FIX, PIPE_FIX);
  run_fixpipe("Fixpipe", to.memory(), view_of(to), from, is_to_nd, words, how);
}

template <class To>
void copy_sums(const To &to, const View &from, const AscendC::DataCopyCO12DstParams &how) {
  if (how.reluPre > 1 || how.clipReluPre || how.eltWiseOp) unmodelled("This activation in a copy from L0C");
  const CubeState &registers = state().cube;
  const auto [count, source_stride, target_stride] = registers.matrices;
  if (how.nz2ndEn && count == 0 && is_cube()) unmodelled("A copy from L0C to ND before `SetFixpipeNz2ndFlag`");
  run_fixpipe("DataCopy", to.memory(), view_of(to), from, how.nz2ndEn, registers.quantisation_words,
              {how.nSize, how.mSize, how.srcStride, how.dstStride, how.reluPre == 1, how.quantPre,
               static_cast<int64_t>(registers.quantisation_word), count, source_stride, target_stride, how.unitFlag,
               how.channelSplit});
}

}  // namespace tileproof::ascend

namespace AscendC {

#define TILEPROOF_FIXPIPE(To)                                                                                   \
  template <class T, class U, const FixpipeConfig &config = CFG_ROW_MAJOR>                                      \
  void Fixpipe(const To<T> &to, const LocalTensor<U> &from, const FixpipeParamsV220 &how) {                     \
    tileproof::ascend::set_and_run_fixpipe(to, tileproof::ascend::view_of(from), config.format, nullptr, how);  \
  }                                                                                                             \
  template <class T, class U, const FixpipeConfig &config = CFG_ROW_MAJOR, class Word = uint64_t>               \
  void Fixpipe(const To<T> &to, const LocalTensor<U> &from, const LocalTensor<Word> &words,                     \
               const FixpipeParamsV220 &how) {                                                                  \
    using namespace tileproof::ascend;                                                                          \
    set_and_run_fixpipe(to, view_of(from), config.format, words.pointer(), how);                                \
  }                                                                                                             \
  template <class T, class U>                                                                                   \
  void DataCopy(const To<T> &to, const LocalTensor<U> &from, const DataCopyCO12DstParams &how) {                \
    tileproof::ascend::copy_sums(to, tileproof::ascend::view_of(from), how);                                    \
  }
TILEPROOF_FIXPIPE(GlobalTensor)
TILEPROOF_FIXPIPE(LocalTensor)
#undef TILEPROOF_FIXPIPE

}  // namespace AscendC
