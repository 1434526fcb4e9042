"""The device "npu", as torch shows it."""

import pytest
import torch
import torch_npu
from torch.utils.checkpoint import checkpoint

import tileproof


def test_the_device_is_one_ascend_910b():
    assert torch.npu.is_available() and torch.npu.device_count() == 1
    assert torch_npu.npu.get_device_name(0) == "Ascend910B1"


@pytest.mark.parametrize("device", ["npu", "npu:0", torch.device("npu"), 0])
def test_a_tensor_and_what_is_made_of_it_are_on_the_device(device):
    x = torch.ones(3, device=device)
    for made in (x, x + 1, x[1:], torch.cat([x, x]), x.max(0).values, torch.zeros_like(x)):
        assert made.device == torch.device("npu:0") and made.is_npu and not made.is_cpu
    for made in (x.cpu(), x.to("cpu"), torch.zeros_like(x, device="cpu"), x.to(torch.ones(1))):
        assert made.is_cpu and not made.is_npu
    assert torch.zeros(3).copy_(x).is_cpu


def test_a_move_is_a_copy_and_staying_is_not():
    host = torch.zeros(3)
    for moved in (host.npu(), host.to("npu"), host.to(device="npu", dtype=torch.float32)):
        back = moved.cpu()
        moved += 1
        assert host.sum() == 0 and back.sum() == 0 and moved.npu() is moved


def test_modules_default_devices_and_generators():
    layer = torch.nn.Linear(2, 2).to("npu")
    layer(torch.ones(2).npu()).sum().backward()
    assert layer.weight.is_npu and layer.weight.grad.is_npu
    with torch.device("npu"):
        assert torch.arange(3).is_npu
    generators = [torch.Generator(device="npu").manual_seed(3) for _ in range(2)]
    assert torch.equal(*(torch.rand(4, device="npu", generator=it) for it in generators))


def test_what_was_never_written_does_not_look_right():
    assert torch.empty(5, device="npu").isnan().all()
    assert torch.ones(5, device="npu").bfloat16().new_empty(7).isnan().all()
    assert (torch.empty_like(torch.arange(5).npu()) < -(1 << 60)).all()


def test_a_missing_operator_names_itself():
    with pytest.raises(tileproof.triton.MissingOperator, match="torch_npu.npu_rms_norm"):
        torch_npu.npu_rms_norm(torch.ones(2).npu())
    assert not hasattr(torch_npu, "no_such_thing")


def test_autocast_and_checkpoints():
    layer = torch.nn.Linear(2, 2).npu()
    x = torch.ones(3, 2, device="npu", requires_grad=True)
    with torch.autocast("npu", torch.bfloat16):
        assert layer(x).dtype == torch.bfloat16
    checkpoint(lambda x: layer(x).sin(), x, use_reentrant=False).sum().backward()
    assert x.grad.is_npu and layer(x).dtype == torch.float32


def test_an_operator_of_the_device_leaves_the_hosts_alone():
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("mul.Tensor", lambda x, _: x.new_full(x.shape, 7), "PrivateUse1")
        assert (torch.ones(2).npu() * 3).tolist() == [7, 7]
        for host in (torch.ones(2).half() * 3, torch.tensor(1.0).half() * 3):
            assert host.dtype == torch.half and host.max() == 3
        assert (torch.arange(2) * 0.5).dtype == torch.float32
