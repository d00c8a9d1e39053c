"""Settings that must be made before NumPy is imported."""

import os


def use_one_blas_thread() -> None:
    """Cases already run side by side, and OpenBLAS's spinning threads would double the time. Workers inherit this."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
