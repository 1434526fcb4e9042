// Tiles and launches the grouped matmul. `main` tries it on ones, and tests the result as such programs do.
// No compiler of the vendor's has seen this file, and it has run only on tileproof's model.
#include <cstdio>
#include <vector>

#include "grouped_matmul.h"
#include "tiling/tiling_api.h"

// The pointers are to the device. Returns 0 for success.
extern "C" int grouped_matmul(uint8_t *x, uint8_t *weight, uint8_t *counts, uint8_t *scale, uint8_t *tokenScale,
                              uint8_t *bias, uint8_t *y, int groups, int k, int n) {
  using namespace matmul_tiling;
  MatmulApiTiling tiler(*platform_ascendc::PlatformAscendCManager::GetInstance());
  tiler.SetAType(TPosition::GM, CubeFormat::ND, DataType::DT_INT8);
  tiler.SetBType(TPosition::GM, CubeFormat::ND, DataType::DT_INT8);
  tiler.SetCType(TPosition::GM, CubeFormat::ND, DataType::DT_INT32);
  tiler.SetBiasType(TPosition::GM, CubeFormat::ND, DataType::DT_INT32);
  tiler.EnableBias(true);
  tiler.SetOrgShape(kRows, n, k);
  tiler.SetShape(kRows, kColumns, k);
  tiler.SetFixSplit(kRows, kColumns);
  TCubeTiling tiling;
  if (tiler.GetTiling(tiling) == -1) return 1;

  aclrtStream stream;
  void *slots;
  aclrtCreateStream(&stream);
  aclrtMalloc(&slots, kBlocks * kSlots * kRows * kColumns * sizeof(int32_t), ACL_MEM_MALLOC_HUGE_FIRST);
  launch(stream, {x, weight, counts, scale, tokenScale, bias, y}, static_cast<uint8_t *>(slots), groups, tiling);
  const aclError status = aclrtSynchronizeStream(stream);
  aclrtFree(slots);
  aclrtDestroyStream(stream);
  return status;
}

template <class T>
uint8_t *onDevice(const std::vector<T> &host) {
  const size_t bytes = host.size() * sizeof(T);
  void *device;
  aclrtMalloc(&device, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMemcpy(device, bytes, host.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE);
  return static_cast<uint8_t *>(device);
}

int main() {
  constexpr int groups = 3, m = 100, k = 64, n = 200;
  constexpr uint16_t sixtyFour = 0x5400;  // As a half.
  aclInit(nullptr);
  aclrtSetDevice(0);
  std::vector<uint16_t> host(m * n);
  uint8_t *y = onDevice(host);
  const int status = grouped_matmul(
      onDevice(std::vector<int8_t>(m * k, 1)), onDevice(std::vector<int8_t>(groups * k * n, 1)),
      onDevice(std::vector<int64_t>{70, 0, 30}), onDevice(std::vector<float>(groups * n, 1)),
      onDevice(std::vector<float>(m, 1)), onDevice(std::vector<int32_t>(groups * n)), y, groups, k, n);
  aclrtMemcpy(host.data(), m * n * 2, y, m * n * 2, ACL_MEMCPY_DEVICE_TO_HOST);
  aclFinalize();
  if (status != 0 || host != std::vector<uint16_t>(m * n, sixtyFour)) return puts("the results are wrong"), 1;
  puts("the results are right");
}
