"""Holds a library's function on the device against torch's on the host."""

import torch


def assert_agrees(ours, theirs, *inputs, tolerance=1e-4):
    """Forward, and backward through every input that is a float."""

    def results(function, device):
        leaves = [it.to(device).clone().requires_grad_(it.is_floating_point()) for it in inputs]
        # A kernel may work in place on its operands, and on their gradients.
        outputs = function(*(leaf.clone() for leaf in leaves))
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        values = [output.detach().cpu().clone() for output in outputs]
        weights = [torch.arange(it.numel()).cos().view(it.shape).to(it) for it in outputs]
        torch.autograd.backward(outputs, weights)
        return values, [leaf.grad.cpu() for leaf in leaves if leaf.requires_grad]

    actual, expected = results(ours, "npu"), results(theirs, "cpu")
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance)


def normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))
