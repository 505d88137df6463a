"""Maps a Cell over an array that is larger than the memory of a local Dask cluster. Needs the extra `dask`.

Cells and Tensors pickle, so Dask sends them to its workers like any other object. Each worker has one core, and msops
keeps to that, because Dask sets OMP_NUM_THREADS for it.
"""

from __future__ import annotations

import argparse
from typing import Any

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster, progress

import msops
from msops import Parameter, Tensor, nn, ops
from msops.runtime.device import available_cpus, thread_count

COLUMNS = 1024
ROWS_PER_BLOCK = 8192  # 32 MB


class Score(nn.Cell):
    """The median over each row of a weighted cosh."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = Parameter(ops.linspace(0.5, 1.5, COLUMNS))

    def construct(self, x: Tensor) -> Tensor:
        return ops.kthvalue(ops.cosh(x * self.weight), COLUMNS // 2, 1).values


def scores_of(block: Any, net: nn.Cell) -> Any:
    return net(msops.from_numpy(block)).asnumpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=4, help="the size of the array (default: 4)")
    rows = max(1, round(parser.parse_args().gigabytes * 2**30 / (4 * COLUMNS)))
    array = da.random.default_rng(0).random((rows, COLUMNS), np.float32, chunks=(ROWS_PER_BLOCK, -1))
    scores = array.map_blocks(scores_of, net=Score(), drop_axis=1, meta=np.empty(0, np.float32))
    options = {"threads_per_worker": 1, "memory_limit": "640 MiB", "dashboard_address": None}
    with LocalCluster(n_workers=min(available_cpus(), 4), **options) as cluster, Client(cluster) as client:
        threads = [*client.run(thread_count).values()]
        print(f"{array.nbytes / 2**30:.1f} GB on {len(threads)} workers of 640 MB, with {sum(threads)} threads in all")
        mean = client.compute(scores.mean())
        progress(mean)
        print(f"\nmean score: {mean.result():.3f}")


if __name__ == "__main__":
    main()
