"""The kinds of failure that the pages keep apart, and the mark of each state."""

from ..result import MISSING, UNREADABLE, Result

KINDS = {
    "wrong-result": "Wrong results",
    "crash": "Crashes and hangs",
    "missing": "Missing or unreadable outputs",
    "refusal": "Differences in what is refused",
}
"""With their headings, the gravest first."""

MARKS = {
    "wrong-result": "✗",
    "crash": "↯",
    "missing": "?",
    "refusal": "△",
    "pass": "✓",
    "partial": "◐",
    "unsupported": "∅",
    "not-run": "…",
    "broken": "⊘",
}
"""In the order in which cases are listed."""


def kind_of(failure: Result) -> str:
    if failure.verdict in ("crash", "timeout"):
        return "crash"
    if failure.kind in (MISSING, UNREADABLE):
        return "missing"
    return "refusal" if failure.kind in ("refused", "accepted") else "wrong-result"


def state_of(result: Result) -> str:
    return kind_of(result) if result.failed else result.verdict
