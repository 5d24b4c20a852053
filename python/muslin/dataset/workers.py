"""Hands items to workers, and gives their results in the order in which they finish."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice

from muslin.dataset.plan import Item
from muslin.dataset.simulate import Result, failure, simulate

# An item that takes so many workers with it, such as by using up the memory, is recorded as failed.
ATTEMPTS = 3
DIED = f"its worker died {ATTEMPTS} times, perhaps for lack of memory"


def follow_parent() -> None:
    """A worker leaves Ctrl-C to the command, and ends with it however that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def on_processes(items: Iterator[Item], count: int) -> Generator[Result]:
    """Each process has a pool of its own, since a pool loses all its items when one process dies."""
    running: dict[Future[Result], tuple[ProcessPoolExecutor, Item, int]] = {}

    def start(item: Item, attempt: int = 1, pool: ProcessPoolExecutor | None = None) -> None:
        pool = pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), follow_parent)
        try:
            running[pool.submit(simulate, item)] = pool, item, attempt
        except BrokenProcessPool:
            start(item, attempt)

    try:
        for item in islice(items, count):
            start(item)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                pool, item, attempt = running.pop(future)
                has_died = isinstance(future.exception(), BrokenProcessPool)
                if has_died and attempt < ATTEMPTS:
                    start(item, attempt + 1)
                    continue
                for following in islice(items, 1):
                    start(following, pool=pool)
                error = future.exception()
                yield failure(item, DIED if has_died else repr(error)) if error else future.result()
    finally:
        for process in multiprocessing.active_children():
            process.kill()
