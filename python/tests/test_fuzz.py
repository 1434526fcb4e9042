"""Campaigns against kernels, at their default size unless a test is about something else."""

import functools
import re
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import torch
from dask.distributed import Client

import kernels
import tileproof

SMALL = {"max_elements": 3000, "random_cases": 30}


def assert_reproduces(result, wrong, sound, error=AssertionError):
    with pytest.raises(error):
        exec(result.reproducer, {"kernel": wrong})
    exec(result.reproducer, {"kernel": sound})


def test_torch_passes(capsys):
    result = tileproof.fuzz_logcumsumexp(kernels.torch_scan)
    assert (result.verdict, result.input, result.declined) == ("pass", None, 0), str(result)
    assert result and result.cases > 400 and capsys.readouterr().out == ""
    assert "elements" not in str(result)


def test_a_pass_says_that_it_left_out_large_cases():
    result = tileproof.fuzz_logcumsumexp(kernels.torch_scan, **SMALL)
    assert result and "It was given no tensor of over 3,000 elements." in repr(result)


@pytest.mark.parametrize("kernel", kernels.WRONG_SCANS, ids=lambda kernel: kernel.__name__)
def test_each_wrong_scan_fails_with_a_reproducer(kernel, capsys):
    result = tileproof.fuzz_logcumsumexp(kernel)
    assert result.verdict == "fail" and not result
    assert "To reproduce it" in capsys.readouterr().out
    assert not tileproof.audit_logcumsumexp(result.input, result.output, result.dim)
    assert_reproduces(result, kernel, kernels.torch_scan)


def test_one_ignored_input_shrinks_to_that_input():
    result = tileproof.fuzz_logcumsumexp(kernels.ignores_input_50000, seed=7)
    assert (result.input.shape, result.dim) == ((50_001,), 0)
    assert np.flatnonzero(result.input).tolist() == [50_000]
    assert "x[50000] = " in result.reproducer


def test_lost_small_results_fail_only_a_limit_in_ulp():
    assert tileproof.fuzz_logcumsumexp(kernels.loses_small_results, **SMALL)
    result = tileproof.fuzz_logcumsumexp(kernels.loses_small_results, max_ulp=4, **SMALL)
    assert result.input.tolist() == [0, -20] and "max_ulp=4" in result.reproducer


@pytest.mark.parametrize("dtype", ["float16", "bf16", torch.float64])
def test_other_types_and_directions(dtype):
    backward = functools.partial(tileproof.logcumsumexp, reverse=True)
    assert tileproof.fuzz_logcumsumexp(backward, dtype, reverse=True, **SMALL).grade == "exact"
    result = tileproof.fuzz_logcumsumexp(backward, dtype, **SMALL)
    assert result.input.size == 2
    assert_reproduces(result, backward, tileproof.logcumsumexp)


def test_an_exception_is_a_finding_and_is_shrunk():
    def kernel(x, dim):
        x.shape[dim] // (x.shape[dim] - 129)
        return kernels.torch_scan(x, dim)

    result = tileproof.fuzz_logcumsumexp(kernel, **SMALL)
    assert result.verdict == "fail" and "ZeroDivisionError" in result.error
    assert result.input.tolist() == [0] * 129
    assert_reproduces(result, kernel, kernels.torch_scan, ZeroDivisionError)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda y: None, "not NoneType"),
        (lambda y: y.double(), "it holds f64"),
        (lambda y: y.reshape(-1), "its shape is"),
    ],
)
def test_a_result_that_cannot_be_the_output_is_a_finding(spoil, cause):
    result = tileproof.fuzz_logcumsumexp(lambda x, dim: spoil(kernels.torch_scan(x, dim)), **SMALL)
    assert result.verdict == "fail" and cause in result.error


def test_a_kernel_may_work_in_place_but_cannot_move_the_target():
    def in_place(x, dim):
        x[...] = tileproof.logcumsumexp(x, dim)
        return x

    def erases_its_input(x, dim):
        x[...] = -np.inf
        return x

    assert tileproof.fuzz_logcumsumexp(in_place, **SMALL)
    assert tileproof.fuzz_logcumsumexp(erases_its_input, **SMALL).verdict == "fail"


def test_declined_cases_are_counted_and_alone_are_no_pass():
    def picky(x, dim, rank=2):
        if x.ndim != rank:
            raise tileproof.Unsupported
        return kernels.torch_scan(x, dim)

    result = tileproof.fuzz_logcumsumexp(picky, **SMALL)
    assert result and 0 < result.declined < result.cases
    never = functools.partial(picky, rank=9)
    assert tileproof.fuzz_logcumsumexp(never, **SMALL).verdict == "undecided"


@pytest.mark.parametrize("most", [0, 1, 3, 1000])
def test_a_kernel_that_takes_only_tiny_cases_is_undecided(most):
    def tiny_only(x, dim):
        if x.size > most:
            raise tileproof.Unsupported
        return kernels.torch_scan(x, dim)

    result = tileproof.fuzz_logcumsumexp(tiny_only, max_elements=50_000)
    assert result.verdict == "undecided" and "long-lines" in result.untested
    waived = tileproof.fuzz_logcumsumexp(tiny_only, may_decline=result.untested, **SMALL)
    assert bool(waived) == (most == 1000)


