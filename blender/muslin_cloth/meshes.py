"""Blender's meshes as arrays, and those as the files that muslin reads."""

import io
import struct
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.floating]
Matrix = NDArray[np.floating]
Indices = NDArray[np.int32]


class Surface(NamedTuple):
    """All of a mesh but its positions."""

    triangles: Indices
    loose_edges: Indices = np.empty((0, 2), np.int32)
    # For each corner of each triangle, if it has any.
    uvs: Points | None = None


def to_muslin(scene: bpy.types.Scene) -> Matrix:
    """From Blender's world to muslin's, which is in m with Y up."""
    size = 1.0 if scene.unit_settings.system == "NONE" else scene.unit_settings.scale_length
    return np.array([[size, 0, 0, 0], [0, 0, size, 0], [0, -size, 0, 0], [0, 0, 0, 1]])


def transform(matrix: Matrix, points: Points) -> Points:
    moved: Points = np.einsum("ij,nj->ni", matrix[:3, :3], points) + matrix[:3, 3]
    return moved


def column(items: bpy.types.bpy_prop_collection, name: str, width: int, kind: type) -> NDArray[Any]:
    values: NDArray[Any] = np.empty(len(items) * width, kind)
    items.foreach_get(name, values)
    return values.reshape(-1, width)


def positions_of(mesh: bpy.types.Mesh) -> Points:
    return column(mesh.vertices, "co", 3, np.float32)


def surface_of(mesh: bpy.types.Mesh) -> Surface:
    edges = column(mesh.edges, "vertices", 2, np.int32)[column(mesh.edges, "is_loose", 1, bool)[:, 0]]
    layer, corners = mesh.uv_layers.active, column(mesh.loop_triangles, "loops", 3, np.int32)
    uvs = column(layer.data, "uv", 2, np.float32)[corners.ravel()] if layer else None
    return Surface(column(mesh.loop_triangles, "vertices", 3, np.int32), edges, uvs)


def weights_of(mesh: bpy.types.Mesh, group: int) -> Points:
    return np.array(
        [next((own.weight for own in vertex.groups if own.group == group), 0.0) for vertex in mesh.vertices]
    )


def write_obj(path: Path, positions: Points, surface: Surface) -> None:
    with path.open("w") as file:
        np.savetxt(file, positions, "v %.9g %.9g %.9g")
        if surface.uvs is None:
            np.savetxt(file, surface.triangles + 1, "f %d %d %d")
        else:
            np.savetxt(file, surface.uvs, "vt %.9g %.9g")
            corners = np.stack([surface.triangles.ravel(), np.arange(len(surface.uvs))], axis=1)
            np.savetxt(file, corners.reshape(-1, 6) + 1, "f %d/%d %d/%d %d/%d")
        np.savetxt(file, surface.loose_edges + 1, "l %d %d")


class PointCache:
    """A PC2 file that is whole after each sample."""

    def __init__(self, path: Path) -> None:
        self.path, self._samples = path, 0
        path.touch()

    def add(self, points: Points) -> None:
        self._samples += 1
        with self.path.open("r+b") as file:
            file.write(struct.pack("<12siiffi", b"POINTCACHE2", 1, len(points), 0, 1, self._samples))
            file.seek(0, io.SEEK_END)
            file.write(points.astype("<f4").tobytes())
