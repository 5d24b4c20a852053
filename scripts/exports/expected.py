"""What a run simulated, from its NumPy files and its report."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Cloth:
    name: str
    positions: Array  # (frames, vertices, 3), in m with Y up
    triangles: Array  # counted from the cloth's first vertex
    uv: Array


class Run:
    def __init__(self, folder: Path) -> None:
        report = json.loads((folder / "report.json").read_text(encoding="utf-8"))
        archive = np.load(folder / "cloth.npz")
        self.positions: Array = np.load(folder / "cloth.npy")
        self.times: Array = archive["times"]  # in s
        self.triangles: Array = archive["triangles"]
        # A run of no frames does not show its rate, and any will play it.
        self.fps: float = report["frames"] / report["time"] if report["frames"] else 60.0
        self.frames: list[int] = [round(time * self.fps) for time in self.times]
        require(self.positions.shape == (len(self.times), report["particles"], 3), "the .npy has the wrong shape")
        require(np.array_equal(self.positions, archive["positions"]), "the .npy and the .npz differ")

        self.cloths: list[Cloth] = []
        for cloth in report["cloths"]:
            start, end = cloth["first_vertex"], cloth["first_vertex"] + cloth["vertices"]
            own = self.triangles[(start <= self.triangles[:, 0]) & (self.triangles[:, 0] < end)]
            self.cloths.append(
                Cloth(cloth["name"], self.positions[:, start:end], own - start, archive["uv"][start:end])
            )


def require(condition: object, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)


def largest_distance(found: Array, wanted: Array) -> float:
    require(found.shape == wanted.shape, f"found points of shape {found.shape}, not {wanted.shape}")
    return float(np.linalg.norm(found.astype(np.float64) - wanted, axis=-1).max())
