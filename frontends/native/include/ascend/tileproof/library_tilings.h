// The tilings of the library's routines, as kernels see them. Host code includes it too.
#pragma once

#include <stdint.h>

// Each gives the type and the name of its fields, in order. The host's classes are made from the same lists.
#define TILEPROOF_SOFTMAX_FIELDS(f)                                                                              \
  f(uint32_t, srcM) f(uint32_t, srcK) f(uint32_t, srcSize) f(uint32_t, outMaxM) f(uint32_t, outMaxK)             \
  f(uint32_t, outMaxSize) f(uint32_t, splitM) f(uint32_t, splitK) f(uint32_t, splitSize) f(uint32_t, reduceM)    \
  f(uint32_t, reduceK) f(uint32_t, reduceSize) f(uint32_t, rangeM) f(uint32_t, tailM) f(uint32_t, tailSplitSize) \
  f(uint32_t, tailReduceSize)

#define TILEPROOF_NORM_ROUND_FIELDS(f)                                                                              \
  f(uint32_t, varianceTmpPos) f(uint32_t, varianceTmpSize) f(uint32_t, tmpBufSize) f(uint32_t, oneTmpSize)          \
  f(uint32_t, firstTmpStartPos) f(uint32_t, secondTmpStartPos) f(uint32_t, thirdTmpStartPos) f(uint32_t, loopRound) \
  f(uint32_t, inputRoundSize) f(uint32_t, inputTailSize) f(uint32_t, inputTailPos) f(uint32_t, meanVarRoundSize)    \
  f(uint32_t, meanVarTailSize) f(uint32_t, meanVarTailPos)

#define TILEPROOF_LAYER_NORM_FIELDS(f)                                                                       \
  f(uint32_t, bLength) f(uint32_t, sLength) f(uint32_t, hLength) f(uint32_t, originalHLength)                \
  f(uint32_t, inputXSize) f(uint32_t, meanVarSize) f(uint32_t, numberOfTmpBuf) f(uint32_t, meanTmpPos)       \
  f(uint32_t, meanTmpSize) TILEPROOF_NORM_ROUND_FIELDS(f) f(uint32_t, bshCurLength) f(uint32_t, bsCurLength) \
  f(float, lastDimValueBack)

#define TILEPROOF_SEPARATE_NORM_FIELDS(f)                                                                       \
  f(uint32_t, aLength) f(uint32_t, rLength) f(uint32_t, halfAddRepeatTimes) f(uint32_t, rHeadLength)            \
  f(float, k2Rec) f(float, k2RRec) f(uint32_t, inputXSize) f(uint32_t, meanVarSize) f(uint32_t, numberOfTmpBuf) \
  TILEPROOF_NORM_ROUND_FIELDS(f) f(uint32_t, arCurLength) f(uint32_t, aCurLength) f(float, rValueBack)

#define TILEPROOF_RMS_NORM_FIELDS(f)                                                                                \
  f(uint32_t, bLength) f(uint32_t, sLength) f(uint32_t, hLength) f(uint32_t, originalHLength)                       \
  f(float, reciprocalOfHLength) f(uint32_t, mainBshLength) f(uint32_t, mainBsLength) f(uint32_t, mainBsLengthAlign) \
  f(uint32_t, loopRound) f(uint32_t, inputTailPos) f(uint32_t, tailBshLength) f(uint32_t, tailBsLength)

#define TILEPROOF_TOPK_FIELDS(f)                                                                               \
  f(int32_t, tmpLocalSize) f(int32_t, allDataSize) f(int32_t, innerDataSize) f(uint32_t, sortRepeat)           \
  f(int32_t, mrgSortRepeat) f(int32_t, kAlignFourBytes) f(int32_t, kAlignTwoBytes) f(int32_t, maskOffset)      \
  f(int32_t, maskVreducev2FourBytes) f(int32_t, maskVreducev2TwoBytes) f(int32_t, mrgSortSrc1offset)           \
  f(int32_t, mrgSortSrc2offset) f(int32_t, mrgSortSrc3offset) f(int32_t, mrgSortTwoQueueSrc1Offset)            \
  f(int32_t, mrgFourQueueTailPara1) f(int32_t, mrgFourQueueTailPara2) f(int32_t, srcIndexOffset)               \
  f(uint32_t, copyUbToUbBlockCount) f(int32_t, topkMrgSrc1MaskSizeOffset) f(int32_t, topkNSmallSrcIndexOffset) \
  f(uint32_t, vreduceValMask0) f(uint32_t, vreduceValMask1) f(uint32_t, vreduceIdxMask0)                       \
  f(uint32_t, vreduceIdxMask1) f(uint16_t, vreducehalfValMask0) f(uint16_t, vreducehalfValMask1)               \
  f(uint16_t, vreducehalfValMask2) f(uint16_t, vreducehalfValMask3) f(uint16_t, vreducehalfValMask4)           \
  f(uint16_t, vreducehalfValMask5) f(uint16_t, vreducehalfValMask6) f(uint16_t, vreducehalfValMask7)

