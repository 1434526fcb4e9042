"""References and audits on the arrays that users have."""

import doctest
import json
import multiprocessing
import pickle
import sys
import threading

import jax.numpy as jnp
import ml_dtypes
import mpmath
import numpy as np
import pytest
import torch

import kernels
import tileproof

X = np.random.default_rng(0).normal(size=(6, 50))


def bits(array):
    if isinstance(array, torch.Tensor):
        return array.contiguous().view(torch.uint8).numpy().tobytes()
    return np.asarray(array).tobytes()


def layer():
    random = np.random.default_rng(1)
    return {
        "x": random.integers(-128, 128, (9, 40), np.int8),
        "weight": random.integers(-128, 128, (3, 40, 33), np.int8),
        "group_list": np.array([4, 0, 5]),
        "scale": random.random((3, 33), np.float32) / 100,
        "pertoken_scale": random.random(9, np.float32) / 100,
        "bias": random.integers(-999, 999, (3, 33), np.int32),
    }


def test_the_reference_is_the_exact_value_rounded_once():
    with mpmath.workprec(200):
        exact = [float(mpmath.log(sum(map(mpmath.exp, X[0, : n + 1])))) for n in range(50)]
    assert tileproof.logcumsumexp(X)[0].tolist() == exact
    assert doctest.testmod(tileproof) == (0, 2)


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32"])
def test_each_library_gets_the_same_bits_back_in_its_own_type(name):
    x = X.astype(np.float32).astype(getattr(ml_dtypes, name, name))
    expected = tileproof.logcumsumexp(x, 0)
    in_torch = torch.tensor(x.astype(np.float32), requires_grad=True).to(getattr(torch, name))
    for array in (x, in_torch, jnp.asarray(x)):
        result = tileproof.logcumsumexp(array, 0)
        assert (type(result), result.dtype) == (type(array), array.dtype)
        assert bits(result) == bits(expected)
        assert tileproof.audit_logcumsumexp(array, expected, 0).grade == "exact"


def test_layout_does_not_matter():
    unaligned = np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)
    wide = np.broadcast_to(X[0], (4, 50))
    for x in (X.T, X[::-2, 1::3], wide, X.astype(">f4"), unaligned, X[:0], X[:, :1], X[0, 0]):
        dense = np.array(x, x.dtype.newbyteorder("="), order="C")
        result = tileproof.logcumsumexp(x)
        assert (result.shape, bits(result)) == (x.shape, bits(tileproof.logcumsumexp(dense)))
    strided = torch.tensor(X).bfloat16().T[::2]
    assert torch.equal(tileproof.logcumsumexp(strided), tileproof.logcumsumexp(strided.clone()))


def test_a_report_has_the_json_fields_as_attributes(tmp_path):
    actual = tileproof.logcumsumexp(X)
    actual[2, 7] = np.inf
    report = tileproof.audit_logcumsumexp(X, actual, html=tmp_path / "report.html")
    assert (report.verdict, report.grade, report.violations) == ("fail", "none", 1)
    assert report.worst.index == report["worst"]["index"] == [2, 7]
    assert report.max_ulp == report.worst.actual == np.inf
    assert list(report) == list(json.loads(report.to_json()))
    assert not report and pickle.loads(pickle.dumps(report)) == report
    assert "From Python" in (tmp_path / "report.html").read_text()


def test_assert_raises_unless_the_verdict_is_pass():
    x = X.astype(np.float32)
    actual = kernels.torch_scan(x, -1)
    assert tileproof.assert_logcumsumexp(x, actual).verdict == "pass"
    with pytest.raises(AssertionError, match="FAIL: logcumsumexp") as raised:
        tileproof.assert_logcumsumexp(x, actual, dim=0)
    assert "dim 1" in pickle.loads(pickle.dumps(raised.value)).report.diagnosis[0]
    with pytest.raises(AssertionError, match="UNDECIDED"):
        tileproof.assert_logcumsumexp(x, actual * (1 + 2**-22), compute=torch.bfloat16)


@pytest.mark.parametrize("out_dtype", ["float16", "bfloat16"])
def test_a_matmul_is_audited_in_the_type_of_its_output(out_dtype):
    operands = layer()
    actual = kernels.torch_matmul(**operands, act="silu", out_dtype=out_dtype)
    assert tileproof.assert_grouped_matmul(**operands, actual=actual, act="silu")
    as_torch = {name: torch.from_numpy(value) for name, value in operands.items()}
    reference = tileproof.grouped_matmul(**as_torch, act="silu", out_dtype=actual.dtype)
    torch.testing.assert_close(reference, actual)
    with pytest.raises(AssertionError, match="`silu`"):
        tileproof.assert_grouped_matmul(**operands, actual=actual)


