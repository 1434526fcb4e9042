// The card, as an operator's context gives it.
#pragma once

#include <tiling/platform/platform_ascendc.h>

#include <map>
#include <string>

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };

class PlatFormInfos {
 public:
  uint32_t GetCoreNum() const { return card.GetCoreNum(); }
  uint32_t GetCoreNumByType(const std::string &type) const {
    return type == "VectorCore" ? card.GetCoreNumAiv() : card.GetCoreNumAic();
  }

  // It includes the bytes that the library keeps.
  void GetLocalMemSize(LocalMemType memory, uint64_t &bytes) const {
    static const char *const names[] = {"L0A", "L0B", "L0C", "L1", "L2", "UB", "GM", "An unknown memory"};
    bytes = tileproof::call<uint64_t>(names[static_cast<int>(memory)]);
  }

  bool GetPlatformRes(const std::string &, const std::string &key, std::string &value) const {
    const std::map<std::string, std::string> known = {
        {"SoC_version", "Ascend910B" + std::to_string(tileproof::fact("part"))},
        {"Short_SoC_version", "Ascend910B"},
        {"NpuArch", "2201"},
        {"ai_core_cnt", std::to_string(card.GetCoreNumAic())},
        {"cube_core_cnt", std::to_string(card.GetCoreNumAic())},
        {"vector_core_cnt", std::to_string(card.GetCoreNumAiv())},
        {"core_type_list", "CubeCore,VectorCore"},
        {"cube_vector_combine", "split"},
    };
    if (!known.count(key)) tileproof::call<bool>("GetPlatformRes for this key");
    value = known.at(key);
    return true;
  }
  bool GetPlatformResWithLock(const std::string &label, const std::string &key, std::string &value) const {
    return GetPlatformRes(label, key, value);
  }

 private:
  platform_ascendc::PlatformAscendC card{nullptr};
};

}  // namespace fe
