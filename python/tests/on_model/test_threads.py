"""Sound launches from several threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import torch
import triton
import triton.language as tl


@triton.jit
def increment(x, W: tl.constexpr):
    at = tl.arange(0, W)
    tl.store(x + at, tl.load(x + at) + 1)


def test_a_thread_has_the_device():
    def work():
        x = torch.zeros(8, device="npu")
        increment[(1,)](x, 8)
        return x.device.type, x.tolist()

    with ThreadPoolExecutor() as pool:
        assert pool.submit(work).result() == ("npu", [1.0] * 8)


def test_threads_that_share_a_storage_lose_no_write():
    rows = torch.zeros(4, 4096, device="npu")

    def work(row):
        for _ in range(20):
            increment[(1,)](row, 4096)
            row += 1

    with ThreadPoolExecutor(len(rows)) as pool:
        list(pool.map(work, rows))
    assert rows.unique().tolist() == [40.0]


def test_a_launch_is_not_taken_for_another_threads_tuning():
    x, y = torch.zeros(8, device="npu"), torch.zeros(8, device="npu")
    other = threading.Thread(target=lambda: increment[(1,)](y, 8))

    def launch_meanwhile(_arguments):
        if other.ident is None:
            other.start()
            other.join(timeout=0.5)

    increment[(1,)](y, 8)
    configs = [triton.Config({"W": width}, pre_hook=launch_meanwhile) for width in (8, 4)]
    triton.autotune(configs, key=[])(increment)[(1,)](x)
    other.join()
    assert (x.tolist(), y.tolist()) == ([1.0] * 8, [2.0] * 8)
