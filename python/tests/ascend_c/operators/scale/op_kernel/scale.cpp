#include "kernel_operator.h"

using namespace AscendC;

#if ORIG_DTYPE_X == DT_FLOAT16 && FORMAT_X == FORMAT_ND
using Element = half;
#else
using Element = float;
#endif

extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR bias, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
  GET_TILING_DATA(given, tiling);
  const uint32_t start = given.split.bounds[GetBlockIdx()];
  const uint32_t count = given.split.bounds[GetBlockIdx() + 1] - start;
  TPipe pipe;
  TBuf<> buffer;
  pipe.InitBuffer(buffer, 2 * count * sizeof(DTYPE_X));
  LocalTensor<Element> own = buffer.Get<DTYPE_X>();
  GlobalTensor<Element> gm;
  gm.SetGlobalBuffer((__gm__ Element *)x + start);
  DataCopy(own, gm, count);
  PipeBarrier<PIPE_ALL>();
  Muls(own, own, static_cast<Element>(given.factor), count);
  if (TILING_KEY_IS(2)) {
    gm.SetGlobalBuffer((__gm__ Element *)bias + start);
    DataCopy(own[count], gm, count);
    PipeBarrier<PIPE_ALL>();
    Add(own, own, own[count], count);
  }
  PipeBarrier<PIPE_ALL>();
  gm.SetGlobalBuffer((__gm__ Element *)y + start);
  DataCopy(gm, own, count);
}
