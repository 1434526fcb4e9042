// Communication between cards. The model has one card, so a launch that reaches any of this is undecided.
#pragma once

#include <tileproof/core.h>

namespace AscendC {

using HcclHandle = int8_t;
constexpr HcclHandle INVALID_HANDLE_ID = -1;
constexpr uint32_t HCCL_GROUP_ID_0 = 0;
constexpr uint32_t HCCL_MAX_RANK_NUM = 32;

enum HcclServerType { HCCL_SERVER_TYPE_AICPU, HCCL_SERVER_TYPE_CCU = 5 };
enum HcclReduceOp { HCCL_REDUCE_SUM, HCCL_REDUCE_PROD, HCCL_REDUCE_MAX, HCCL_REDUCE_MIN, HCCL_REDUCE_RESERVED };
enum HcclDataType {
  HCCL_DATA_TYPE_INT8, HCCL_DATA_TYPE_INT16, HCCL_DATA_TYPE_INT32, HCCL_DATA_TYPE_FP16, HCCL_DATA_TYPE_FP32,
  HCCL_DATA_TYPE_INT64, HCCL_DATA_TYPE_UINT64, HCCL_DATA_TYPE_UINT8, HCCL_DATA_TYPE_UINT16, HCCL_DATA_TYPE_UINT32,
  HCCL_DATA_TYPE_FP64, HCCL_DATA_TYPE_BFP16, HCCL_DATA_TYPE_INT128, HCCL_DATA_TYPE_RESERVED = 255,
};
enum class ScopeType : uint8_t { ALL, QUEUE, BLOCK };
enum class CoreType : uint8_t { DEFAULT, ON_AIV, ON_AIC };

struct HcclServerConfig {
  CoreType type;
  int64_t blockId;
};

// No context is ever given, so these need only their members' names.
struct MemDetails {
  uint64_t size, addr;
  uint32_t key;
};

struct IbVerbsData {
  MemDetails remoteInput, remoteOutput, localInput, localOutput;
};

struct HcclCombineOpParam {
  uint32_t rankId, rankNum;
  uint64_t workSpace, workSpaceSize, winSize;
  uint64_t windowsIn[HCCL_MAX_RANK_NUM], windowsOut[HCCL_MAX_RANK_NUM];
  uint8_t multiFlag;
  IbVerbsData *data;
};

}  // namespace AscendC

namespace tileproof::ascend {

constexpr AscendC::HcclServerConfig default_server = {};

[[noreturn]] inline void reach_other_cards() {
  unmodelled("Communication between cards");
  __builtin_trap();
}

}  // namespace tileproof::ascend

namespace AscendC {

template <uint32_t group>
uint8_t *GetHcclContext() {
  tileproof::ascend::reach_other_cards();
}

#define TILEPROOF_COLLECTIVE(Result, name)  \
  template <auto... flags>                  \
  Result name(...) {                        \
    tileproof::ascend::reach_other_cards(); \
  }

template <HcclServerType = HCCL_SERVER_TYPE_AICPU, const auto & = tileproof::ascend::default_server>
struct Hccl {
  TILEPROOF_COLLECTIVE(void, Init)
  TILEPROOF_COLLECTIVE(void, InitV2)
  TILEPROOF_COLLECTIVE(int32_t, SetCcTiling)
  TILEPROOF_COLLECTIVE(int32_t, SetCcTilingV2)
  TILEPROOF_COLLECTIVE(HcclHandle, AllGather)
  TILEPROOF_COLLECTIVE(HcclHandle, AllReduce)
  TILEPROOF_COLLECTIVE(HcclHandle, AlltoAll)
  TILEPROOF_COLLECTIVE(HcclHandle, AlltoAllV)
  TILEPROOF_COLLECTIVE(HcclHandle, AlltoAllvWrite)
  TILEPROOF_COLLECTIVE(HcclHandle, BatchWrite)
  TILEPROOF_COLLECTIVE(HcclHandle, ReduceScatter)
  TILEPROOF_COLLECTIVE(void, Commit)
  TILEPROOF_COLLECTIVE(int32_t, Iterate)
  TILEPROOF_COLLECTIVE(int32_t, Query)
  TILEPROOF_COLLECTIVE(int32_t, Wait)
  TILEPROOF_COLLECTIVE(void, InterHcclGroupSync)
  TILEPROOF_COLLECTIVE(void, QueueBarrier)
  TILEPROOF_COLLECTIVE(void, Finalize)
  TILEPROOF_COLLECTIVE(uint8_t *, GetWindowsInAddr)
  TILEPROOF_COLLECTIVE(uint8_t *, GetWindowsOutAddr)
  TILEPROOF_COLLECTIVE(uint32_t, GetRankId)
  TILEPROOF_COLLECTIVE(uint32_t, GetRankDim)
  TILEPROOF_COLLECTIVE(uint16_t, GetQueueNum)
};

#undef TILEPROOF_COLLECTIVE

}  // namespace AscendC
