"""Runs kernels of the vllm-ascend wheel, unedited, and holds their results against NumPy's.

The wheel has no host source, so each test makes a tiling, and declares its struct where the kernel
does not.
"""

import importlib.util
import warnings
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import tileproof
from tileproof import uninitialised

KERNELS = "_cann_ops_custom/vendors/*/op_impl/ai_core/tbe/*/ascendc"
RANDOM = np.random.default_rng(0)


@pytest.fixture
def build(tmp_path):
    spec = importlib.util.find_spec("vllm_ascend")
    if spec is None:
        reason = "vllm-ascend is not installed; see scripts/requirements-kernels.txt"
        warnings.warn(reason, stacklevel=1)
        pytest.skip(reason)
    (folder,) = Path(spec.origin).parent.glob(KERNELS)

    def build(name, *structs, **define):
        """The last struct is the operator's."""
        files = [folder / name / f"{name}.cpp"]
        if structs:
            last = structs[-1].partition("(")[2].partition(")")[0]
            files.append(tmp_path / "tiling.h")
            files[1].write_text("".join(structs) + f"REGISTER_TILING_DATA_CLASS(Own, {last})")
        return tileproof.build(files, define=define)

    return build


def struct(name, *more, **names_by_type):
    fields = [
        f"TILING_DATA_FIELD_DEF({kind}, {field});"
        for kind, names in names_by_type.items()
        for field in names.split()
    ]
    return "\n".join([f"BEGIN_TILING_DATA_DEF({name})", *fields, *more, "END_TILING_DATA_DEF;\n"])


def normal(dtype, *shape):
    return RANDOM.standard_normal(shape).astype(dtype)


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(actual.astype(float), expected, rtol=tolerance, atol=tolerance)


def test_store_kv_block(build):
    keys = normal(np.float16, 20, 48)
    cache = normal(np.float16, 64, 48)
    groups = np.array([[8, 5, 7], [0, 8, 13], [16, 3, 40]], np.int32)
    expected = cache.copy()
    for length, source, target in groups.T:
        expected[target:][:length] = keys[source:][:length]
    tiling = {"blockTableSize": 8, "typeByte": 2, "tokenSize": 48, "corePerNum": 1, "coreTail": 1}
    library = build("store_kv_block")
    library.launch("store_kv_block", 2, keys, cache, *groups, None, tiling, tiling_key=2)
    assert (cache == expected).all()


def test_transpose_kv_cache_by_block(build):
    name = "transpose_kv_cache_by_block"
    tiling = {"blockSize": 8, "headNum": 4, "headDim": 16, "splitNum": 2, "layerNum": 3}
    tiling |= {"useCoreNum": 4, "blockPerCore": 1, "tailCoreNum": 2, "calBlockNum": 2}
    fields = " ".join(tiling) + " blockSizePerTime blockSizePerTimeTail blockSizeSplitNum"
    declared = struct("TransposeKvCacheByBlockTilingData", uint32_t=fields)
    layers = [normal(np.float16, 5, 8, 4, 16) for _ in range(6)]
    blocks = np.array([3, 1], np.int64)
    expected = np.array(layers)
    parts = expected[:, blocks].reshape(6, 2, 2, 8, 32)
    expected[:, blocks] = parts.swapaxes(2, 3).reshape(6, 2, 8, 4, 16)
    library = build(name, declared, DTYPE_KCACHE="half")
    library.launch(name, 4, layers[:3], layers[3:], blocks, None, tiling)
    assert (np.array(layers) == expected).all()


