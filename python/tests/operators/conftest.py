import numpy as np
import pytest
import torch


@pytest.fixture(autouse=True)
def one_thread_and_no_float_warnings():
    """The cases are small, so threads only cost time. They overflow on purpose."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with np.errstate(all="ignore"):
        yield
    torch.set_num_threads(threads)
