// The same as grouped_matmul.cpp, but the cube core says that a slot is full once its loads are done, not its store.
// No compiler of the vendor's has seen this file, and it has run only on tileproof's model.
//
// A cube core multiplies a tile into a slot of the workspace, and its two vector cores scale half of its rows each.
#include "grouped_matmul.h"

#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;

using Factor = MatmulType<TPosition::GM, CubeFormat::ND, int8_t>;
using Sums = MatmulType<TPosition::GM, CubeFormat::ND, int32_t>;

constexpr uint16_t kSlotIsFull = 0, kSlotIsFree = 1;  // Flags between the cores.
constexpr uint32_t kShare = kRows / 2 * kColumns;     // The elements of a tile that one vector core takes.

struct Tile {
  int64_t group, row, column, rows, columns, slot;
};

template <class T>
__aicore__ inline GlobalTensor<T> at(GM_ADDR first, int64_t offset) {
  GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer((__gm__ T *)first + offset);
  return tensor;
}

__aicore__ inline uint32_t least(int64_t a, int64_t b) { return a < b ? a : b; }

class Scaler {
 public:
  __aicore__ explicit Scaler(TPipe &pipe) {
    pipe.InitBuffer(sumsQueue, 1, kShare * sizeof(int32_t));
    pipe.InitBuffer(scaleQueue, 1, kColumns * sizeof(float));
    pipe.InitBuffer(resultQueue, 1, kShare * sizeof(half));
    pipe.InitBuffer(scratch, kShare * sizeof(float));
  }

  // In UB each row has room for `kColumns` elements.
  __aicore__ void load(GlobalTensor<int32_t> from, GlobalTensor<float> scaleFrom, uint16_t rows, uint32_t columns) {
    LocalTensor<int32_t> sums = sumsQueue.AllocTensor<int32_t>();
    LocalTensor<float> scale = scaleQueue.AllocTensor<float>();
    DataCopyPad(sums, from, {rows, columns * 4, 0, (kColumns - columns) / 8, 0}, {});
    DataCopyPad(scale, scaleFrom, {1, columns * 4, 0, 0, 0}, {});
    sumsQueue.EnQue(sums);
    scaleQueue.EnQue(scale);
  }

  __aicore__ void finish(GlobalTensor<half> to, uint32_t n, GlobalTensor<float> tokenScale, uint16_t rows,
                         uint32_t columns) {
    LocalTensor<int32_t> sums = sumsQueue.DeQue<int32_t>();
    LocalTensor<float> scale = scaleQueue.DeQue<float>();
    LocalTensor<half> result = resultQueue.AllocTensor<half>();
    for (uint32_t row = 0; row < rows; ++row) {
      LocalTensor<float> values = scratch.Get<float>()[row * kColumns];
      Cast(values, sums[row * kColumns], RoundMode::CAST_RINT, columns);
      PipeBarrier<PIPE_V>();
      Mul(values, values, scale, columns);
      PipeBarrier<PIPE_V>();
      Muls(values, values, tokenScale.GetValue(row), columns);
      PipeBarrier<PIPE_V>();
      Cast(result[row * kColumns], values, RoundMode::CAST_RINT, columns);
    }
    sumsQueue.FreeTensor(sums);
    scaleQueue.FreeTensor(scale);
    resultQueue.EnQue(result);
    result = resultQueue.DeQue<half>();
    DataCopyPad(to, result, {rows, columns * 2, (kColumns - columns) / 16, (n - columns) * 2, 0});
    resultQueue.FreeTensor(result);
  }

 private:
  TQue<TPosition::VECIN, 1> sumsQueue, scaleQueue;
  TQue<TPosition::VECOUT, 1> resultQueue;
  TBuf<TPosition::VECCALC> scratch;
};

// Tiles are dealt to the blocks in turn. Returns how many this block has had.
template <class Work>
__aicore__ inline int64_t eachTile(GM_ADDR counts, int64_t groups, int64_t n, Work work) {
  const int64_t block = GetBlockIdx() / GetSubBlockNum();
  int64_t dealt = 0, own = 0, start = 0;
  for (int64_t group = 0; group < groups; ++group) {
    const int64_t end = start + at<int64_t>(counts, 0).GetValue(group);
    for (int64_t row = start; row < end; row += kRows) {
      for (int64_t column = 0; column < n; column += kColumns) {
        if (dealt++ % GetBlockNum() != block) continue;
        const int64_t slot = (block * kSlots + own % kSlots) * kRows * kColumns;
        work(Tile{group, row, column, least(kRows, end - row), least(kColumns, n - column), slot}, own++);
      }
    }
    start = end;
  }
  return own;
}

extern "C" __global__ __aicore__ void grouped_matmul_kernel(GM_ADDR x, GM_ADDR weight, GM_ADDR counts, GM_ADDR scale,
                                                            GM_ADDR tokenScale, GM_ADDR bias, GM_ADDR y,
                                                            GM_ADDR slots, int groups, TCubeTiling tiling) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
  TPipe pipe;
  const int64_t k = tiling.Ka, n = tiling.N;
  if ASCEND_IS_AIC {
    MatmulImpl<Factor, Factor, Sums> product;
    product.Init(&tiling, &pipe);
    const int64_t tiles = eachTile(counts, groups, n, [&](const Tile &tile, int64_t earlier) {
      product.SetSingleShape(tile.rows, tile.columns, k);
      product.SetTensorA(at<int8_t>(x, tile.row * k));
      product.SetTensorB(at<int8_t>(weight, tile.group * k * n + tile.column));
      product.SetBias(at<int32_t>(bias, tile.group * n + tile.column));
      product.Iterate();
      if (earlier >= kSlots) CrossCoreWaitFlag(kSlotIsFree);
      product.GetTensorC(at<int32_t>(slots, tile.slot), 0, true);
      CrossCoreSetFlag<2, PIPE_MTE2>(kSlotIsFull);
    });
    product.End();
    // No flag may stay set for the next kernel.
    for (uint32_t left = least(tiles, kSlots); left > 0; --left) CrossCoreWaitFlag(kSlotIsFree);
  } else {
    Scaler scaler(pipe);
    eachTile(counts, groups, n, [&](const Tile &tile, int64_t) {
      const int64_t first = least(tile.rows, GetSubBlockIdx() * kRows / 2);
      const uint16_t rows = least(kRows / 2, tile.rows - first);
      CrossCoreWaitFlag(kSlotIsFull);
      if (rows > 0) {
        scaler.load(at<int32_t>(slots, tile.slot + first * tile.columns),
                    at<float>(scale, tile.group * n + tile.column), rows, tile.columns);
      }
      CrossCoreSetFlag<2, PIPE_MTE2>(kSlotIsFree);
      if (rows > 0) {
        scaler.finish(at<half>(y, (tile.row + first) * n + tile.column), n, at<float>(tokenScale, tile.row + first),
                      rows, tile.columns);
      }
    });
  }
}

void launch(aclrtStream stream, const Operands &all, uint8_t *slots, int groups, const TCubeTiling &tiling) {
  grouped_matmul_kernel<<<kBlocks, nullptr, stream>>>(all.x, all.weight, all.counts, all.scale, all.tokenScale,
                                                      all.bias, all.y, slots, groups, tiling);
}
