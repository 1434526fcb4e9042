"""Operators of our own: with their tiling functions, and with tilings that are given by name."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import tileproof
from tileproof import uninitialised

SCALE = Path(__file__).parent / "operators/scale"
TOTAL = Path(__file__).parent / "operators/total"


@pytest.fixture(scope="module")
def scale():
    return tileproof.operator(SCALE)


@pytest.fixture(scope="module")
def total():
    return tileproof.operator(TOTAL)


@pytest.fixture(scope="module")
def scale_kernel():
    return tileproof.build(SCALE / "op_kernel/scale.cpp", define={"DTYPE_X": "half"})


def test_the_arrays_choose_the_types_and_the_tiling_chooses_the_key(scale):
    x = np.arange(256, dtype=np.float16)
    y = np.empty_like(x)
    scale(x, None, uninitialised(y))
    assert (y == 2 * x).all()
    assert (scale.tiling.blocks, scale.tiling.key, len(scale.tiling.data)) == (4, 1, 28)
    x, y = x.astype(np.float32), y.astype(np.float32)
    scale(x, x[::-1], uninitialised(y), factor=3)
    assert (y == 3 * x + x[::-1]).all()
    assert scale.tiling.key == 2
    assert scale.report


def test_an_output_that_is_left_partly_unwritten_is_not_passed_in_silence(scale):
    operands = (np.zeros(256, np.float16), None, uninitialised(np.zeros(272, np.float16)))
    with pytest.warns(RuntimeWarning, match="32 bytes of `y` are read back"):
        scale(*operands)
    with pytest.raises(tileproof.KernelError, match="unwritten"):
        scale(*operands, options={"strict": True})


def test_an_output_that_is_too_short_is_a_finding(scale):
    x = np.zeros(256, np.float16)
    with pytest.raises(tileproof.KernelError, match="bounds"):
        scale(x, None, uninitialised(x[:128].copy()))


@pytest.mark.parametrize(
    ("operands", "attributes", "words"),
    [
        ([np.zeros(96, "f2"), None, np.zeros(96, "f2")], {}, "96 is no multiple of 64"),
        ([np.zeros(64, "f2"), None, np.zeros(64, "f4")], {}, "not defined for x: float16, y: f"),
        ([np.zeros(64, "f2"), None], {}, "takes the operands x, bias, y, not 2"),
        ([None, None, np.zeros(64, "f2")], {}, "`x` takes an array"),
        ([np.zeros(64, "f2")] * 3, {"alpha": 1}, "no attribute `alpha`, only factor"),
        ([np.zeros(64, "f2")] * 3, {"factor": "two"}, "`factor` takes one float"),
    ],
)
def test_a_call_that_the_operator_refuses_says_why(scale, operands, attributes, words):
    with pytest.raises((TypeError, ValueError), match=words):
        scale(*operands, **attributes)


def test_a_tiling_key_chooses_an_instance_of_a_template(total):
    parts = list(np.arange(48, dtype=np.int32).reshape(3, 16))
    y = np.empty(8, np.int32)
    operands = (parts, np.int32([5]), uninitialised(y))
    total(*operands, weights=[1, 10, 100], sign="minus")
    assert (y == -np.dot([1, 10, 100], parts)[8:]).all()
    with pytest.raises(tileproof.KernelError, match="bounds"):
        total(*operands, weights=[1, 10, 100], sign="minus", workspace_bytes=16)
    with pytest.raises(ValueError, match="selects no instance"):
        total(parts + parts[:1], *operands[1:], weights=[1])
    with pytest.raises(TypeError, match="`weights` is required"):
        total(*operands)


def test_a_host_may_use_what_the_vendors_repositories_do(tmp_path):
    (host,) = shutil.copytree(SCALE, tmp_path / "scale").glob("op_host/*.cpp")
    check = """ge::Shape shape({1}); shape.SetDim(0, count + AscendC::ONE_BLK_SIZE);
        if (!AlogCheckDebugLevel(OP, DLOG_DEBUG)) {
          OpLogSub(OP, DLOG_ERROR, context, "it has %ld", shape.GetDim(0));
        }
        OP_CHECK_IF"""
    text = host.read_text().replace("OP_CHECK_IF", check)
    host.write_text(f'#include "tiling/tiling_api.h"\n{text}')
    host.with_name("fallback_scale.cpp").write_text("#error A launch does not need this.")
    x = np.zeros(96, np.float16)
    with pytest.raises(ValueError, match="it has 128"):
        tileproof.operator(tmp_path / "scale")(x, None, x.copy())


def test_a_type_that_no_operand_gives_is_the_kernels_fault(tmp_path):
    kernel = shutil.copytree(SCALE, tmp_path / "scale") / "op_kernel/scale.cpp"
    kernel.write_text(kernel.read_text().replace("DTYPE_X", "DTYPE_Z"))
    x = np.zeros(64, np.float16)
    with pytest.raises(ValueError, match=r"gives DTYPE_Z\. .* only DTYPE_X, DTYPE_BIAS, DTYPE_Y"):
        tileproof.operator(tmp_path / "scale")(x, None, x.copy())


def test_a_folder_with_no_operator_is_refused(tmp_path):
    with pytest.raises(ValueError, match="op_host and op_kernel"):
        tileproof.operator(tmp_path)


def test_a_tiling_is_given_by_the_names_of_the_hosts_fields(scale_kernel):
    x = np.arange(48, dtype=np.float16)
    y = np.empty_like(x)
    tiling = {"factor": 0.5, "split": {"bounds": [0, 16, 48]}}
    for given in (tiling, tileproof.fields_of("ScaleTiling", tiling)):
        scale_kernel.launch("scale", 2, x, x, uninitialised(y), None, given, tiling_key=2)
        assert (y == 1.5 * x).all()


@pytest.mark.parametrize(
    ("tiling", "words"),
    [
        ({"factr": 1}, "`tiling` of `scale` has no field `factr`, only split, factor"),
        ({"split": {"unused": 1}}, "a field `split` that has no field `unused`"),
        ({"split": {"blocks": 256}}, "cannot hold 256"),
        ({"split": {"bounds": [0] * 6}}, "has 5 elements, not 6"),
        (tileproof.fields_of("Other", {}), "the files use none"),
    ],
)
def test_a_tiling_that_does_not_suit_its_struct_is_refused(scale_kernel, tiling, words):
    with pytest.raises(ValueError, match=words):
        scale_kernel.launch("scale", 1, None, None, None, None, tiling)


def test_a_template_is_instantiated_on_demand():
    parts = list(np.arange(16, dtype=np.float32).reshape(2, 8))
    y = np.empty(8, np.float32)
    library = tileproof.build(TOTAL / "op_kernel/total.cpp")
    operands = (parts, None, uninitialised(y), tileproof.workspace((16 << 20) + 32))
    library.launch("total<float, 2, false>", 1, *operands, {"weights": [3, 5]})
    assert (y == np.dot([3, 5], parts)).all()
    with pytest.raises(ValueError, match="define no function `other<1>`"):
        library.launch("other<1>", 1)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("DTYPE_X element;", "-DDTYPE_X=half"),
        ("GET_TILING_DATA(given, tiling);", "BEGIN_TILING_DATA_DEF"),
        ("\n#if TILING_KEY_VAR == 1\n#endif\n", "-DTILING_KEY_VAR=1"),
        ("\n#if ORIG_DTYPE_X == DT_FLOAT\n#endif\n", "-DDTYPE_X=half"),
    ],
)
def test_a_compile_error_says_what_the_operators_build_would_give(tmp_path, code, words):
    kernel = f'#include "kernel_operator.h"\n__global__ void run(GM_ADDR tiling) {{ {code} }}'
    (tmp_path / "run.cpp").write_text(kernel)
    with pytest.raises(ValueError, match=words):
        tileproof.build(tmp_path / "run.cpp")


def test_a_kernel_finds_the_headers_of_another_operator(tmp_path):
    files = {
        "norms/own/op_kernel/own.cpp": '#include "../near/a.h"\n__global__ void own() {}',
        "norms/near/op_kernel/a.h": '#include "../far/b.h"',
        "sums/far/op_kernel/b.h": 'extern "C" int answer() { return 42; }',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert tileproof.build(tmp_path / "norms/own/op_kernel/own.cpp").call("answer") == 42


def test_an_array_takes_its_size_from_the_constant_that_its_file_sees(tmp_path):
    files = {
        "other.h": "constexpr int SIZE = 3; BEGIN_TILING_DATA_DEF(Other) END_TILING_DATA_DEF",
        "own.h": """#include "size.h"
            BEGIN_TILING_DATA_DEF(Own) TILING_DATA_FIELD_DEF_ARR(char, 2 * SIZE, all);
            END_TILING_DATA_DEF""",
        "kernel.cpp": '__global__ void run() {}\nextern "C" int size() { return sizeof(Own); }',
    }
    for name, text in (files | {"size.h": "#define SIZE 2 * 5"}).items():
        (tmp_path / name).write_text(text)
    assert tileproof.build([tmp_path / name for name in files]).call("size") == 20
