"""Times the Python package on the fold of the scene `towel`, in a closed loop, beside MuJoCo if that is installed."""

import argparse
import statistics
import time
import timeit
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np
import psutil
from numpy.typing import NDArray

import muslin

FPS, FRAMES, RELEASE_FRAME, SIDE = 60, 150, 120, 25
PICKERS = ("left", "right")
# In m. It takes one corner.
GRASP_RADIUS = 0.015
Points = NDArray[np.floating]


def task() -> tuple[muslin.Scene, Points]:
    """The scene without its keys and pins, and where the keys have the pickers after each frame."""
    keyed = muslin.Simulation("towel", "cpu")
    path = [keyed.collider_positions[:2]]
    for _ in range(FRAMES):
        keyed.step()
        path.append(keyed.collider_positions[:2])
    tables = keyed.scene.to_dict()
    del tables["cloth"][0]["pin"], tables["collider"][0]["key"], tables["collider"][1]["key"]
    return muslin.Scene.from_dict(tables), np.array(path)


def fold(sim: muslin.Simulation | muslin.Batch, path: Points) -> Points:
    sim.reset()
    for picker in PICKERS:
        sim.grasp(picker, GRASP_RADIUS)
    for frame in range(FRAMES):
        for picker, position in zip(PICKERS, path[frame + 1], strict=True):
            sim.move_collider(picker, position)
            if frame == RELEASE_FRAME:
                sim.release_grasp(picker)
        sim.step()
        positions = sim.positions
    return positions


def mujoco_fold(path: Points, substeps: int, iterations: int) -> Callable[[], Points]:
    """The same size, mass, thickness, stretch and friction. Z is up there."""
    import mujoco

    step, turn = 1 / (FPS * substeps), np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    corners, places = (0, SIDE * (SIDE - 1)), path @ turn.T
    soft = f'solref="{2 * step} 1"'
    pickers = [
        f'<body name="p{own}" mocap="true" pos="{x} {y} {z}"><geom size="0.01"/></body>'
        for own, (x, y, z) in enumerate(places[0])
    ]
    grasps = [
        f'<connect body1="towel_{corner}" body2="p{own}" anchor="0 0 0" {soft} solimp="0.999 0.999 0.001"/>'
        for own, corner in enumerate(corners)
    ]
    model = mujoco.MjModel.from_xml_string(f"""
        <mujoco>
          <size memory="1G"/>
          <option timestep="{step}" integrator="discrete" solver="CG" jacobian="sparse"
                  iterations="{iterations}" tolerance="1e-6"/>
          <worldbody>
            <geom type="plane" size="1 1 1" friction="0.8" {soft}/>
            {"".join(pickers)}
            <flexcomp name="towel" type="grid" dim="2" count="{SIDE} {SIDE} 1" spacing="{f"{0.4 / (SIDE - 1)} " * 3}"
                      pos="0 0 0.001" mass="0.064" radius="0.001">
              <elasticity young="{1000 / 5e-4}" poisson="0" thickness="5e-4" damping="1e-3" elastic2d="both"/>
              <contact friction="0.5" {soft} selfcollide="auto"/>
            </flexcomp>
          </worldbody>
          <equality>{"".join(grasps)}</equality>
        </mujoco>""")
    data = mujoco.MjData(model)

    def run() -> Points:
        mujoco.mj_resetData(model, data)
        for frame in range(FRAMES):
            data.eq_active[:] = frame < RELEASE_FRAME
            for substep in range(1, substeps + 1):
                data.mocap_pos[:] = places[frame] + (places[frame + 1] - places[frame]) * substep / substeps
                mujoco.mj_step(model, data)
            positions: Points = data.flexvert_xpos @ turn
        return positions.reshape(SIDE, SIDE, 3).transpose(1, 0, 2)[::-1].reshape(-1, 3)

    return run


def timed(name: str, work: Callable[[], Points], worlds: int = 1, repeats: int = 3) -> float:
    """Prints the median rate and how good the fold is, and returns that rate in frames a second."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        grid = work().reshape(-1, SIDE, SIDE, 3)[0]
        seconds.append(time.perf_counter() - start)
    rate, apart = worlds * FRAMES / statistics.median(seconds), (grid - grid[::-1])[SIDE // 2 + 1 :]
    strain = max(abs(np.linalg.norm(np.diff(grid, axis=axis), axis=2) * (SIDE - 1) / 0.4 - 1).max() for axis in (0, 1))
    print(
        f"{name}: {rate:.1f} frames a second, {rate / FPS:.2f} times real time; the halves end "
        f"{1e3 * np.linalg.norm(apart, axis=2).mean():.1f} mm apart, {(apart[..., 1] < 0).sum()} vertices are "
        f"under the lower one, and the largest strain is {strain:.1%}"
    )
    return rate


def time_calls(scene: muslin.Scene) -> None:
    sim = muslin.Simulation(scene, "cpu")
    ball = {"name": "ball", "shape": "sphere", "radius": 0.1, "position": [0, 1, 0]}
    speck = {"grid": {"particles": [2, 2], "size": [1, 1]}, "self_collision": False}
    least = {
        "world": {"gravity": [0, 0, 0]},
        "solver": {"substeps": 1, "fps": 1e4},
        "cloth": [speck],
        "collider": [ball],
    }
    calls: dict[str, Callable[[], object]] = {
        "a whole step of 4 vertices and one substep": muslin.Simulation(least, "cpu").step,
        "move_collider": partial(sim.move_collider, "left", position=(0, 0.1, 0)),
        "positions": lambda: sim.positions,
        "collider_forces": lambda: sim.collider_forces,
    }
    for name, call in calls.items():
        print(f"{name}: {1e6 * statistics.median(timeit.repeat(call, number=2000, repeat=5)) / 2000:.1f} µs")


def watch_memory(scene: muslin.Scene) -> None:
    for sim in muslin.Simulation(scene, "cpu"), muslin.Batch([scene] * 2, "cpu"):
        sizes = []
        for reset in range(10_001):
            sim.reset()
            if reset % 10 == 0:
                sim.grasp("left", GRASP_RADIUS)
                sim.step()
            if reset in (1000, 10_000):
                sizes.append(psutil.Process().memory_info().rss / 1e6)
        print(f"{type(sim).__name__}: {sizes[0]:.1f} MB after 1,000 resets, and {sizes[1]:.1f} MB after 10,000")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--substeps", type=int, default=4, help="MuJoCo's steps in a frame")
    parser.add_argument("--iterations", type=int, default=25, help="MuJoCo's in a step")
    arguments, (scene, path) = parser.parse_args(), task()
    alone = timed("muslin", partial(fold, muslin.Simulation(scene, "cpu"), path))
    if find_spec("mujoco"):
        peer = timed("MuJoCo", mujoco_fold(path, arguments.substeps, arguments.iterations))
        print(f"muslin is {alone / peer:.1f} times as fast")
    single = timed("one thread", partial(fold, muslin.Simulation(scene, "cpu", threads=1), path))
    batch = timed("a batch of 64", partial(fold, muslin.Batch([scene] * 64, "cpu"), path), 64, repeats=1)
    print(f"the batch is {batch / single:.2f} times as fast as one thread")
    time_calls(scene)
    watch_memory(scene)


if __name__ == "__main__":
    main()
