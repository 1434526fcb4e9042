"""The softmax family, the scan's gradient and `tileproof.npu`, against kernels from outside."""
