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
from muslin.dataset.plan import Plan, digest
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


def damaged(path: Path, cause: object) -> Error:
    return Error(f"{path} is damaged: {cause}; remove it, and its items are simulated again")


def members(path: Path, suffix: str = "") -> Iterator[tuple[str, bytes]]:
    try:
        with tarfile.open(path) as archive:
            for entry in archive:
                if entry.name.endswith(suffix) and (file := archive.extractfile(entry)):
                    yield entry.name, file.read()
    except tarfile.TarError as cause:
        raise damaged(path, cause) from cause


class Store:
    def __init__(self, plan: Plan) -> None:
        """The caller holds the folder's lock."""
        self._plan, self._folder, self._size, self._count = plan, plan.folder, plan.shard_size, len(plan)
        self._shards = range(-(-self._count // self._size))
        self._claim(json.loads(json.dumps(plan.describe())))
        (self._folder / "items").mkdir(exist_ok=True)
        for shard in self._shards:
            self._pack(shard)
        for path, records in self._records():
            for record in (record for record in records if not record["error"]):
                for name in (
                    name for name, known in record["files"].items() if digest(str(self._folder / name)) != known
                ):
                    raise Error(
                        f"{name} has changed since item {record['index']} in {path} was made; "
                        "restore it, or give a new --out"
                    )

    def missing(self) -> list[int]:
        open_shards = [shard for shard in self._shards if not self._shard(shard).exists()]
        return [index for shard in open_shards for index in self._indices(shard) if not self._item(index).exists()]

    def keep(self, result: Result) -> None:
        index = result.record["index"]
        files = {self._plan.portable(path): own for path, own in result.record["files"].items()}
        # The record comes last, so a file that is cut short lacks one.
        outputs = {**result.outputs, "json": json.dumps(result.record | {"files": files}).encode()}
        write_tar(self._item(index), ((f"{index:08}.{extension}", data) for extension, data in outputs.items()))
        self._pack(index // self._size)

    def reopen_failed(self) -> None:
        """Takes each shard with a failed item apart, and drops those items."""
        for path, records in self._records():
            if any(record["error"] for record in records):
                self._unpack(path, {record["index"] for record in records if not record["error"]})

    def write_manifest(self) -> list[dict[str, Any]]:
        """Lists the items of the finished shards, and returns the records of those that failed."""
        failed = []
        with staged(self._folder / "manifest.jsonl") as file:
            for path, records in self._records():
                for record in records if path.parent == self._folder else []:
                    file.write(f"{json.dumps({'shard': path.name, **record})}\n".encode())
                    failed += [record] if record["error"] else []
        with suppress(OSError):
            (self._folder / "items").rmdir()
        return failed

    def _records(self) -> Iterator[tuple[Path, list[dict[str, Any]]]]:
        """Those of each finished shard, and of each item that waits for its shard."""
        for shard in self._shards:
            whole, indices = self._shard(shard), self._indices(shard)
            for path, held in (
                [(whole, list(indices))] if whole.exists() else [(self._item(own), [own]) for own in indices]
            ):
                if path.exists():
                    records = [json.loads(data) for _, data in members(path, ".json")]
                    if [record["index"] for record in records] != held:
                        raise damaged(path, "it is cut short")
                    yield path, records

    def _claim(self, wanted: dict[str, Any]) -> None:
        path = self._folder / "plan.json"
        if not path.exists():
            if any(not entry.name.startswith(".") for entry in self._folder.iterdir()):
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
