"""The functions of the operators that work along a dimension, made from their signatures."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any, TypeVar

from . import _settings
from ._arrays import dtype_name, like, pack
from ._calls import Call, passed
from ._kernels import Adapter, Convention, line_convention
from ._registry import SIGNATURES
from ._report import Report
from ._result import FuzzResult
from ._run import Options, Run

Result = TypeVar("Result")


def _named(
    name: str, doc: str, parameters: list[Parameter], body: Callable[[dict[str, Any]], Result]
) -> Callable[..., Result]:
    """A function of the package. `body` gets its arguments by name, with their defaults."""
    signature = inspect.Signature(parameters)

    def function(*positional: Any, **keywords: Any) -> Result:
        __tracebackhide__ = True
        try:
            bound = signature.bind(*positional, **keywords)
        except TypeError as error:
            raise TypeError(f"{name}() {error}") from None
        bound.apply_defaults()
        return body(bound.arguments)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    vars(function)["__signature__"] = signature
    return function


def _either(name: str, default: Any = Parameter.empty) -> Parameter:
    return Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default)


def _keyword(name: str, default: Any) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default)


class _Functions:
    """Those of one operator, whose settings are a type and flags."""

    def __init__(self, operator: str) -> None:
        self.operator = operator
        self.name = operator.replace("-", "_")
        self.signature = SIGNATURES[operator]
        self.names = {
            given.role: "x" if given.role == "input" else given.role
            for given in self.signature.inputs
        }
        self.operands = [_either(name) for name in self.names.values()]
        flags = [attribute for attribute in self.signature.attributes if attribute.kind == "flag"]
        self.flags = [_keyword(flag.name, False) for flag in flags]
        self.formula_flags = [
            _keyword(flag.name, False) for flag in flags if flag.scope == "formula"
        ]
        grades = ", ".join(f'"{grade}"' for grade in ["exact", *self.signature.grades])
        self.grades = f"`require` is one of {grades}."

    def reference(self) -> Callable[..., Any]:
        def body(given: dict[str, Any]) -> Any:
            [output] = self._call(given).reference()
            return like(given["x"], output)

        doc = (
            f"{self.signature.formula}, along `dim`.\n\nThe result is correctly rounded to the "
            "type of `x`. It is from the same library, and has no gradient."
        )
        return _named(
            self.name, doc, [*self.operands, _either("dim", -1), *self.formula_flags], body
        )

    def audit(self) -> Callable[..., Report]:
        doc = (
            f"Holds each element of `actual` to its own bound around the exact `{self.name}`.\n\n"
            f"{self.grades} The other keywords are those of `audit_logcumsumexp`."
        )
        return _named(f"audit_{self.name}", doc, self._audit_parameters(), self._audit)

    def assertion(self) -> Callable[..., Report]:
        def body(given: dict[str, Any]) -> Report:
            __tracebackhide__ = True
            return passed(self._audit(given))

        doc = f'Like `audit_{self.name}`, but raises AssertionError unless the verdict is "pass".'
        return _named(f"assert_{self.name}", doc, self._audit_parameters(), body)

    def fuzz(self) -> Callable[..., FuzzResult]:
        operands = tuple(self.names.values())

        def body(given: dict[str, Any]) -> FuzzResult:
            kernel = given["kernel"]
            options: Options = given["options"]
            run = Run.of(given["seed"], given["executor"], options)
            settings: _settings.Settings = {
                "operator": self.operator,
                "dtype": dtype_name(given["dtype"]),
            }
            settings |= self._flags(self.flags, given) | _settings.demand(given["require"], options)
            adapter = Adapter(kernel, line_convention(kernel, operands), self.names, has_dim=True)
            return run.fuzz(adapter, settings, Convention((*operands, "actual", "dim")))

        doc = (
            f"Audits `kernel({', '.join(operands)}, dim)` on inputs that expose faults.\n\n"
            f"{self.grades} The other keywords are those of `fuzz_logcumsumexp`."
        )
        parameters = [
            _either("kernel"),
            _either("dtype", "float32"),
            _either("require", self.signature.usual_grade),
        ]
        parameters += [_either("seed", 0), _either("executor", None), *self.flags]
        return _named(
            f"fuzz_{self.name}",
            doc,
            [*parameters, Parameter("options", Parameter.VAR_KEYWORD)],
            body,
        )

    def _audit_parameters(self) -> list[Parameter]:
        return [
            *self.operands,
            _either("actual"),
            _either("dim", -1),
            *self.formula_flags,
            _keyword("require", self.signature.usual_grade),
            _keyword("html", None),
            Parameter("demand", Parameter.VAR_KEYWORD),
        ]

    def _audit(self, given: dict[str, Any]) -> Report:
        _settings.refuse_unknown(given["demand"], _settings.Demand)
        demand = _settings.demand(given["require"], given["demand"])
        return self._call(given).audit([pack(given["actual"], "actual")], demand, given["html"])

    def _call(self, given: dict[str, Any]) -> Call:
        operands = [(role, pack(given[name], name)) for role, name in self.names.items()]
        return Call(
            {"operator": self.operator, **self._flags(self.formula_flags, given)},
            operands,
            given["dim"],
        )

    @staticmethod
    def _flags(flags: list[Parameter], given: dict[str, Any]) -> _settings.Settings:
        return {flag.name: bool(given[flag.name]) for flag in flags}


def _functions(
    operator: str,
) -> tuple[
    Callable[..., Any], Callable[..., Report], Callable[..., Report], Callable[..., FuzzResult]
]:
    functions = _Functions(operator)
    return functions.reference(), functions.audit(), functions.assertion(), functions.fuzz()


logsumexp, audit_logsumexp, assert_logsumexp, fuzz_logsumexp = _functions("logsumexp")
softmax, audit_softmax, assert_softmax, fuzz_softmax = _functions("softmax")
log_softmax, audit_log_softmax, assert_log_softmax, fuzz_log_softmax = _functions("log-softmax")
(
    logcumsumexp_backward,
    audit_logcumsumexp_backward,
    assert_logcumsumexp_backward,
    fuzz_logcumsumexp_backward,
) = _functions("logcumsumexp-backward")
