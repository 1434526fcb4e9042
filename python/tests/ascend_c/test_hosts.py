"""The ways in which host code launches a kernel."""

import numpy as np
import pytest

import tileproof
from tileproof import uninitialised

SHIFT = "struct Shift { int32_t by; uint32_t count; };"
KERNEL = f"""#include "kernel_operator.h"
using namespace AscendC;
{SHIFT}
extern "C" __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR y, Shift given) {{
  TPipe pipe;
  TBuf<> buffer;
  pipe.InitBuffer(buffer, 256);
  auto own = buffer.Get<int32_t>();
  GlobalTensor<int32_t> from, to;
  from.SetGlobalBuffer((__gm__ int32_t *)x + GetBlockIdx() * given.count);
  to.SetGlobalBuffer((__gm__ int32_t *)y + GetBlockIdx() * given.count);
  DataCopy(own, from, given.count);
  PipeBarrier<PIPE_ALL>();
  Adds(own, own, TILING_KEY_IS(7) ? -given.by : given.by, given.count);
  PipeBarrier<PIPE_ALL>();
  DataCopy(to, own, given.count);
}}
"""
HOST = f"""#include "acl/acl.h"
#include "aclrtlaunch_shift.h"
#include "register/tilingdata_base.h"
#include "tikicpulib.h"
#include "tiling/platform/platform_ascendc.h"
{SHIFT}
extern "C" __global__ __aicore__ void shift(GM_ADDR x, GM_ADDR y, Shift given);

extern "C" int through_acl(size_t room, bool waits) {{
  int32_t values[16];
  for (int at = 0; at < 16; ++at) values[at] = at;
  aclrtStream stream;
  void *x, *y;
  aclrtCreateStream(&stream);
  aclrtMalloc(&x, sizeof values, ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMalloc(&y, sizeof values, ACL_MEM_MALLOC_HUGE_FIRST);
  if (aclrtMemcpy(x, room, values, sizeof values, ACL_MEMCPY_HOST_TO_DEVICE)) return -1;
  Shift given = {{100, 8}};
  ACLRT_LAUNCH_KERNEL(shift)(2, stream, x, y, &given);
  if (waits) aclrtSynchronizeStream(stream);
  aclrtMemcpy(values, sizeof values, y, sizeof values, ACL_MEMCPY_DEVICE_TO_HOST);
  return values[15];
}}

extern "C" int on_cpu(int written) {{
  auto *x = (int32_t *)AscendC::GmAlloc(64), *y = (int32_t *)AscendC::GmAlloc(96);
  for (int at = 0; at < written; ++at) x[at] = at;
  AscendC::SetKernelMode(KernelMode::AIV_MODE);
  ICPU_SET_TILING_KEY(7);
  ICPU_RUN_KF(shift, 2, (uint8_t *)x, (uint8_t *)y, Shift{{100, 8}});
  y[15] *= 2;
  ICPU_SET_TILING_KEY(0);
  ICPU_RUN_KF(shift, 2, (uint8_t *)y, (uint8_t *)x, Shift{{1000, 8}});
  const int result = x[14] + x[15];
  AscendC::GmFree(x);
  AscendC::GmFree(y);
  return result;
}}

extern "C" uint64_t bytes_of_ub() {{
  uint64_t bytes;
  auto *platform = platform_ascendc::PlatformAscendCManager::GetInstance(aclrtGetSocName());
  platform->GetCoreMemSize(platform_ascendc::CoreMemType::UB, bytes);
  return bytes * platform->GetCoreNumAiv();
}}

BEGIN_TILING_DATA_DEF(Pair)
  TILING_DATA_FIELD_DEF(uint8_t, low);
  TILING_DATA_FIELD_DEF(uint32_t, high);
END_TILING_DATA_DEF;

extern "C" uint64_t set_in_place() {{
  uint64_t word = 0;
  Pair pair(&word);
  pair.set_low(1);
  pair.set_high(2);
  return word;
}}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    (folder / "kernel.cpp").write_text(KERNEL)
    (folder / "host.cpp").write_text(HOST)
    return tileproof.build([folder / "kernel.cpp", folder / "host.cpp"], clusters=3)


def test_a_launcher_passes_a_struct_by_its_address(library):
    assert library.call("through_acl", 64, True) == 115


def test_a_copy_into_too_little_room_fails(library):
    assert library.call("through_acl", 63, True) == -1


def test_a_copy_that_does_not_wait_for_the_stream_is_not_safe(library):
    with pytest.raises(tileproof.KernelError):
        library.call("through_acl", 64, False)


def test_the_host_shares_gm_in_the_cpu_mode(library):
    assert library.call("on_cpu", 16) == (14 - 100 + 1000) + (2 * (15 - 100) + 1000)


def test_gm_that_the_host_never_wrote_is_uninitialised(library):
    with pytest.raises(tileproof.KernelError, match=r"error\[uninitialised\]"):
        library.call("on_cpu", 14)


def test_the_platform_has_the_figures_of_the_build(library):
    assert library.call("bytes_of_ub") == 6 * (192 * 1024 - 256)


def test_a_tiling_that_is_bound_to_a_buffer_writes_there(library):
    assert library.call("set_in_place") == 2 << 32 | 1


def test_a_dict_is_a_struct_parameter(library):
    x = np.arange(16, dtype=np.int32)
    y = np.empty_like(x)
    library.launch("shift", 2, x, uninitialised(y), {"count": 8, "by": -3})
    assert (y == x - 3).all()


def test_a_launch_takes_any_pointer_for_an_address_in_gm(tmp_path):
    host = 'extern "C" void run(void *x, void *y) { shift<<<2, nullptr, nullptr>>>(x, y, {5, 8}); }'
    (tmp_path / "loose.cpp").write_text(KERNEL + host)
    x = np.arange(16, dtype=np.int32)
    y = np.empty_like(x)
    tileproof.build(tmp_path / "loose.cpp").call("run", x, uninitialised(y))
    assert (y == x + 5).all()
