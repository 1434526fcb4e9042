"""The device that torch and Triton are told they have."""

NAME = "Ascend910B1"
CUBE_CORES = 24
VECTOR_CORES = 48
GM_BYTES = 64 << 30
L2_BYTES = 192 << 20
UB_BYTES = 192 << 10
