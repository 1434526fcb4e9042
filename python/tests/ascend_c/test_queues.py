"""How many buffers the queues at one position may have."""

import pytest

import tileproof

KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
__global__ __vector__ void run(int buffers) {
  TPipe pipe;
  TQue<TPosition::VECIN, 1> queue;
  pipe.InitBuffer(queue, buffers, 32);
  for (int turn = 0; turn < 2 * buffers; ++turn) queue.FreeTensor(queue.AllocTensor<float>());
}"""


def test_a_ninth_buffer_finds_no_id_and_the_message_names_the_event(tmp_path):
    (tmp_path / "run.cpp").write_text(KERNEL)
    library = tileproof.build(tmp_path / "run.cpp")
    library.launch("run", 1, 8)
    with pytest.raises(tileproof.KernelError, match="all 8 ids of the event V_MTE2 are taken"):
        library.launch("run", 1, 9)
