"""Which items a data set has. Each follows from the plan and its index alone."""

import hashlib
import json
import math
import random
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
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
    """TOML's values with commas between them, or else bare words."""
    try:
        values: list[Any] = tomllib.loads(f"values = [{text}]")["values"]
    except tomllib.TOMLDecodeError:
        return [word.strip() for word in text.split(",")]
    return values


@dataclass(frozen=True)
class Item:
    """All that a worker needs, but for the bytes of the `files`."""

    index: int
    tables: dict[str, Any]
    overrides: dict[str, Any]
    files: list[str]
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

    def __len__(self) -> int:
        return self.count * max(len(self.patterns), 1)

    def item(self, index: int) -> Item:
        # A generator for each key, so that adding one does not change the others.
        overrides = {own.key: own.draw(random.Random(f"{self.seed} {index} {own.key}")) for own in self.variations}
        if self.patterns:
            overrides[self._pattern_key] = str(self.patterns[index // self.count])
        try:
            scene = self.scene.replace(overrides)
        except Error:
            # The worker meets the same error, and it is recorded for this item.
            scene = self.scene
        return Item(
            index, self._tables, overrides, files_of(scene), self.frames, self.every, self.formats, self.backend
        )

    def describe(self) -> dict[str, Any]:
        """Equal for two plans only if they give the same items."""
        paths = files_of(self.scene) + [str(pattern) for pattern in self.patterns]
        return {
            "version": FORMAT_VERSION,
            "scene": self._tables,
            "vary": [vars(variation) for variation in self.variations],
            "files": {
                path: hashlib.sha256(Path(path).read_bytes()).hexdigest() for path in paths if Path(path).is_file()
            },
            **{
                name: getattr(self, name)
                for name in ("count", "seed", "frames", "every", "formats", "backend", "shard_size")
            },
        }

    @cached_property
    def _tables(self) -> dict[str, Any]:
        return self.scene.to_dict()

    @cached_property
    def _pattern_key(self) -> str:
        for index, cloth in enumerate(self._tables.get("cloth", [])):
            if "file" in cloth.get("sewing_pattern", {}):
                return f"cloth.{index}.sewing_pattern.file"
        raise Error("--patterns: no cloth of the scene has a `sewing_pattern` with a `file` for them to replace")


def files_of(scene: Scene) -> list[str]:
    """With the buffers that its glTF files keep beside them."""
    files = scene.files
    for path in [path for path in files if path.suffix.lower() == ".gltf"]:
        with suppress(OSError, ValueError, KeyError, TypeError):
            uris = [buffer["uri"] for buffer in json.loads(path.read_bytes())["buffers"]]
            files += [path.parent / unquote(uri) for uri in uris if not uri.startswith("data:")]
    return [str(path) for path in files]
