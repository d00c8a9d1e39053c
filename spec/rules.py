"""Labelled rules. One label names a rule in the spec, in error messages, in the docs and in the cases."""

from dataclasses import dataclass
from types import ModuleType


class InvalidArgument(ValueError):
    """A call breaks a rule of validity. The message starts with the rule's label."""


@dataclass(frozen=True)
class Rule:
    label: str
    text: str

    def require(self, holds: bool, **values: object) -> None:
        """Refuse the call unless the rule holds, showing the values that it is about."""
        if not holds:
            got = ", ".join(f"{name}={value!r}" for name, value in values.items())
            raise InvalidArgument(f"{self.label}: {self.text}; got {got}")


def rules_of(module: ModuleType) -> list[Rule]:
    return [value for value in vars(module).values() if isinstance(value, Rule)]
