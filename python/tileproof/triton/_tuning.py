"""Autotuning on the model. It takes the first configuration that fits, since nothing is timed."""

import math
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import triton
from triton.runtime.autotuner import Autotuner

from ._driver import set_variable
from ._model import Model
from ._tensors import STREAM

#: What `Autotuner._bench` returns: three quantiles of a time.
FITS, PASSED_OVER = [1.0] * 3, [math.inf] * 3
#: As Triton has it, even where one device is entered within another.
BENCH = Autotuner._bench


def attach(stack: ExitStack, model: Model) -> None:
    # The arguments of the last launch for which some configuration fitted.
    settled: list[Any] = [None]

    def launch_once(launch: Callable[[], Any], **_: Any) -> list[float]:
        launch()
        return FITS

    def try_config(tuner: Any, *arguments: Any, **keywords: Any) -> Any:
        if settled[0] is tuner.nargs and not model.all_configs:
            return PASSED_OVER
        with STREAM, model._tuning(), patch.object(tuner, "do_bench", launch_once):
            times = BENCH(tuner, *arguments, **keywords)
        if times is FITS:
            settled[0] = tuner.nargs
        return times

    def modelled_ms(
        work: Callable[[], Any], *_: Any, quantiles: Sequence[float] | None = None, **__: Any
    ) -> float | list[float]:
        first = len(model.launches)
        work()
        times = (report.get("modelled_time_us") for report in model.launches[first:])
        total = math.fsum(math.nan if time is None else time for time in times) / 1000
        # Work with no launch, such as torch's, has no modelled time.
        total = total or math.nan
        return [total] * len(quantiles) if quantiles and len(quantiles) > 1 else total

    stack.enter_context(patch.object(Autotuner, "_bench", try_config))
    for name in ("do_bench", "do_bench_npu"):
        stack.enter_context(patch.object(triton.testing, name, modelled_ms))
    # FlagGems keeps its choices on disk, where a real device must not find ours.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    set_variable(stack, "FLAGGEMS_CACHE_DIR", str(cache / "tileproof/flag_gems"))
