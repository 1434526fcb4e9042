// tileproof's own header for what host code may ask about the card.
#pragma once

#include <platform/soc_spec.h>
#include <tileproof/runtime.h>

namespace fe {
class PlatFormInfos;
}

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };

enum class SocVersion {
  ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950, ASCEND910_55, ASCEND910_95 = ASCEND950, AS31XM1, ASCEND031,
  ASCEND035, ASCEND310, ASCEND610, ASCEND610Lite, ASCEND910_93, BS9SX1A, BS9SX2A, HI3796CV300CS, HI3796CV300ES,
  MC61AM21A, MC62, SD3403, KIRINX90, KIRIN9030, MC32DM11A, ASCEND350, MC62CM12A, RESERVED_VERSION = 99999,
};

enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };

class PlatformAscendC {
 public:
  explicit PlatformAscendC(const fe::PlatFormInfos *) {}

  SocVersion GetSocVersion() const { return SocVersion::ASCEND910B; }
  NpuArch GetCurNpuArch() const { return NpuArch::DAV_2201; }
  uint32_t GetVecRegLen() const { return 256; }

  uint32_t GetCoreNumAic() const { return tileproof::fact("clusters"); }
  uint32_t GetCoreNumAiv() const { return 2 * GetCoreNumAic(); }
  uint32_t GetCoreNum() const { return GetCoreNumAiv(); }
  // Only the 310P has cores of that kind.
  uint32_t GetCoreNumVector() const { return 0; }

  // The blocks that give each slice a vector core. It is 0 if the card has too few.
  uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cubes, uint32_t vectors) const {
    if (cubes == 0 || cubes > vectors) return slices;
    const uint32_t each = vectors / cubes;
    const uint32_t blocks = (slices + each - 1) / each;
    return each == 2 && blocks > cubes ? 0 : blocks;
  }
  uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cubes, uint32_t vectors) const {
    return CalcTschNumBlocks(slices, cubes, vectors);
  }

  uint32_t GetLibApiWorkSpaceSize() const { return 16 << 20; }
  uint32_t GetResCubeGroupWorkSpaceSize() const { return 1 << 20; }
  uint32_t GetResGroupBarrierWorkSpaceSize() const { return 1 << 20; }

  void GetCoreMemSize(const CoreMemType &memory, uint64_t &bytes) const {
    static const char *const names[] = {"L0A", "L0B", "L0C", "L1", "L2", "UB", "GM", "FP", "BT", "An unknown memory"};
    bytes = tileproof::call<uint64_t>(names[static_cast<int>(memory)]);
    if (memory == CoreMemType::UB || memory == CoreMemType::L1) bytes -= kept_by_library;
    if (memory == CoreMemType::UB) bytes -= reserved_in_ub;
  }
  void GetCoreMemBw(const CoreMemType &, uint64_t &rate) const { rate = tileproof::call<uint64_t>("GetCoreMemBw"); }
  void ReserveLocalMemory(ReservedSize size) { reserved_in_ub = 8192 << static_cast<int>(size); }

 private:
  static constexpr uint32_t kept_by_library = 256;

  uint32_t reserved_in_ub = 0;
};

// The build's device is the card, whichever is named here.
struct PlatformAscendCManager {
  static PlatformAscendC *GetInstance(const char * = nullptr) {
    static PlatformAscendC platform(nullptr);
    return &platform;
  }
};

}  // namespace platform_ascendc
