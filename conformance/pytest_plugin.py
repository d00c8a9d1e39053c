"""The pytest plug-in. It stays out of every run but `pytest --pyargs opconform.conformance`.

Its options have common names, which would clash with those of users' own test suites.
"""

import pytest

from .environment import use_one_blas_thread


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    if __package__ in args:
        use_one_blas_thread()
        early_config.pluginmanager.import_plugin(f"{__package__}.pytest_entry")
