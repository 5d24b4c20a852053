import subprocess
import sys

import pytest

import muslin


@pytest.fixture
def sheet():
    """The tables of a small, soft sheet just above a floor, with a ball beside it."""
    return {
        "cloth": [
            {
                "name": "sheet",
                "grid": {"particles": [5, 5], "size": [0.2, 0.2]},
                "position": [0, 0.01, 0],
                "material": {"stretch": 20, "shear": 2, "density": 0.2},
            }
        ],
        "collider": [
            {"name": "ball", "shape": "sphere", "radius": 0.01, "position": [0.1, 0.025, 0.1]},
            {"name": "floor", "shape": "plane"},
        ],
    }


@pytest.fixture
def sim(sheet):
    return muslin.Simulation(muslin.Scene.from_dict(sheet), backend="cpu")


@pytest.fixture
def command():
    def run(*words):
        return subprocess.run(
            [sys.executable, "-m", "muslin", *map(str, words)], capture_output=True, text=True, timeout=120
        )

    return run
