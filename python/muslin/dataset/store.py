"""The folder of a data set. Every file appears whole or not at all, so a run can be killed at any moment.

A finished item waits in `items/` as a tar file of its own. Once all items of a shard are there, they become that shard.
The shards hold each item's record, so the manifest is only their index.
"""

import io
import json
import os
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import IO, Any

from muslin import Error
from muslin.dataset.plan import Plan
from muslin.dataset.simulate import Result

LOCK = ".lock"


@contextmanager
def staged(path: Path) -> Iterator[IO[bytes]]:
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def write_tar(path: Path, entries: Iterable[tuple[str, bytes]]) -> None:
    with staged(path) as file, tarfile.open(fileobj=file, mode="w") as archive:
        for name, data in entries:
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


def members(path: Path, suffix: str = "") -> Iterator[tuple[str, bytes]]:
    try:
        with tarfile.open(path) as archive:
            for entry in archive:
                if entry.name.endswith(suffix) and (file := archive.extractfile(entry)):
                    yield entry.name, file.read()
    except tarfile.TarError as cause:
        raise Error(f"{path} is damaged: {cause}; remove it, and its items are simulated again") from cause


class Store:
    def __init__(self, folder: Path, plan: Plan) -> None:
        """The caller holds the folder's lock."""
        self._folder, self._size, self._count = folder, plan.shard_size, len(plan)
        self._shards = range(-(-self._count // self._size))
        self._claim(json.loads(json.dumps(plan.describe())))
        (folder / "items").mkdir(exist_ok=True)
        for shard in self._shards:
            self._pack(shard)

    def missing(self) -> list[int]:
        open_shards = [shard for shard in self._shards if not self._shard(shard).exists()]
        return [index for shard in open_shards for index in self._indices(shard) if not self._item(index).exists()]

    def keep(self, result: Result) -> None:
        index = result.record["index"]
        outputs = {"json": json.dumps(result.record).encode(), **result.outputs}
        write_tar(self._item(index), ((f"{index:08}.{extension}", data) for extension, data in outputs.items()))
        self._pack(index // self._size)

    def reopen_failed(self) -> None:
        """Takes each shard with a failed item apart, and drops those items."""
        for shard in self._shards:
            sources = (
                [self._shard(shard)] if self._shard(shard).exists() else list(map(self._item, self._indices(shard)))
            )
            for path in filter(Path.exists, sources):
                records = [json.loads(data) for _, data in members(path, ".json")]
                if any(record["error"] for record in records):
                    self._unpack(path, {record["index"] for record in records if not record["error"]})

    def write_manifest(self) -> list[dict[str, Any]]:
        """Lists the items of the finished shards, and returns the records of those that failed."""
        failed = []
        with staged(self._folder / "manifest.jsonl") as file:
            for path in filter(Path.exists, map(self._shard, self._shards)):
                for _, data in members(path, ".json"):
                    record = {"shard": path.name, **json.loads(data)}
                    file.write(f"{json.dumps(record)}\n".encode())
                    failed += [record] if record["error"] else []
        with suppress(OSError):
            (self._folder / "items").rmdir()
        return failed

    def _claim(self, wanted: dict[str, Any]) -> None:
        path = self._folder / "plan.json"
        if not path.exists():
            if any(entry.name not in (LOCK, f".{path.name}.partial") for entry in self._folder.iterdir()):
                raise Error(f"--out {self._folder}: it holds other files; give an empty or a new folder")
            with staged(path) as file:
                file.write(json.dumps(wanted, indent=1).encode())
        try:
            stored = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as cause:
            raise Error(f"{path} is no plan of a data set: {cause}; give another --out") from cause
        if differing := [key for key in wanted if stored.get(key) != wanted[key]]:
            raise Error(
                f"--out {self._folder}: its data set differs in {', '.join(differing)}; "
                f"repeat the command that {path.name} describes, or give a new folder"
            )

    def _pack(self, shard: int) -> None:
        items = [self._item(index) for index in self._indices(shard)]
        if not self._shard(shard).exists():
            # The last is the likeliest to be missing.
            if not all(item.exists() for item in reversed(items)):
                return
            write_tar(self._shard(shard), (member for item in items for member in members(item)))
        for item in items:
            item.unlink(missing_ok=True)

    def _unpack(self, path: Path, kept: set[int]) -> None:
        for index, own in groupby(members(path), lambda member: int(member[0].partition(".")[0])):
            if index in kept:
                write_tar(self._item(index), own)
        path.unlink()

    def _indices(self, shard: int) -> range:
        return range(shard * self._size, min((shard + 1) * self._size, self._count))

    def _shard(self, shard: int) -> Path:
        return self._folder / f"shard-{shard:06}.tar"

    def _item(self, index: int) -> Path:
        return self._folder / "items" / f"{index:08}.tar"
