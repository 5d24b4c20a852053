"""One bake: the scene is read on Blender's thread, simulated on another, and only then are the objects changed."""

import shutil
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import bpy
import numpy as np

import muslin
from muslin import Error

from . import caches, setup, stack
from .meshes import PointCache, transform


class Job:
    def __init__(self, context: bpy.types.Context) -> None:
        self._folder, self._backend = caches.folder(), context.scene.muslin.backend
        # Undo replaces Blender's data, and names may change.
        self._scene = context.scene.session_uid
        self._cloths = [(own.session_uid, own.name, stack.outline(own)) for own in setup.participants(context)[0]]
        self._folder.mkdir(exist_ok=True)
        # Beside the caches, so that each takes its place in one step.
        self._scratch = tempfile.TemporaryDirectory(prefix=".baking-", dir=self._folder, ignore_cleanup_errors=True)
        self._reading = setup.read(context, Path(self._scratch.name))
        self._setup: setup.Setup | None = None
        self._thread = threading.Thread(target=self._simulate, daemon=True)
        self._is_stopped = False
        self._error: BaseException | None = None
        self._caches: list[PointCache] = []
        # Those that all caches have.
        self.frames = 0
        self.activity, self.progress = "Reading the scene", 0.0

    @property
    def is_reading(self) -> bool:
        """Meanwhile the scene's frame and modifiers are not the user's."""
        return self._setup is None

    def advance(self, seconds: float) -> bool:
        """Works or waits for about so long, and returns whether it is time to `finish`."""
        if self._is_stopped and not self.frames:
            return True
        deadline = time.monotonic() + seconds
        while self._setup is None:
            try:
                self.progress = next(self._reading)
            except StopIteration as end:
                self._setup, self.activity, self.progress = end.value, "Preparing the cloth", 0.0
                self._thread.start()
            if time.monotonic() > deadline:
                return False
        self._thread.join(max(deadline - time.monotonic(), 0))
        return not self._thread.is_alive()

    def stop(self) -> None:
        """After the frame in progress. Sewing cannot be stopped, and is left to end unseen."""
        self._is_stopped = True

    def finish(self) -> list[str]:
        """Puts the frames on the objects, and returns what there is to say."""
        if self._setup and self._error:
            raise Error(self._setup.explain(self._error)) from self._error
        if not self._setup or self.frames < min(2, len(self._setup.weathers)):
            return ["The bake was stopped before it had a frame, so nothing has changed"]
        found = {own.session_uid: own for own in (*bpy.data.scenes, *bpy.data.objects)}
        for key, name, outline in self._cloths:
            if self._scene not in found or key not in found or stack.outline(found[key]) != outline:
                raise Error(
                    f"{name}: it was removed, or its mesh or modifiers were changed during the bake; bake again"
                )
        paths = [
            shutil.move(cache.path, caches.new_path(own[1]))
            for cache, own in zip(self._caches, self._cloths, strict=True)
        ]
        for (key, *_), path in zip(self._cloths, paths, strict=True):
            stack.play(found[self._scene], found[key], Path(path), self._setup.first_frame)
        last = self._setup.first_frame + self.frames - 1
        return [f"Baked frames {self._setup.first_frame} to {last}", *self._setup.notes]

    def close(self) -> None:
        """However it has ended."""
        self.stop()
        self._reading.close()
        self._scratch.cleanup()
        with suppress(OSError):
            self._folder.rmdir()

    def _simulate(self) -> None:
        """It must not touch Blender's data."""
        assert self._setup
        try:
            self._run(self._setup, Path(self._scratch.name))
        # A panic of the library is no Exception.
        except BaseException as error:
            self._error = error

    def _run(self, own: setup.Setup, folder: Path) -> None:
        simulation = muslin.Simulation(own.scene(folder), self._backend)
        self._caches = [PointCache(folder / f"result-{index}.pc2") for index in range(len(own.matrices))]
        for frame, weather in enumerate(own.weathers):
            if self._is_stopped:
                break
            if frame:
                simulation.set_gravity(weather.gravity)
                simulation.set_wind(weather.wind)
                self._step(simulation, own.first_frame + frame)
            positions = simulation.positions
            for index, (cache, matrices) in enumerate(zip(self._caches, own.matrices, strict=True)):
                vertices = simulation.cloth_vertices(index)
                cache.add(transform(np.linalg.inv(matrices[frame]), positions[vertices.start : vertices.stop]))
            self.frames, self.progress = frame + 1, (frame + 1) / len(own.weathers)
            self.activity = f"Frame {own.first_frame + frame}"
        own.notes += simulation.warnings

    @staticmethod
    def _step(simulation: muslin.Simulation, frame: int) -> None:
        try:
            simulation.step()
        except muslin.BlowUpError as error:
            failed = [name for name in simulation.cloth_names if simulation.cloth_status(name) == "failed"]
            raise Error(
                f"{', '.join(failed)}: it has blown up in frame {frame}; look for what pulls or strikes it there"
            ) from error
