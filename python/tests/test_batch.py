import numpy as np
import pytest

import muslin


def test_a_world_has_the_bits_that_it_has_alone(sheet):
    scenes = [muslin.Scene.from_dict(sheet, {"cloth.0.material.density": density}) for density in (0.1, 0.2, 0.3)]
    batch, goals = muslin.Batch(scenes, backend="cpu"), np.array([[0.1, 0.03, 0.1]]) + 0.002 * np.arange(3)[:, None]
    batch.grasp("ball", 0.02)
    batch.move_collider("ball", position=goals)
    batch.step(frames=8)
    for world, scene in enumerate(scenes):
        alone = muslin.Simulation(scene, backend="cpu")
        alone.grasp("ball", 0.02)
        alone.move_collider("ball", position=goals[world])
        alone.step(frames=8)
        assert (batch.positions[world] == alone.positions).all()
        assert (batch.collider_forces[world] == alone.collider_forces).all()


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_worlds_are_reset_singly(sheet, backend):
    batch = muslin.Batch([muslin.Scene.from_dict(sheet)] * 4, backend=backend)
    start = batch.positions
    batch.move_collider("ball", position=(0, 1, 0))
    batch.step(2)
    batch.reset([1])
    batch.reset(
        np.array([False, False, False, True]), [muslin.Scene.from_dict(sheet, {"cloth.0.position": [0, 0.51, 0]})]
    )
    batch.reset([])
    assert batch.frames.tolist() == [2, 0, 2, 0] and not batch.failed.any()
    assert batch.collider_positions[:, 0, 1].tolist() == [1, 0.025, 1, 0.025]
    assert (batch.positions[1] == start[1]).all() and batch.positions[3] == pytest.approx(start[3] + [0, 0.5, 0])
    assert batch.render(-1, (8, 6)).color.shape == (6, 8, 3)


@pytest.mark.filterwarnings("ignore")
def test_a_world_that_blows_up_is_flagged(sheet):
    sheet["solver"] = {"substeps": 40, "allow_unstable": True}
    batch = muslin.Batch([muslin.Scene.from_dict(sheet, {"cloth.0.material.stretch": own}) for own in (20, 1e6)], "cpu")
    batch.step(20)
    assert batch.failed.tolist() == [False, True] and np.isfinite(batch.positions).all()


def test_bad_input_raises(sheet):
    batch = muslin.Batch([sheet] * 2, "cpu")
    for call, words in [
        (lambda: muslin.Batch(muslin.Scene.from_dict(sheet)), "give a list"),
        (lambda: muslin.Batch([sheet, "towel"], "cpu"), "world 1"),
        (lambda: batch.move_collider("ball", np.zeros((3, 3))), r"give \(3,\) or \(2, 3\)"),
        (lambda: batch.reset([2]), "no world 2"),
        (lambda: batch.reset([0, 1], [sheet]), "scenes"),
        (lambda: batch.move_fingers("ball", 0), "no fingers"),
    ]:
        with pytest.raises(muslin.Error, match=words):
            call()
