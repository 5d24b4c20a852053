"""Records how a mesh moves, as the cheapest collider that does the same: still, with keys, or with a point cache."""

from pathlib import Path
from typing import Any

import mathutils
import numpy as np

from muslin import Error

from .meshes import Indices, Matrix, PointCache, Points, Surface, transform, write_obj

# Blender's matrices are in single precision.
RIGID_TOLERANCE = 1e-5
# In radians.
MAX_DETOUR = 0.02


class Motion:
    def __init__(self, name: str, stem: Path, triangles: Indices) -> None:
        """Its files get the name of `stem`."""
        self.name, self._stem, self._triangles = name, stem, triangles
        self._first: Points = np.empty((0, 3))
        self._matrices: list[Matrix] = []
        self._cache: PointCache | None = None

    def add(self, points: Points, matrix: Matrix) -> None:
        """For the next frame: its vertices in its own axes, and the matrix from those to muslin's world."""
        if not self._matrices:
            self._first = points
        if not self._cache and not np.array_equal(points, self._first):
            self._start_cache()
        self._matrices.append(matrix)
        if self._cache:
            self._cache.add(transform(matrix, points))

    def is_still(self) -> bool:
        return not self._cache and all(np.array_equal(matrix, self._matrices[0]) for matrix in self._matrices)

    def collider(self, fps: float, worn_pose: Points | None = None) -> dict[str, Any]:
        """Writes its mesh, and returns its table. A wearer has the pose that its garments are modelled on."""
        first, mesh = self._matrices[0], {"file": Path(self._stem.with_suffix(".obj").name)}
        table: dict[str, Any] = {"name": self.name, "shape": "mesh", "mesh": mesh}
        start = transform(first, self._first)
        pose = start if worn_pose is None else worn_pose
        if pose.shape != start.shape:
            raise Error(f"{self.name}: it has other vertices in its rest pose; set Modelled On to First Frame")
        if not (self.is_still() and np.array_equal(pose, start)):
            if worn_pose is None and (keys := self._keys(fps)):
                table["key"], pose = keys, start - first[:3, 3]
            else:
                mesh["cache"] = Path((self._cache or self._start_cache()).path.name)
        is_mirrored = np.linalg.det(first) < 0
        write_obj(
            self._stem.with_suffix(".obj"), pose, Surface(self._triangles[:, ::-1] if is_mirrored else self._triangles)
        )
        return table

    def _start_cache(self) -> PointCache:
        self._cache = PointCache(self._stem.with_suffix(".pc2"))
        for matrix in self._matrices:
            self._cache.add(transform(matrix, self._first))
        return self._cache

    def _keys(self, fps: float) -> list[dict[str, Any]]:
        """There are none unless it moves rigidly."""
        if self._cache:
            return []
        back, angles, keys = np.linalg.pinv(self._matrices[0][:3, :3]), mathutils.Euler(), []
        for frame, matrix in enumerate(self._matrices):
            turn = matrix[:3, :3] @ back
            if not np.allclose(turn @ turn.T, np.eye(3), 0, RIGID_TOLERANCE) or np.linalg.det(turn) < 0:
                return []
            before, angles = angles, mathutils.Matrix(turn.tolist()).to_euler("XYZ", angles)
            # Near gimbal lock, angles that are interpolated would take a detour.
            middle = mathutils.Euler(np.add(before, angles) / 2).to_quaternion()
            if abs(middle.dot(before.to_quaternion().slerp(angles.to_quaternion(), 0.5))) < np.cos(MAX_DETOUR / 2):
                return []
            keys.append({"time": frame / fps, "position": matrix[:3, 3], "rotation": np.degrees(angles)})
        return keys