def test_a_declined_family_is_named_and_can_be_waived():
    def needs_rows_in_each_group(x, weight, group_list, *rest):
        if not group_list.all():
            raise tileproof.Unsupported
        return kernels.torch_matmul(x, weight, group_list, *rest)

    campaign = functools.partial(
        tileproof.fuzz_grouped_matmul, needs_rows_in_each_group, max_elements=5000, random_cases=0
    )
    result = campaign()
    empty = ("empty-first-group", "empty-middle-group", "empty-last-group")
    assert (result.verdict, result.untested) == ("undecided", empty)
    assert "may_decline=" in str(result)
    assert campaign(may_decline=empty)
    with pytest.raises(ValueError, match="unknown family"):
        campaign(may_decline=["empty"])


def test_a_matmul_that_takes_only_aligned_shapes_is_judged_on_every_list():
    sound = kernels.aligned_only(kernels.torch_matmul)
    assert tileproof.fuzz_grouped_matmul(sound)
    for fault in (kernels.skips_empty_groups, kernels.wraps_after_16_groups):
        wrong = kernels.aligned_only(fault)
        result = tileproof.fuzz_grouped_matmul(wrong, random_cases=0)
        assert result.verdict == "fail"
        assert_reproduces(result, wrong, sound)


def test_a_case_that_cannot_tell_the_running_maximum_leaves_it_to_the_others():
    assert tileproof.fuzz_logcumsumexp(kernels.tree_of_rescaled_sums, **SMALL)
    faint = tileproof.fuzz_logcumsumexp(kernels.tree_of_rescaled_sums, only=1, **SMALL)
    assert (faint.verdict, faint.report.doubt) == ("undecided", "trivial")
    maximum = tileproof.fuzz_logcumsumexp(lambda x, dim: np.maximum.accumulate(x, dim), **SMALL)
    assert maximum.verdict == "fail"


def test_a_serial_scan_passes_serial_only_on_lines_where_the_bound_is_useful():
    campaign = functools.partial(tileproof.fuzz_logcumsumexp, require="serial", random_cases=0)
    assert campaign(kernels.serial_in_f32, max_elements=150_000).verdict == "undecided"
    assert campaign(kernels.serial_in_f32, max_elements=9000)
    assert campaign(kernels.torch_scan, max_elements=150_000)


def test_a_scan_that_computes_in_16_bits_has_steps_that_pass_it():
    campaign = functools.partial(tileproof.fuzz_logcumsumexp, kernels.tree_in_the_storage_type)
    assert campaign("float16", compute="float16", **SMALL)
    in_bf16 = {"dtype": "bfloat16", "compute": "bfloat16", **SMALL}
    result = campaign(**in_bf16)
    assert result.verdict == "undecided"
    tolerance = float(re.search(r"tolerance=([0-9.]+)", str(result))[1])
    assert campaign(**in_bf16, tolerance=tolerance)


def test_lines_that_no_ramp_covers_are_undecided():
    options = {"compute": "float16", "max_elements": 60_000, "random_cases": 0}
    result = tileproof.fuzz_logcumsumexp(tileproof.logcumsumexp, "float16", **options)
    assert result.verdict == "undecided" and "max_elements=" in str(result)


@pytest.mark.parametrize(
    "kernel", [kernels.ignores_the_row_pitch, kernels.skips_a_padded_axis_of_one]
)
def test_a_scan_that_mistakes_strides_fails_on_views(kernel):
    assert tileproof.fuzz_logcumsumexp(kernel, **SMALL)
    result = tileproof.fuzz_logcumsumexp(kernel, strided=True, **SMALL)
    assert result.verdict == "fail" and "view" in result.description
    assert not tileproof.audit_logcumsumexp(
        result.input, kernel(result.input, result.dim), result.dim
    )
    assert_reproduces(result, kernel, kernels.torch_scan)


def test_views_pass_a_sound_kernel_and_may_not_all_be_declined():
    def dense_only(x, dim):
        if not x.flags.c_contiguous:
            raise tileproof.Unsupported
        return kernels.torch_scan(x, dim)

    assert tileproof.fuzz_logcumsumexp(kernels.torch_scan, strided=True, **SMALL)
    assert tileproof.fuzz_logcumsumexp(kernels.scan_through_f32, "bf16", strided=True, **SMALL)
    assert tileproof.fuzz_logcumsumexp(dense_only, strided=True, **SMALL).untested == ("strided",)


def test_a_matmul_is_given_a_transposed_weight():
    def reads_storage_order(x, weight, *rest):
        stored = weight.ravel(order="K").reshape(weight.shape)
        return kernels.torch_matmul(x, stored if x.flags.c_contiguous else weight, *rest)

    assert tileproof.fuzz_grouped_matmul(kernels.torch_matmul, strided=True, **SMALL)
    result = tileproof.fuzz_grouped_matmul(reads_storage_order, strided=True, **SMALL)
    assert result.verdict == "fail"
    assert_reproduces(result, reads_storage_order, kernels.torch_matmul)


