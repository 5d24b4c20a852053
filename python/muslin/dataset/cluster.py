"""The same as `workers`, on a Ray cluster. Its machines share no disk: inputs and results travel through Ray."""

import logging
from collections.abc import Generator, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from muslin import Error
from muslin.dataset.plan import Item
from muslin.dataset.simulate import Result, failure, simulate
from muslin.dataset.workers import ATTEMPTS, DIED

# So many items are handed over for each core, so that none waits and a cluster that scales sees the demand.
ITEMS_A_CORE = 2


def simulate_with(item: Item, paths: list[str], *contents: bytes) -> Result:
    return simulate(item, dict(zip(paths, contents, strict=True)))


def on_ray(items: Iterator[Item], address: str, count: int | None) -> Generator[Result]:
    try:
        ray.init(address=address, logging_level=logging.WARNING, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as cause:
        raise Error(f"--ray {address}: {cause}") from cause
    task, running = ray.remote(simulate_with), dict[Any, Item]()

    @lru_cache(maxsize=64)
    def stored(path: str) -> object:
        return ray.put(Path(path).read_bytes())

    try:
        while True:
            room = count or ITEMS_A_CORE * max(int(ray.cluster_resources().get("CPU", 0)), 1)
            for item in islice(items, max(room - len(running), 0)):
                paths = [path for path, digest in item.files.items() if digest]
                placed = task.options(num_cpus=1, num_gpus=int(item.backend == "gpu"), max_retries=ATTEMPTS - 1)
                running[placed.remote(item, paths, *map(stored, paths))] = item
            if not running:
                return
            (finished,), _ = ray.wait(list(running))
            item = running.pop(finished)
            try:
                yield ray.get(finished)
            except RayTaskError as error:
                yield failure(item, repr(error.cause))
            except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError):
                yield failure(item, DIED)
    except RayError as cause:
        raise ConnectionError(f"the cluster failed: {cause}") from cause
    finally:
        ray.shutdown()
