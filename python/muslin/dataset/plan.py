"""Which items a data set has. Each follows from the plan and its index alone."""

import hashlib
import json
import math
import os
import random
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from muslin import Error, Scene

FORMAT_VERSION = 1
DISTRIBUTIONS = "uniform(low, high), log(low, high), integer(low, high) or choice(a, b, ...)"


@dataclass(frozen=True)
class Variation:
    """A key of the scene, and how its values are drawn."""

    key: str
    kind: str
    values: list[Any]

    @staticmethod
    def parse(text: str) -> "Variation":
        found = re.fullmatch(r"\s*([^=\s]+)\s*=\s*(uniform|log|integer|choice)\s*\((.*)\)\s*", text, re.DOTALL)
        if not found:
            raise Error(f"--vary {text!r}: write KEY= and then {DISTRIBUTIONS}")
        variation = Variation(found[1], found[2], parse_values(found[3]))
        try:
            variation.draw(random.Random(0))
        except (TypeError, ValueError, IndexError, OverflowError) as cause:
            raise Error(
                f"--vary {text!r}: give {DISTRIBUTIONS}, where low and high are numbers or equally long lists of them, "
                "low is not above high, and those of log are above 0"
            ) from cause
        return variation

    def draw(self, generator: random.Random) -> object:
        if self.kind == "choice":
            return generator.choice(self.values)
        return self._between(generator, *self.values)

    def _between(self, generator: random.Random, low: Any, high: Any) -> object:  # noqa: ANN401
        if isinstance(low, list):
            return [self._between(generator, *ends) for ends in zip(low, high, strict=True)]
        if not -math.inf < low <= high < math.inf:
            raise ValueError
        if self.kind == "log":
            return math.exp(generator.uniform(math.log(low), math.log(high)))
        return generator.randint(low, high) if self.kind == "integer" else generator.uniform(low, high)


def parse_values(text: str) -> list[Any]:
    """TOML's values with commas between them. A word may go without quotes, and a number without its leading 0."""
    with suppress(tomllib.TOMLDecodeError):
        values: list[Any] = tomllib.loads("values = [" + re.sub(r"(?<![\w./'\"])\.(?=\d)", "0.", text) + "]")["values"]
        return values
    words = text.split(",")
    return [text.strip()] if len(words) == 1 else [value for word in words for value in parse_values(word)]


@dataclass(frozen=True)
class Item:
    """All that a worker needs, but for the bytes of the `files`."""

    index: int
    values: dict[str, Any]
    # With those values, or else why they were refused.
    tables: dict[str, Any] | str
    # The digest of each, by its path.
    files: dict[str, str | None]
    frames: int | None
    every: int | None
    formats: list[str]
    backend: str


@dataclass(frozen=True)
class Plan:
    scene: Scene
    variations: list[Variation]
    patterns: list[Path]
    # For each pattern, if there are any.
    count: int
    seed: int
    # By default, those of each item's duration.
    frames: int | None
    # Without it, only the last frame is kept.
    every: int | None
    formats: list[str]
    backend: str
    shard_size: int
    folder: Path

    def __len__(self) -> int:
        return self.count * max(len(self.patterns), 1)

    def item(self, index: int) -> Item:
        # A generator for each key, so that adding one does not change the others.
        values = {own.key: own.draw(random.Random(f"{self.seed} {index} {own.key}")) for own in self.variations}
        if self.patterns:
            values[self._pattern_key] = str(self.patterns[index // self.count])
        settings = (self.frames, self.every, self.formats, self.backend)
        try:
            scene = self.scene.replace(values)
        except Error as error:
            return Item(index, values, str(error), {}, *settings)
        return Item(index, values, scene.to_dict(), {path: digest(path) for path in files_of(scene)}, *settings)

    def describe(self) -> dict[str, Any]:
        """With the same input files, two plans are equal in this only if they give the same items."""
        flags = ("count", "seed", "frames", "every", "formats", "backend", "shard_size")
        return {
            "version": FORMAT_VERSION,
            "scene": with_paths(self._tables, {path: self.portable(path) for path in files_of(self.scene)}),
            "vary": [vars(variation) for variation in self.variations],
            "patterns": [self.portable(pattern) for pattern in self.patterns],
            **{name: getattr(self, name) for name in flags},
        }

    def portable(self, path: str | Path) -> str:
        """From the data set's folder, so that both can be moved together."""
        return os.path.relpath(Path(path).resolve(), self.folder.resolve())

    @cached_property
    def _tables(self) -> dict[str, Any]:
        return self.scene.to_dict()

    @cached_property
    def _pattern_key(self) -> str:
        for index, cloth in enumerate(self._tables.get("cloth", [])):
            if "file" in cloth.get("sewing_pattern", {}):
                return f"cloth.{index}.sewing_pattern.file"
        raise Error("--patterns: no cloth of the scene has a `sewing_pattern` with a `file` for them to replace")


def with_paths(value: Any, copies: dict[str, str]) -> Any:  # noqa: ANN401
    if isinstance(value, dict):
        return {key: with_paths(item, copies) for key, item in value.items()}
    if isinstance(value, list):
        return [with_paths(item, copies) for item in value]
    return copies.get(value, value) if isinstance(value, str) else value


@cache
def digest(path: str) -> str | None:
    """Its SHA-256, if it can be read."""
    with suppress(OSError), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def files_of(scene: Scene) -> list[str]:
    """With the buffers that its glTF files keep beside them."""
    files = scene.files
    for path in [path for path in files if path.suffix.lower() == ".gltf"]:
        with suppress(OSError, ValueError, KeyError, TypeError):
            uris = [buffer["uri"] for buffer in json.loads(path.read_bytes())["buffers"]]
            files += [path.parent / unquote(uri) for uri in uris if not uri.startswith("data:")]
    return [str(path) for path in files]
