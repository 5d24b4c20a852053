"""Runs one item, in any process on any machine."""

import math
import os
import tempfile
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from muslin import Error, Recorder, Scene, Simulation
from muslin.dataset.plan import Item, with_paths


@dataclass(frozen=True)
class Result:
    # Its line of the manifest.
    record: dict[str, Any]
    # By format.
    outputs: dict[str, bytes] = field(default_factory=dict)


def heading(item: Item) -> dict[str, Any]:
    return {"index": item.index, "values": item.values, "files": item.files}


def failure(item: Item, error: str) -> Result:
    return Result({**heading(item), "error": error})


def simulate(item: Item, files: dict[str, bytes] | None = None) -> Result:
    """A machine that may lack the item's files is given their bytes by path."""
    if isinstance(item.tables, str):
        return failure(item, item.tables)
    with tempfile.TemporaryDirectory(prefix="muslin-") as name:
        folder = Path(name)
        try:
            copies = {path: write_copy(folder / "inputs", Path(path), data) for path, data in (files or {}).items()}
            return run(item, Scene.from_dict(with_paths(item.tables, copies)), folder)
        except Error as error:
            return failure(item, str(error).replace(str(folder / "inputs"), ""))


def write_copy(folder: Path, path: Path, data: bytes) -> str:
    """It keeps its place among the others, since a glTF file names its buffers."""
    whole = Path(os.path.normpath(path))
    copy = folder / whole.relative_to(whole.anchor)
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(data)
    return str(copy)


def run(item: Item, scene: Scene, folder: Path) -> Result:
    # They go into the record.
    with warnings.catch_warnings(action="ignore"):
        simulation = Simulation(scene, item.backend, threads=1)
    frames = math.floor(scene.duration * scene.fps + 0.5) if item.frames is None else item.frames
    paths = {extension: folder / f"item.{extension}" for extension in item.formats}
    if item.every is None:
        simulation.step(frames)
    with Recorder(simulation, *paths.values()) as recorder:
        while item.every and simulation.frame < frames:
            simulation.step(min(item.every, frames - simulation.frame))
            recorder.record()
    if simulation.has_blown_up:
        raise Error("the cloth has blown up: it has gained energy from nowhere")
    measured = simulation.measure()
    record = {
        **heading(item),
        "error": None,
        "frames": frames,
        "vertices": len(simulation.positions),
        "mean_strain": measured["mean_strain"],
        "max_strain": measured["max_strain"],
        "state_hash": simulation.state_hash,
        "warnings": simulation.warnings,
    }
    return Result(record, {extension: path.read_bytes() for extension, path in paths.items()})
