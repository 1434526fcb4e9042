#include "kernel_operator.h"
#include "total_tiling.h"

using namespace AscendC;

// The sum passes through the workspace.
template <class T, uint32_t count, bool is_negated>
__global__ __aicore__ void total(GM_ADDR parts, GM_ADDR first, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
  REGISTER_TILING_DEFAULT(TotalTiling);
  GET_TILING_DATA(given, tiling);
  ListTensorDesc list(parts);
  TPipe pipe;
  TBuf<> buffer;
  pipe.InitBuffer(buffer, 64);
  LocalTensor<T> sum = buffer.Get<T>(), part = sum[8];
  GlobalTensor<T> gm;
  Duplicate(sum, T(0), 8);
  for (uint32_t nth = 0; nth < count; ++nth) {
    gm.SetGlobalBuffer(list.GetDataPtr<T>(nth) + given.first);
    DataCopy(part, gm, 8);
    PipeBarrier<PIPE_ALL>();
    Muls(part, part, T(is_negated ? -given.weights[nth] : given.weights[nth]), 8);
    Add(sum, sum, part, 8);
    PipeBarrier<PIPE_ALL>();
  }
  gm.SetGlobalBuffer((__gm__ T *)GetUserWorkspace(workspace));
  DataCopy(gm, sum, 8);
  PipeBarrier<PIPE_ALL>();
  DataCopy(part, gm, 8);
  PipeBarrier<PIPE_ALL>();
  gm.SetGlobalBuffer((__gm__ T *)y);
  DataCopy(gm, part, 8);
}
