"""Starts a campaign of any operator, from the keywords that all of them take."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from . import _settings
from ._campaign import Campaign, Plan
from ._kernels import Adapter, Convention
from ._native import FAMILIES, MAX_ELEMENTS, RANDOM_CASES
from ._registry import SIGNATURES
from ._result import FuzzResult
from ._trials import Trier
from ._watch import Perturbation

#: A reproducer leaves out the keywords that have these values.
_DEFAULTS = {
    "random_cases": RANDOM_CASES,
    "max_elements": MAX_ELEMENTS,
    "group_list_type": "counts",
    "weight_format": "nd",
    "scale_dtype": "float32",
    **dict.fromkeys(["reverse", "exclusive", "finite", "keepdim", "spare_rows", "strided"], False),
}


class Options(_settings.Demand, total=False):
    """The keywords of `fuzz_logcumsumexp` that every campaign has."""

    strided: bool
    may_decline: Iterable[str]
    random_cases: int
    max_elements: int
    only: int | None
    keep_going: bool
    quiet: bool


@dataclass(frozen=True)
class Run:
    seed: int = 0
    executor: Any = None
    strided: bool = False
    may_decline: Iterable[str] = ()
    random_cases: int = RANDOM_CASES
    max_elements: int = MAX_ELEMENTS
    only: int | None = None
    keep_going: bool = False
    quiet: bool = False

    @classmethod
    def of(cls, seed: int, executor: Any, options: Options) -> "Run":
        _settings.refuse_unknown(options, Options)
        own: dict[str, Any] = {
            n: v for n, v in options.items() if n not in _settings.Demand.__annotations__
        }
        return cls(seed, executor, **own)

    def fuzz(
        self, adapter: Adapter, operator: _settings.Settings, assertion: Convention
    ) -> FuzzResult:
        """For a function that has the operator's name, and takes its settings as keywords."""
        name = operator["operator"]
        keywords = _unusual({n: v for n, v in operator.items() if n != "operator"})
        of_cases = {a.name for a in SIGNATURES[name].attributes if a.scope == "campaign"}
        audited = {n: v for n, v in keywords.items() if n not in of_cases}
        assertion = dataclasses.replace(assertion, constants=audited)
        return self.fuzz_as(name.replace("-", "_"), keywords, adapter, operator, assertion)

    def fuzz_as(
        self,
        function: str,
        keywords: _settings.Settings,
        adapter: Adapter,
        operator: _settings.Settings,
        assertion: Convention,
    ) -> FuzzResult:
        """`keywords` are those that say what the kernel computes, and what is demanded."""
        plan = {
            name: _settings.count(name, getattr(self, name))
            for name in ("seed", "random_cases", "max_elements")
        }
        strided = bool(self.strided)
        usual = Perturbation()
        campaign = Campaign(
            Trier(
                adapter,
                operator.get("exp_ulp", usual.exp_ulp),
                operator.get("log_ulp", usual.log_ulp),
            ),
            Plan(_settings.encode(operator, plan), strided),
            _families(self.may_decline),
            plan["seed"],
            function=function,
            assertion=assertion,
            keywords=keywords | _unusual({**plan, "strided": strided}),
        )
        only = None if self.only is None else _settings.count("only", self.only)
        result = campaign.run(self.executor, only, bool(self.keep_going))
        if not result and not self.quiet:
            print(result)
        return result


def _unusual(settings: _settings.Settings) -> _settings.Settings:
    return {name: value for name, value in settings.items() if value != _DEFAULTS.get(name)}


def _families(names: Iterable[str]) -> frozenset[str]:
    listed = [names] if isinstance(names, str) else list(names)
    for name in listed:
        if name not in FAMILIES:
            choices = ", ".join(FAMILIES)
            raise ValueError(f"may_decline: unknown family {name!r}; choose from {choices}")
    return frozenset(listed)