#define TILEPROOF_PAD_WIDTH_FIELDS(f)                                                         \
  f(uint32_t, tmpBuffer1BlockNum) f(uint32_t, tmpBuffer1RowNum) f(uint32_t, tmpBuffer2Offset) \
  f(uint32_t, widthTiling) f(uint32_t, widthFractal) f(uint32_t, widthFractalTail)

#define TILEPROOF_UNPAD_FIELDS(f) f(uint32_t, srcHeight) f(uint32_t, srcWidth) TILEPROOF_PAD_WIDTH_FIELDS(f)

#define TILEPROOF_PAD_FIELDS(f)                                                                                 \
  f(uint32_t, srcHeight) f(uint32_t, srcWidth) f(uint32_t, srcOriWidth) f(uint32_t, widthWithoutLastBlock)      \
  f(uint32_t, blocksPerRow) f(uint32_t, heightTiling) f(uint32_t, heightFractal) f(uint32_t, heightFractalTail) \
  f(uint32_t, mainLoopOffset) f(uint32_t, tailBlockOffset) TILEPROOF_PAD_WIDTH_FIELDS(f)                        \
  f(uint32_t, widthFractalTailAlingned) f(uint32_t, brcbTiling) f(uint32_t, brcbFractal)                        \
  f(uint32_t, brcbFractalTail) f(uint32_t, maxRepeatTimes) f(uint32_t, brcbTilingRepeatTimes)                   \
  f(uint32_t, brcbTilingRepeatTimesTail) f(uint32_t, brcbFractalTailRepeatTimes)                                \
  f(uint32_t, brcbFractalTailRepeatTimesTail) f(uint32_t, reserved)

#define TILEPROOF_TRANSPOSE_FIELDS(f)                                                                      \
  f(uint32_t, param0) f(uint32_t, param1) f(uint32_t, param2) f(uint32_t, param3) f(uint32_t, param4)      \
  f(uint32_t, param5) f(uint32_t, param6) f(uint32_t, param7) f(uint32_t, param8) f(uint32_t, param9)      \
  f(uint32_t, param10) f(uint32_t, param11) f(uint32_t, param12) f(uint32_t, param13) f(uint32_t, param14) \
  f(uint32_t, param15) f(uint32_t, param16) f(uint32_t, param17)

#define TILEPROOF_LIBRARY_TILINGS(each)                         \
  each(SoftMaxTiling, TILEPROOF_SOFTMAX_FIELDS)                 \
  each(LogSoftMaxTiling, TILEPROOF_SOFTMAX_FIELDS)              \
  each(LayerNormTiling, TILEPROOF_LAYER_NORM_FIELDS)            \
  each(LayerNormSeparateTiling, TILEPROOF_SEPARATE_NORM_FIELDS) \
  each(RmsNormTiling, TILEPROOF_RMS_NORM_FIELDS)                \
  each(TopkTiling, TILEPROOF_TOPK_FIELDS)                       \
  each(ConfusionTransposeTiling, TILEPROOF_TRANSPOSE_FIELDS)    \
  each(PadTiling, TILEPROOF_PAD_FIELDS)                         \
  each(UnPadTiling, TILEPROOF_UNPAD_FIELDS)

#define TILEPROOF_FIELD(Type, name) Type name = 0;
#define TILEPROOF_STRUCT(Tiling, fields) \
  namespace AscendC::tiling {            \
  struct Tiling {                        \
    fields(TILEPROOF_FIELD)              \
  };                                     \
  }                                      \
  namespace AscendC {                    \
  using tiling::Tiling;                  \
  }                                      \
  using AscendC::tiling::Tiling;

TILEPROOF_LIBRARY_TILINGS(TILEPROOF_STRUCT)

#undef TILEPROOF_STRUCT
#undef TILEPROOF_FIELD

namespace AscendC {

enum class ReducePattern : uint32_t { AR, RA, R, ARA };
enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };

}  // namespace AscendC
