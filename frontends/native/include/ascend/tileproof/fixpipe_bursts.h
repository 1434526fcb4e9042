// The older form of `Fixpipe`, which takes each strip of sums as a burst.
#pragma once

#include <tileproof/fixpipe.h>

namespace AscendC {

struct QuantParams {
  QuantParams(QuantMode_t mode = NoQuant, uint64_t word = 0) : quantPre(mode), deqScalar(word) {}

  QuantMode_t quantPre;
  uint64_t deqScalar;
};

struct Nz2NdParams {
  Nz2NdParams() {}
  Nz2NdParams(bool is_to_nd, uint16_t count, uint16_t source_stride, uint16_t target_stride, uint16_t columns)
      : nz2ndEn(is_to_nd), ndNum(count), srcNdStride(source_stride), dstNdStride(target_stride),
        originalNSize(columns) {}

  bool nz2ndEn = false;
  uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0, originalNSize = 0;
};

// `burstLen` counts blocks of sums. `srcStride` is a gap in fractals, and `dstStride` a gap in blocks or a row of ND.
template <class T = int32_t>
struct FixpipeParams {
  FixpipeParams() {}
  FixpipeParams(uint16_t strips, uint16_t length, uint16_t source_gap, uint32_t target_gap)
      : cburstNum(strips), burstLen(length), srcStride(source_gap), dstStride(target_gap) {}

  uint16_t cburstNum = 1, burstLen = 1, srcStride = 0;
  uint32_t dstStride = 0;
  QuantParams quantParams;
  Nz2NdParams nz2ndParams;
  bool reluEn = false;
  uint8_t unitFlag = 0;
};

}  // namespace AscendC

namespace tileproof::ascend {

template <class To, class Sum>
void run_fixpipe_of_bursts(const To &to, const View &from, const uint64_t *words,
                           const AscendC::FixpipeParams<Sum> &bursts) {
  const AscendC::Nz2NdParams &nd = bursts.nz2ndParams;
  const int64_t rows = bursts.burstLen * block_bytes / (fractal_rows * from.element_bytes());
  const int64_t written_blocks = bursts.burstLen * view_of(to).element_bytes() / from.element_bytes();
  AscendC::FixpipeParamsV220 how;
  how.mSize = rows;
  how.nSize = nd.nz2ndEn ? nd.originalNSize : bursts.cburstNum * fractal_rows;
  how.srcStride = align_up(rows, fractal_rows) + bursts.srcStride * fractal_rows;
  how.dstStride = nd.nz2ndEn ? bursts.dstStride : bursts.dstStride + written_blocks;
  how.ndNum = nd.ndNum;
  how.srcNdStride = nd.srcNdStride;
  how.dstNdStride = nd.dstNdStride;
  how.quantPre = bursts.quantParams.quantPre;
  how.deqScalar = bursts.quantParams.deqScalar;
  how.reluEn = bursts.reluEn;
  how.unitFlag = bursts.unitFlag;
  set_and_run_fixpipe(to, from, nd.nz2ndEn ? AscendC::CO2Layout::ROW_MAJOR : AscendC::CO2Layout::NZ, words, how);
}

}  // namespace tileproof::ascend

namespace AscendC {

template <class To, class U, class Sum>
void Fixpipe(const To &to, const LocalTensor<U> &from, const FixpipeParams<Sum> &how) {
  tileproof::ascend::run_fixpipe_of_bursts(to, tileproof::ascend::view_of(from), nullptr, how);
}

template <class To, class U, class Sum>
void Fixpipe(const To &to, const LocalTensor<U> &from, const LocalTensor<uint64_t> &words,
             const FixpipeParams<Sum> &how) {
  tileproof::ascend::run_fixpipe_of_bursts(to, tileproof::ascend::view_of(from), words.pointer(), how);
}

}  // namespace AscendC
