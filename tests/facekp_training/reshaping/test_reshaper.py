import cv2
import numpy as np
import pytest

from facekp.errors import InvalidOptionError
from facekp.geometry import extent_xywh, nme
from facekp.labels import read_labels
from facekp.pictures import open_picture
from facekp_training.reshaping import Reshaper, fit_face, reshaped_copies

NOISE = np.random.default_rng(0).integers(0, 256, (260, 300, 3), np.uint8)


def draw(model, points, seed=0, strength=2):
    return Reshaper.for_points(model, points).draw(
        strength=strength, rng=np.random.default_rng(seed)
    )


@pytest.mark.parametrize("roll", [0, 40, 180])
@pytest.mark.parametrize("scale", [0.5, 300])
def test_the_fit_finds_the_pose_at_any_size_and_roll(model, posed, roll, scale):
    points = posed(yaw=15, pitch=-10, roll=roll, scale=scale)
    fit = fit_face(model, points)
    assert fit.error < 0.5
    assert np.degrees(np.arcsin(-fit.camera[2, 0] / scale)) == pytest.approx(15, abs=1)
    mesh = fit.project(model.vertices(fit.identity, fit.expression))
    assert nme(model.landmarks(mesh)[:, :2], points) < 0.5


@pytest.mark.parametrize("seed", range(6))
def test_a_warp_never_folds_and_keeps_points_on_their_pixels(model, posed, seed):
    yaw, pitch, roll = np.random.default_rng(seed).uniform(-1, 1, 3) * (30, 20, 180)
    points = posed(yaw=yaw, pitch=pitch, roll=roll)
    warp = draw(model, points, seed)
    sources = warp.picture(np.dstack(np.indices((260, 300), np.float32)[::-1]))
    moved = warp.points(points)
    assert nme(moved, points) > 1
    shown = cv2.remap(sources, moved[None].astype("f4"), None, cv2.INTER_LINEAR)[0]
    np.testing.assert_allclose(shown, points, atol=0.15)
    assert np.linalg.det(np.stack(np.gradient(sources, axis=(1, 0)), axis=-1)).min() > 0.3


def test_an_absurd_change_is_tamed_before_it_folds(model, posed):
    warp = Reshaper.for_points(model, posed()).warp(np.full(6, 1000.0))
    sources = warp.sources(0, 0, 300, 260)
    assert np.linalg.det(np.stack(np.gradient(sources, axis=(1, 0)), axis=-1)).min() > 0.3


def test_the_background_stays_still_with_no_seam(model, posed):
    warp = draw(model, posed(scale=3))
    changed = np.argwhere((warp.picture(NOISE) != NOISE).any(axis=2))
    assert 30 < np.hypot(*(changed - (130, 150)).T).max() < 65
    shifts = warp.sources(0, 0, 300, 260) - np.dstack(np.indices((260, 300))[::-1])
    assert abs(shifts).max() > 0.5
    assert max(abs(np.diff(shifts, axis=axis)).max() for axis in (0, 1)) < 0.4


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, bool])
def test_a_mask_follows_the_picture_and_gains_no_labels(model, posed, dtype):
    warp = draw(model, posed())
    stripes = np.tile(np.arange(300) // 10 % 2 * 200, (260, 1))
    mask = warp.mask(stripes.astype(dtype))
    assert mask.dtype == dtype
    assert set(mask.ravel()) == set(stripes.astype(dtype).ravel())
    assert ((mask > 0) != (stripes > 0)).mean() > 0.01
    assert ((mask > 0) != (warp.picture(stripes.astype(np.uint8)) > 100)).mean() < 0.001


def test_a_face_larger_than_a_tile_has_no_joins(model, posed):
    warp = draw(model, posed(scale=60, centre=(1024, 600)))
    columns = warp.picture(np.tile(np.arange(1400, dtype=np.float32), (1100, 1)))
    np.testing.assert_allclose(
        columns[:, 99:-99], warp.sources(99, 0, 1202, 1100)[..., 0], atol=0.1
    )


@pytest.mark.parametrize("pixels", [NOISE, NOISE[..., 0], NOISE[..., :1]], ids=["RGB", "grey", "1"])
@pytest.mark.parametrize("centre", [(150, 130), (0, 0), (299, 259), (-900, 40)])
def test_copies_keep_the_picture_shape_wherever_the_face_is(model, posed, pixels, centre):
    rng = np.random.default_rng(0)
    first, second = reshaped_copies(model, pixels, posed(centre=centre), copies=2, rng=rng)
    assert (first[0].shape, first[0].dtype) == (pixels.shape, np.uint8)
    assert nme(first[1], second[1]) > 0.3


def test_strength_0_changes_nothing(model, posed):
    rng = np.random.default_rng(0)
    [(pixels, points)] = reshaped_copies(model, NOISE, posed(), copies=1, strength=0, rng=rng)
    assert np.array_equal(pixels, NOISE)
    assert np.array_equal(points, posed())


@pytest.mark.parametrize(
    "spoil",
    [
        lambda points: np.random.default_rng(0).permutation(points),
        lambda points: points * (-1, 1),
        lambda points: points * (1, 0),
        lambda points: points * 0,
        lambda points: points * np.nan,
    ],
    ids=["shuffled", "mirrored without swapping", "a line", "a dot", "NaN"],
)
def test_points_that_are_no_face_give_no_copies(model, posed, spoil):
    rng = np.random.default_rng(0)
    assert reshaped_copies(model, NOISE, spoil(posed()), copies=1, rng=rng) == []


@pytest.mark.parametrize("strength", [-1, 2.5, np.nan])
def test_a_strength_out_of_range_is_refused(model, posed, strength):
    with pytest.raises(InvalidOptionError, match="from 0 to 2"):
        draw(model, posed(), strength=strength)


def test_real_faces_fit_move_and_stay_on_their_features(ict_model, data_dir, pipeline):
    def served_error(rgb, points):
        return nme(pipeline(rgb, boxes=extent_xywh(points[None])).keypoints[0], points)

    rng = np.random.default_rng(0)
    fits, moves, rises = [], [], []
    for face in read_labels(data_dir / "300w/lfpw/trainset")[::20]:
        rgb, reshaper = (
            open_picture(face.picture).rgb(),
            Reshaper.for_points(ict_model, face.points),
        )
        warp = reshaper.draw(rng=rng)
        moved = warp.points(face.points)
        fits.append(reshaper.fit.error)
        moves.append(nme(moved, face.points))
        rises.append(served_error(warp.picture(rgb), moved) - served_error(rgb, face.points))
    assert np.median(fits) <= 4
    assert np.median(moves) >= 2
    assert np.mean(rises) <= 0.4
