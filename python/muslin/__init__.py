"""A cloth simulator for any GPU or none.

>>> import muslin
>>> sim = muslin.Simulation(muslin.Scene.open("towel"), backend="cpu")
>>> sim.step(frames=10)
>>> sim.positions.shape
(625, 3)
"""

from muslin._muslin import (
    FABRICS,
    Batch,
    BlowUpError,
    Checkpoint,
    Error,
    Image,
    Recorder,
    Scene,
    Simulation,
    __version__,
)

__all__ = [
    "FABRICS",
    "Batch",
    "BlowUpError",
    "Checkpoint",
    "Error",
    "Image",
    "Recorder",
    "Scene",
    "Simulation",
    "__version__",
]