def test_lists_of_tensors_are_read_in_any_type():
    rows = torch.tensor(X, requires_grad=True).bfloat16()
    for listed in (list(rows), [list(row) for row in rows]):
        assert bits(tileproof.logcumsumexp(listed)) == bits(tileproof.logcumsumexp(rows))
    with pytest.raises(TypeError, match="x: its items do not form one array"):
        tileproof.logcumsumexp([rows[0], rows[1, :7]])


def test_a_matmul_takes_the_lists_of_the_vendors_call():
    operands = {name: torch.from_numpy(value) for name, value in layer().items()}
    operands["scale"] = operands["scale"].bfloat16()
    actual = tileproof.grouped_matmul(**operands, out_dtype="bfloat16")
    for_each_group = {name: list(operands[name]) for name in ("weight", "scale", "bias")}
    of_one = {name: [value] for name, value in operands.items()}
    for listed, output in ((for_each_group, actual.split([4, 0, 5])), (of_one, [actual])):
        report = tileproof.audit_grouped_matmul(**operands | listed, actual=output)
        assert report.grade == "exact"


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_a_64_bit_scale_holds_the_bits_of_an_f32_or_a_small_integer(dtype):
    operands = layer()
    ones = np.ones_like(operands["scale"])
    for plain, words in ((operands["scale"], operands["scale"].view(np.uint32)), (ones, ones)):
        expected = tileproof.grouped_matmul(**operands | {"scale": plain})
        packed = operands | {"scale": words.astype(dtype)}
        assert tileproof.audit_grouped_matmul(**packed, actual=expected).grade == "exact"


def test_a_sum_beyond_int32_warns():
    ones = np.ones((1, 1, 1), np.int8)
    with pytest.warns(RuntimeWarning, match="int32"):
        tileproof.grouped_matmul(ones[0], ones, [1], [[0.5]], bias=[[2**31 - 1]])


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: tileproof.logcumsumexp(X, 2), ValueError, "dim 2 is out of range"),
        (lambda: tileproof.logcumsumexp([1, 2]), ValueError, "integers"),
        (lambda: tileproof.logcumsumexp(X + 1j), TypeError, "x: .* not complex128"),
        (lambda: tileproof.logcumsumexp(None), TypeError, "not NoneType"),
        (lambda: tileproof.logcumsumexp(np.ma.masked_less(X, 0)), TypeError, "masked"),
        (lambda: tileproof.logcumsumexp(torch.ones(2).to_sparse()), TypeError, "dense"),
        (lambda: tileproof.audit_logcumsumexp(X, X.T), ValueError, "actual: its shape"),
        (lambda: tileproof.audit_logcumsumexp(X, X.astype("f")), ValueError, "it holds f32"),
        (lambda: tileproof.audit_logcumsumexp(X, X, require="best"), ValueError, "unknown grade"),
        (lambda: tileproof.audit_logcumsumexp(X, X, tolerance=2), ValueError, "at most 0.25"),
        (lambda: tileproof.as_view(X, "flipped"), ValueError, "unknown view"),
        (lambda: tileproof.audit_logcumsumexp(X, X, max_ulps=1), TypeError, "max_ulps"),
        (lambda: tileproof.audit_logcumsumexp(X, X, max_ulp=np.nan), ValueError, "finite"),
        (lambda: tileproof.grouped_matmul(**layer(), act="tanh"), ValueError, "unknown activation"),
    ],
)
def test_bad_input_names_its_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_the_gil_is_released(monkeypatch):
    """With no forced switches, another thread can run during the call only if the call lets it."""
    x, events, gate = np.zeros(4_000_000), [], threading.Lock()
    native = tileproof._native.logcumsumexp

    def observed(*arguments):
        gate.release()
        result = native(*arguments)
        events.append("returned")
        return result

    monkeypatch.setattr(tileproof._native, "logcumsumexp", observed)
    gate.acquire()
    other = threading.Thread(target=lambda: gate.acquire() and events.append("other"))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        tileproof.logcumsumexp(x)
    finally:
        sys.setswitchinterval(interval)
    other.join()
    assert events == ["other", "returned"]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_does_not_hang_on_its_parents_threads():
    x = np.zeros((40, 10_000))
    expected = tileproof.logcumsumexp(x)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert bits(pool.apply_async(tileproof.logcumsumexp, [x]).get(120)) == bits(expected)
