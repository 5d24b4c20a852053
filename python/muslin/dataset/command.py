"""The command line of `muslin-dataset`."""

import argparse
import glob
import os
import signal
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm import tqdm

from muslin import Error, Scene
from muslin.dataset.plan import DISTRIBUTIONS, Item, Plan, Variation, parse_values
from muslin.dataset.simulate import Result
from muslin.dataset.store import LOCK, Store
from muslin.dataset.workers import on_processes

FORMATS = ("npz", "npy", "obj", "pc2", "glb", "usda", "png", "gif", "csv")
# An item's name has eight digits.
MAX_ITEMS = 10**8


def positive(text: str, least: int = 1) -> int:
    if not (text.isascii() and text.isdigit() and least <= int(text) <= MAX_ITEMS):
        raise argparse.ArgumentTypeError(f"{text!r} is out of range; use a whole number from {least} to {MAX_ITEMS}")
    return int(text)


def parser() -> argparse.ArgumentParser:
    own = argparse.ArgumentParser(
        prog="muslin-dataset",
        description="Run a scene over sampled values or sewing patterns, and write shards and a manifest. "
        "The same command goes on from where it was stopped.",
        epilog="Exit status: 0 every item has a result or a recorded error; 2 bad input; "
        "1 the run stopped, or all items failed.",
    )
    add = own.add_argument
    add("scene", help="a TOML file, a mesh file, or the name of a built-in scene")
    add("-o", "--out", type=Path, required=True, metavar="FOLDER", help="where the data set goes")
    add("--count", type=positive, default=1, metavar="N", help="the items, or those of each pattern (default: 1)")
    add("--vary", action="append", default=[], metavar="KEY=DISTRIBUTION", help=f"{DISTRIBUTIONS}; repeatable")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="override a value for all items; repeatable")
    add(
        "--patterns",
        type=Path,
        metavar="FOLDER",
        help="each .json file in or under it replaces the scene's first pattern",
    )
    add("--seed", type=int, default=0, help="of the sampled values (default: 0)")
    add("--frames", type=lambda text: positive(text, 0), metavar="N", help="default: the scene's duration")
    add(
        "--every",
        type=lambda text: None if text == "last" else positive(text),
        default=1,
        metavar="N|last",
        help="keep every Nth frame and the last, or only the last",
    )
    add("--format", action="append", choices=FORMATS, help="of each item; repeatable (default: npz)")
    add("--shard-size", type=positive, default=100, metavar="N", help="the items in a shard (default: 100)")
    add("--backend", choices=("cpu", "gpu", "reference"), default="cpu", help="default: cpu, with a core for each item")
    add("--workers", type=positive, metavar="N", help="the items that run at once (default: one for each core)")
    add("--ray", metavar="ADDRESS", help="run on the Ray cluster there, or on the running one for `auto`")
    add("--retry-failed", action="store_true", help="simulate the items again that are recorded as failed")
    return own


def parse_set(text: str) -> tuple[str, object]:
    key, has_value, value = text.partition("=")
    if not has_value:
        raise Error(f"--set {text!r}: write KEY=VALUE, such as solver.integrator=verlet")
    values = parse_values(value)
    return key.strip(), values[0] if len(values) == 1 else value.strip()


def find_patterns(folder: Path, out: Path) -> list[Path]:
    """Hidden files and folders are left out, such as the `._` files that macOS adds to an archive."""
    paths = (folder.absolute() / name for name in glob.glob("**/*", root_dir=folder, recursive=True))  # noqa: PTH207
    found = sorted(path for path in paths if path.suffix.lower() == ".json" and path.is_file())
    if patterns := [path for path in found if path.resolve() != (out / "plan.json").resolve()]:
        return patterns
    raise Error(f"--patterns {folder}: there is no .json file in or under it")


def make_plan(arguments: argparse.Namespace) -> Plan:
    plan = Plan(
        scene=Scene.open(arguments.scene, dict(map(parse_set, arguments.set))),
        variations=[Variation.parse(text) for text in arguments.vary],
        patterns=find_patterns(arguments.patterns, arguments.out) if arguments.patterns else [],
        count=arguments.count,
        seed=arguments.seed,
        frames=arguments.frames,
        every=arguments.every,
        formats=sorted(set(arguments.format or ["npz"])),
        backend=arguments.backend,
        shard_size=arguments.shard_size,
        folder=arguments.out,
    )
    if len(plan) > MAX_ITEMS:
        raise Error(f"--count: that makes {len(plan)} items; use at most {MAX_ITEMS}")
    # A misspelt key or choice would fail item after item.
    values = plan.item(0).values
    choices = [{own.key: value} for own in plan.variations if own.kind == "choice" for value in own.values]
    for choice in choices or [{}]:
        plan.scene.replace(values | choice)
    if plan.folder.is_file():
        raise Error(f"--out {plan.folder}: it is a file; give a folder")
    return plan


def results(items: Iterator[Item], arguments: argparse.Namespace) -> Generator[Result]:
    if not arguments.ray:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return on_processes(items, arguments.workers or cores)
    try:
        from muslin.dataset.cluster import on_ray
    except ImportError as cause:
        raise Error(f"--ray: {cause}; install the extra `ray` of muslin") from cause
    return on_ray(items, arguments.ray, arguments.workers)


def say(text: str) -> None:
    """Names in it cannot steer the terminal."""
    tqdm.write("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text), sys.stderr)


def fill(plan: Plan, store: Store, arguments: argparse.Namespace) -> int:
    if arguments.retry_failed:
        store.reopen_failed()
    missing = store.missing()
    try:
        with (
            closing(results(map(plan.item, missing), arguments)) as finished,
            tqdm(
                total=len(plan),
                initial=len(plan) - len(missing),
                unit="item",
                mininterval=0.1 if sys.stderr.isatty() else 10,
            ) as progress,
        ):
            for result in finished:
                store.keep(result)
                progress.update()
                if error := result.record["error"]:
                    say(f"item {result.record['index']} failed: {error}")
    finally:
        failed = store.write_manifest()
    say(f"{arguments.out} has {len(plan)} items, of which {len(failed)} failed")
    return int(len(failed) == len(plan))


def main(words: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(words)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        plan = make_plan(arguments)
        arguments.out.mkdir(parents=True, exist_ok=True)
        with FileLock(arguments.out / LOCK, timeout=0):
            return fill(plan, Store(plan), arguments)
    except Timeout:
        say(f"error: --out {arguments.out}: another run is writing it; wait for that, or stop it")
    except Error as error:
        say(f"error: {error}")
    except (OSError, KeyboardInterrupt) as cause:
        say(f"error: {str(cause) or 'interrupted'}; the finished items are kept, and the same command goes on")
        return 1
    return 2
