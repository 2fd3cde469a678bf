"""Share horizons among the cores. The compiled kernels release the GIL."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numba import config

from holohybrid.arrays import Floats

SMALLEST_SHARE = 32  # horizons; fewer are not worth a thread


def shared(kernel: Callable[[Floats, Floats], Any], origins: Floats, y_H: Floats) -> list[Any]:
    """The arrays that `kernel` returns, each with a row for every horizon."""
    cores = config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    count = min(cores, len(y_H) // SMALLEST_SHARE)
    if count < 2:
        return list(kernel(origins, y_H))
    shares = [np.arange(first, len(y_H), count) for first in range(count)]  # equal in cost
    with ThreadPoolExecutor(count - 1) as pool:
        others = [pool.submit(kernel, origins[share], y_H[share]) for share in shares[1:]]
        parts = [kernel(origins[shares[0]], y_H[shares[0]]), *(job.result() for job in others)]
    order = np.argsort(np.concatenate(shares))
    return [np.concatenate(arrays)[order] for arrays in zip(*parts, strict=True)]
