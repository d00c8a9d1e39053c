"""What is particular to each op. The machinery reaches it only through `OPS`.

An op in `opconform.spec.OPS` has a package here of the same name, with these modules:

    cases    `cases()` yields its Cases
    judge    `JUDGE` is its Judge
    fuzz     `steps()` is a Hypothesis strategy for the Steps of valid calls
    faults*  wrong kernels, marked with `catalogue.fault`
    sound    sound kernels, marked with `catalogue.sound`

Each is imported when first needed, so that rerunning one case is quick.
"""

import importlib
import pkgutil
from functools import cached_property
from typing import Any

from opconform import spec

from ..case import Case
from ..catalogue import Kernel
from ..judge import Judge


class Op:
    def __init__(self, name: str) -> None:
        self.name = name
        self.spec = spec.OPS[name]

    def _module(self, part: str) -> Any:
        return importlib.import_module(f"{__name__}.{self.name}.{part}")

    @cached_property
    def judge(self) -> Judge:
        return self._module("judge").JUDGE

    @cached_property
    def cases(self) -> list[Case]:
        return list(self._module("cases").cases())

    @cached_property
    def kernels(self) -> list[Kernel]:
        package = importlib.import_module(f"{__name__}.{self.name}")
        parts = [part.name for part in pkgutil.iter_modules(package.__path__) if part.name.startswith("faults")]
        members = [value for part in (*parts, "sound") for value in vars(self._module(part)).values()]
        return [member for member in members if isinstance(member, Kernel)]

    def steps(self) -> Any:
        return self._module("fuzz").steps()


OPS = {name: Op(name) for name in spec.OPS}
