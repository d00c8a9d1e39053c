"""The three kinds of failure that the pages keep apart, and the mark of each state."""

from ..result import Result

KINDS = {"wrong-result": "Wrong results", "crash": "Crashes and hangs", "refusal": "Differences in what is refused"}
"""With their headings, the gravest first."""

MARKS = {
    "pass": "✓",
    "partial": "◐",
    "wrong-result": "✗",
    "crash": "↯",
    "refusal": "△",
    "unsupported": "∅",
    "not-run": "…",
    "broken": "⊘",
}


def kind_of(failure: Result) -> str:
    if failure.verdict in ("crash", "timeout"):
        return "crash"
    return "refusal" if failure.kind in ("refused", "accepted") else "wrong-result"


def state_of(result: Result) -> str:
    return kind_of(result) if result.failed else result.verdict
