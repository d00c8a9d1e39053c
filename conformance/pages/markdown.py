"""Filters that keep text as text in Markdown."""

import re

from markupsafe import Markup

_CODE = re.compile(r"`([^`]+)`")
_ACTIVE = re.compile(r"[\\`*\[\]<>|&~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )")


def code(text: object) -> Markup:
    """A code span, in which a git host makes no link, mention or emoji."""
    line = " ".join(str(text).split())
    ticks = _fence(line, 1)
    pad = " " if "`" in line else ""
    return Markup(f"{ticks}{pad}{line}{pad}{ticks}" if line else "")


def cell(text: object) -> Markup:
    """A code span in a table."""
    return Markup(str(code(text)).replace("|", r"\|"))


def block(text: str, language: str = "text") -> Markup:
    ticks = _fence(text, 3)
    return Markup(f"{ticks}{language}\n{text}\n{ticks}")


def prose(text: object) -> Markup:
    """One line, in which only `code spans` have a meaning. Whatever a template prints unfiltered goes through this."""
    if isinstance(text, Markup):
        return text
    parts = split_code(" ".join(str(text).split()))
    return Markup("".join(_span(part) if odd % 2 else _escaped(part) for odd, part in enumerate(parts)))


def split_code(text: str) -> list[str]:
    """Every second part stood between backticks."""
    return _CODE.split(text)


def _span(text: str) -> str:
    # A pipe is spelled one way in a table's code span and another elsewhere; as escaped text it is safe in both.
    return _escaped(text) if "|" in text else f"{code(text)}"


def _escaped(text: str) -> str:
    return _ACTIVE.sub(r"\\\g<0>", text)


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