@pytest.mark.parametrize(
    ("scale_dtype", "widen"),
    [
        ("bfloat16", lambda scale: scale.astype(ml_dtypes.bfloat16).astype(np.float32)),
        (torch.int64, lambda scale: scale.astype(np.uint32).view(np.float32)),
    ],
)
def test_scales_come_in_the_type_that_the_kernel_takes(scale_dtype, widen):
    def taking(kernel):
        return lambda x, w, groups, scale, *rest: kernel(x, w, groups, widen(scale), *rest)

    sound = taking(kernels.torch_matmul)
    wrong = taking(kernels.skips_empty_groups)
    assert tileproof.fuzz_grouped_matmul(sound, scale_dtype=scale_dtype, **SMALL)
    result = tileproof.fuzz_grouped_matmul(wrong, scale_dtype=scale_dtype, **SMALL)
    assert_reproduces(result, wrong, sound)
    with pytest.raises(ValueError, match="a scale's type"):
        tileproof.fuzz_grouped_matmul(sound, scale_dtype="int8")


def test_a_bound_that_is_too_wide_is_undecided():
    def one_step_high(x, dim):
        y = tileproof.logcumsumexp(x, dim)
        return np.where(np.abs(y) < 1e30, np.nextafter(y, np.float32("inf")), y)

    result = tileproof.fuzz_logcumsumexp(one_step_high, compute="bfloat16", **SMALL)
    assert (result.verdict, result.report.verdict) == ("undecided", "undecided")


def test_an_interrupt_or_a_bad_setting_is_no_finding():
    def interrupted(x, dim):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tileproof.fuzz_logcumsumexp(interrupted)
    with pytest.raises(TypeError, match=r"called as kernel\(x, dim\)"):
        tileproof.fuzz_logcumsumexp(lambda x: x)
    for bad in ({"dtype": "int8"}, {"require": "bounded"}, {"seed": -1}, {"only": 10**6}):
        with pytest.raises(ValueError):
            tileproof.fuzz_logcumsumexp(kernels.torch_scan, **bad)


def test_torch_passes_the_matmul_campaign():
    assert tileproof.fuzz_grouped_matmul(kernels.torch_matmul)


@pytest.mark.parametrize("act", kernels.ACTIVATIONS)
def test_settings_reach_a_kernel_that_names_them(act):
    options = {"out_dtype": "bfloat16", "spare_rows": True, "max_elements": 50_000}
    assert tileproof.fuzz_grouped_matmul(kernels.torch_matmul, act, **options)


def test_a_matmul_kernel_may_take_its_operands_in_several_ways():
    exact = tileproof.grouped_matmul
    stored = {"weight_format": "nz", "group_list_type": "cumulative"}
    assert tileproof.fuzz_grouped_matmul(exact, "relu", **stored, **SMALL)
    assert tileproof.fuzz_grouped_matmul(lambda **operands: exact(**operands), **SMALL)
    assert tileproof.fuzz_grouped_matmul(
        lambda a, b, c, d, bias, pertoken_scale: exact(a, b, c, d, pertoken_scale, bias), **SMALL
    )
    assert tileproof.fuzz_grouped_matmul(
        lambda a, b, c, d, e: exact(a, b, c, d, e), bias=False, **SMALL
    )


@pytest.mark.parametrize("kernel", kernels.WRONG_MATMULS, ids=lambda kernel: kernel.__name__)
def test_each_wrong_matmul_fails_with_a_reproducer(kernel):
    result = tileproof.fuzz_grouped_matmul(kernel)
    assert result.verdict == "fail" and result.report is not None, str(result)
    assert not tileproof.audit_grouped_matmul(**result.inputs, actual=result.output)
    assert_reproduces(result, kernel, kernels.torch_matmul)


def test_a_dask_cluster_gives_the_same_results():
    campaigns = [
        functools.partial(tileproof.fuzz_logcumsumexp, kernels.torch_scan, max_elements=200_000),
        functools.partial(tileproof.fuzz_logcumsumexp, kernels.ignores_input_50000, seed=3),
        functools.partial(tileproof.fuzz_grouped_matmul, kernels.wraps_after_16_groups),
    ]
    alone = [campaign() for campaign in campaigns]
    assert [result.verdict for result in alone] == ["pass", "fail", "fail"]
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=2, threads_per_worker=1, **local) as client:
        assert [campaign(executor=client) for campaign in campaigns] == alone
        assert campaigns[2](executor=client.get_executor()) == alone[2]

        def only_on_a_worker(x, dim):
            from distributed import get_worker

            return get_worker() and tileproof.logcumsumexp(x, dim)

        assert tileproof.fuzz_logcumsumexp(only_on_a_worker, executor=client, **SMALL)
    with ThreadPoolExecutor(3) as threads:
        assert [campaign(executor=threads) for campaign in campaigns[:2]] == alone[:2]
