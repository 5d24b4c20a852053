"""Reads the .npy with NumPy and the .usda with Pixar's library, and compares them."""

import math
import sys
from pathlib import Path

import numpy as np
from expected import Cloth, Run, require
from pxr import Usd, UsdGeom


def check_mesh(prim: Usd.Prim, cloth: Cloth, frames: list[int]) -> None:
    mesh = UsdGeom.Mesh(prim)
    require(prim.GetMetadata("displayName") == cloth.name, f"{prim} has lost its name")
    require(np.array_equal(mesh.GetFaceVertexIndicesAttr().Get(), cloth.triangles.ravel()), "the triangles differ")
    require(list(mesh.GetFaceVertexCountsAttr().Get()) == [3] * len(cloth.triangles), "the face counts differ")
    texture = UsdGeom.PrimvarsAPI(prim).GetPrimvar("st")
    if texture.GetInterpolation() == UsdGeom.Tokens.faceVarying:
        require(len(texture.ComputeFlattened()) == cloth.triangles.size, "not every corner has a UV")
    else:
        require(np.array_equal(texture.ComputeFlattened(), cloth.uv), "the UVs differ")
    require(mesh.GetPointsAttr().GetTimeSamples() == frames, "the time codes are not the frame numbers")
    for frame, positions in zip(frames, cloth.positions, strict=True):
        require(np.array_equal(mesh.GetPointsAttr().Get(frame), positions), f"the points differ in frame {frame}")
        bounds = np.array([positions.min(axis=0), positions.max(axis=0)])
        require(np.array_equal(mesh.GetExtentAttr().Get(frame), bounds), f"the extent differs in frame {frame}")
        lengths = np.linalg.norm(mesh.GetNormalsAttr().Get(frame), axis=1)
        require(len(lengths) == len(positions) and np.allclose(lengths, 1, atol=1e-4), "normals are not of length 1")


def main(folder: Path) -> None:
    run = Run(folder)
    print(f"ok  NumPy {np.__version__}: {run.positions.dtype} of shape {run.positions.shape}")
    stage = Usd.Stage.Open(str(folder / "cloth.usda"))
    require((UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Y", 1), "not in metres, Y up")
    require([stage.GetStartTimeCode(), stage.GetEndTimeCode()] == [run.frames[0], run.frames[-1]], "the range differs")
    require(math.isclose(stage.GetEndTimeCode() / stage.GetTimeCodesPerSecond(), run.times[-1]), "the rate differs")
    meshes = [prim for prim in stage.GetDefaultPrim().GetChildren() if prim.IsA(UsdGeom.Mesh)]
    for prim, cloth in zip(meshes, run.cloths, strict=True):
        check_mesh(prim, cloth, run.frames)
    version = ".".join(map(str, Usd.GetVersion()))
    print(f"ok  USD {version}: {len(run.cloths)} meshes, each with {len(run.frames)} samples that equal the .npy")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