def test_reshape_and_cache_bnsd(build):
    name = "reshape_and_cache_bnsd"
    tiling = {"headDim": 32, "numHeads": 2, "blockSize": 8, "batch": 1, "numCore": 2}
    fields = " ".join(tiling) + " numTokens numBlocks batchSeqLen"
    keys = RANDOM.integers(1, 256, (2, 20, 32), np.uint8)
    slots = np.r_[24:32, 0:8, 16:20].astype(np.int32)
    cache = np.zeros((4, 2, 8, 32), np.uint8)
    expected = cache.copy()
    expected[slots // 8, :, slots % 8] = keys.swapaxes(0, 1)
    library = build(name, struct("ReshapeAndCacheBNSDTilingData", uint32_t=fields))
    library.launch(name, 2, keys, cache, slots, np.int32([20]), cache, None, tiling)
    assert (cache == expected).all()


def test_scatter_nd_update_v2(build):
    name = "scatter_nd_update_v2"
    scatter = """scatterLength tailRow frontRow frontNum tailNum ubLengthForUpdates formDim copyRow
        scatterAlignLength scatterTileNum scatterTileLength scatterTileTail
        scatterTileAlignLength"""
    index = """coreNum ubSize indexDim blockLength blockNum blockRemainLength tailBlockNum
        frontBlockNum frontCoreNum tailCoreNum sortWorkspace isInt64Indices needLargeIndexKernel"""
    structs = [
        struct("Scatter", uint64_t=scatter),
        struct("Index", "TILING_DATA_FIELD_DEF_ARR(uint64_t, 8, indicesMask);", uint64_t=index),
        struct(
            "ScatterNdUpdateV2TilingData",
            "TILING_DATA_FIELD_DEF_STRUCT(Scatter, scatterTiling);",
            "TILING_DATA_FIELD_DEF_STRUCT(Index, linearIndexTiling);",
        ),
    ]
    table = normal(np.float32, 4, 6, 24)
    places = np.array([[3, 5], [0, 1], [2, 0], [1, 4], [0, 0]], np.int64)
    updates = normal(np.float32, 5, 24)
    expected = table.copy()
    expected[tuple(places.T)] = updates
    rows = {"scatterLength": 24, "frontNum": 2, "frontRow": 288, "ubLengthForUpdates": 1024}
    rows |= {"scatterTileNum": 2, "scatterTileLength": 16, "scatterTileTail": 8}
    indices = {"indexDim": 2, "blockRemainLength": 5, "blockLength": 8, "indicesMask": [144, 24]}
    tiling = {"scatterTiling": rows, "linearIndexTiling": indices}
    operands = (table, places, updates, table, tileproof.workspace(32), tiling)
    build(name, *structs, DTYPE_VAR="float").launch(name, 2, *operands, tiling_key=30)
    assert (table == expected).all()


def test_copy_and_expand_eagle_inputs(build):
    name = "copy_and_expand_eagle_inputs"
    tiling = {"usedCoreNum": 2, "numReqs": 2, "reqsPerCore": 1, "numPaddingSlotsPerReq": 2}
    tiling |= {"paddingTokenId": -1, "parallelDraftingTokenId": -2, "totalInputTokens": 7}
    fields = " ".join(tiling) + " remainderReqs shiftInputIds totalDraftTokens"
    # It reads each input in whole blocks.
    given = [range(10, 17), [0, 1, 2, 5, 6, 7, 8], [98, 99], [0, 3, 7], [2, 5]]
    inputs = [np.pad(np.int32(values), (0, 8)) for values in given]
    outputs = [np.empty(11, dtype) for dtype in (np.int32, np.int32, np.int8, np.int8)]
    outputs.append(np.empty(4, np.int32))
    library = build(name, struct("CopyAndExpandEagleInputsTilingData", int32_t=fields))
    library.launch(name, 2, *inputs, *map(uninitialised, outputs), None, None, tiling, tiling_key=1)
    tokens, positions, is_rejected, is_masked, new = (output.tolist() for output in outputs)
    assert tokens == [10, 11, 12, 98, -2, 13, 14, 15, 99, -2, -1]
    assert positions == [*range(10), 0]
    assert is_rejected == [token == -1 for token in tokens]
    assert is_masked == [token == -2 for token in tokens]
    assert new == [3, 4, 8, 9]


def test_hc_pre_inv_rms(build):
    name = "hc_pre_inv_rms"
    sizes = {"A": 5, "R": 16384, "blockNumA": 2, "blockFactorA": 3, "blockTailFactorA": 2}
    sizes["ubFactorA"] = 1
    declared = struct("HcPreInvRmsFullLoadTilingData", int64_t=" ".join(sizes), float="epsilon")
    x = normal(ml_dtypes.bfloat16, 5, 16384)
    y = np.empty(5, np.float32)
    library = build(name, declared, DTYPE_X="bfloat16_t")
    library.launch(name, 2, x, uninitialised(y), None, sizes | {"epsilon": 0.25}, tiling_key=1000)
    assert_close(y, (np.mean(x.astype(float) ** 2, axis=1) + 0.25) ** -0.5, 1e-5)


def test_hc_post(build):
    tiling = {"usedCoreNum": 2, "hcParam": 4, "dParam": 320, "frontCore": 1, "batchOneCore": 2}
    tiling |= {"batchOneCoreTail": 1, "dSplitTime": 2, "dOnceDealing": 128, "dLastDealing": 64}
    declared = struct("HcPostTilingData", int64_t=" ".join(tiling))
    shapes = [(3, 320), (3, 4, 320), (3, 4), (3, 4, 4)]
    x, residual, post, comb = (normal(np.float32, *shape) for shape in shapes)
    y = np.empty_like(residual)
    library = build("hc_post", declared, DTYPE_X="float", DTYPE_POST="float")
    library.launch("hc_post", 2, x, residual, post, comb, uninitialised(y), None, tiling)
    assert_close(y, post[..., None] * x[:, None] + comb.swapaxes(1, 2) @ residual, 1e-5)


def test_fused_gdn_gating(build):
    a_log, bias = normal(np.float32, 2, 24)
    a, b = normal(np.float16, 2, 7, 24)
    gate = np.empty(a.shape, np.float32)
    beta = np.empty_like(b)
    tiling = {"numHeads": 24, "numBatches": 7, "rowsPerIter": 2, "beta": 1.0, "threshold": 20.0}
    operands = (a_log, a, b, bias, uninitialised(gate), uninitialised(beta), None, tiling)
    build("fused_gdn_gating").launch("fused_gdn_gating", 3, *operands, tiling_key=2)
    assert_close(gate, -np.exp(a_log) * np.logaddexp(0, a + bias), 1e-5)
    assert_close(beta, 1 / (1 + np.exp(-b.astype(float))), 1e-3)


def test_add_rms_norm_bias(build):
    name = "add_rms_norm_bias"
    tiling = {"num_row": 5, "num_col": 200, "block_factor": 3, "row_factor": 64, "ub_factor": 256}
    others = """nullptr_beta num_col_align last_block_factor row_loop last_block_row_loop row_tail
        last_block_row_tail mul_loop_fp32 mul_tail_fp32 dst_rep_stride_fp32 mul_loop_fp16
        mul_tail_fp16 dst_rep_stride_fp16 is_performance """
    integers = others + " ".join(tiling)
    declared = struct("AddRMSNormBiasTilingData", uint32_t=integers, float="epsilon avg_factor")
    x1, x2 = normal(np.float32, 2, 5, 200)
    gamma, beta = normal(np.float32, 2, 200)
    y, total = np.empty_like(x1), np.empty_like(x1)
    scale = np.empty((5, 1), np.float32)
    operands = (x1, x2, gamma, beta, *map(uninitialised, (y, scale, total)), None)
    build(name, declared).launch(name, 2, *operands, tiling | {"epsilon": 0.25}, tiling_key=20)
    assert (total == x1 + x2).all()
    assert_close(scale, (np.mean(total**2, axis=1, keepdims=True) + 0.25) ** -0.5, 1e-5)
    assert_close(y, total * scale * gamma + beta, 1e-5)
