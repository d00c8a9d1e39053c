"""One backend's verdict on one case, as reports store it and people read it."""

import re
import shlex
from dataclasses import dataclass
from typing import Any

from .case import Call, Case, default_attrs
from .error_map import error_map
from .ops import OPS
from .precision import STRICT
from .trial import Ruling, Trial

VERDICTS = ("pass", "fail", "crash", "timeout", "unsupported")
FAILURES = ("fail", "crash", "timeout")
MISSING, UNREADABLE = "missing", "unreadable"
"""The kinds of failure of an exported case whose files give nothing to judge."""

_LOCAL_FOLDER = re.compile(r"(?<![\w.:/)\]>-])(?:/[^\s/:'\"()<>,;]+){2,}/")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass
class Result:
    backend: str
    op: str
    case: str
    level: str
    dtype: str
    verdict: str
    share: float | None = None
    """The worst error, as a share of its bound."""
    ulps: float | None = None
    message: str = ""
    """What went wrong, or why the case is unsupported."""
    kind: str = ""
    rule: str = ""
    rule_text: str = ""
    call: str = ""
    index: list[int] | None = None
    value: float | None = None
    required: float | None = None
    bound: float | None = None
    error_map: dict[str, Any] | None = None
    log: str = ""
    """The end of what the backend printed during a failing case."""
    rerun: str = ""
    known: str | None = None
    """The reason that a known-failures file gives for this failure."""

    @property
    def failed(self) -> bool:
        return self.verdict in FAILURES

    def explanation(self) -> str:
        lines = [self.message, f"rule {self.rule}: {self.rule_text}", f"call {self.call}"]
        if self.log:
            lines += ["it printed:", *(f"  {line}" for line in self.log.splitlines()[-8:])]
        return "\n".join([*lines, f"rerun with: {self.rerun}"])


def unsupported(backend: str, case: Case, reason: str) -> Result:
    return Result(backend, case.op, case.id, case.level, case.dtype, "unsupported", message=printable(reason))


def result_of(backend: str, trial: Trial, ruling: Ruling, log: str = "", command: list[str] | None = None) -> Result:
    """`command` is the start of the one that reruns the case, if that is not `opconform run`."""
    case, deviation = trial.case, ruling.deviation
    if ruling.verdict == "unsupported":
        return unsupported(backend, case, ruling.reason)
    result = Result(backend, case.op, case.id, case.level, case.dtype, ruling.verdict)
    measured = deviation or ruling.accuracy
    if measured and measured.share is not None and measured.ulps is not None:
        result.share, result.ulps = float(f"{measured.share:.4g}"), float(f"{measured.ulps:.4g}")
    if deviation is None:
        return result

    number = ruling.call_number
    call = trial.calls[-1 if number is None else number]
    several = number is not None and len(trial.calls) > 1 and case.level != "errors"
    result.message = (f"call {(number or 0) + 1} of {len(trial.calls)}: " if several else "") + printable(
        deviation.message
    )
    result.kind, result.rule, result.rule_text = deviation.kind, deviation.rule.label, deviation.rule.text
    result.call, result.log = describe_call(call), printable(log).strip()
    result.index = None if deviation.index is None else list(map(int, deviation.index))
    numbers = (deviation.value, deviation.required, deviation.bound)
    result.value, result.required, result.bound = (None if each is None else float(each) for each in numbers)
    if deviation.wrong is not None:
        result.error_map = error_map(deviation.wrong, trial.judge.axes(call))
    declared = [] if trial.arithmetic == STRICT else ["--arithmetic", trial.arithmetic.name]
    result.rerun = shlex.join([*(command or ["opconform", "run", "--backend", backend]), *declared, "-k", case.id])
    return result


def describe_call(call: Call) -> str:
    """Attributes at their defaults are left out."""
    inputs = [
        f"{name}={each.dtype.name}"
        + (f"({each.tolist()})" if each.ndim < 2 and each.size <= 4 else str(list(each.shape)))
        for name, each in zip(OPS[call.op].spec.INPUTS, call.inputs)
    ]
    defaults = default_attrs(call.op)
    attrs = [f"{name}={value!r}" for name, value in call.attrs.items() if repr(value) != repr(defaults.get(name))]
    return f"{call.op}({', '.join(inputs + attrs)})"


def printable(text: str) -> str:
    """A backend's text, with nothing in it that drives a terminal, or shows this machine's folders in a report."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", _LOCAL_FOLDER.sub("", text.replace("\r\n", "\n")))
