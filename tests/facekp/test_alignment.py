import cv2
import numpy as np
import pytest

from facekp import align_faces, open_picture
from facekp.alignment import ARCFACE_POINTS
from facekp.errors import InvalidOptionError
from facekp.geometry import transform_points


@pytest.fixture(scope="module")
def faces(pipeline, group_photo):
    return pipeline(group_photo, max_faces=4)


def test_portraits_have_level_eyes_and_the_face_in_the_middle(group_photo, faces):
    crops, transforms = align_faces(group_photo, faces, size=200)
    assert (crops.shape, crops.dtype) == ((4, 200, 200, 3), np.uint8)
    points = transform_points(transforms, faces.keypoints)
    across = points[:, 42:48].mean(axis=1) - points[:, 36:42].mean(axis=1)
    np.testing.assert_allclose(across[:, 1], 0, atol=0.01)
    assert (across[:, 0] > 30).all()
    np.testing.assert_allclose((points.min(axis=1) + points.max(axis=1)) / 2, 99.5, atol=0.01)


@pytest.mark.parametrize("preset", ["portrait", "arcface"])
def test_the_transform_reproduces_the_crop_and_does_not_stretch(group_photo, faces, preset):
    crops, transforms = align_faces(group_photo, faces, size=224, preset=preset)
    for crop, transform in zip(crops, transforms, strict=True):
        rgb = open_picture(group_photo).rgb()
        again = cv2.warpAffine(
            rgb, transform, (224, 224), flags=cv2.INTER_CUBIC, borderValue=(128,) * 3
        )
        assert np.abs(again.astype(int) - crop).mean() < 2
        (a, b, _), (c, d, _) = transform
        assert (a, b) == pytest.approx((d, -c))


@pytest.mark.parametrize(("size", "scale"), [(None, 1), (224, 2)])
def test_the_arcface_preset_fits_five_points_to_the_template(group_photo, faces, size, scale):
    crops, transforms = align_faces(group_photo, faces, size=size, preset="arcface")
    assert crops.shape == (4, 112 * scale, 112 * scale, 3)
    template = (ARCFACE_POINTS + 0.5) * scale - 0.5
    for points, transform in zip(faces.keypoints, transforms, strict=True):
        five = [points[36:42].mean(axis=0), points[42:48].mean(axis=0), *points[[30, 48, 54]]]
        equations = [row for x, y in five for row in ([x, -y, 1, 0], [y, x, 0, 1])]
        a, b, right, down = np.linalg.lstsq(np.array(equations), template.ravel())[0]
        np.testing.assert_allclose(transform, [[a, -b, right], [b, a, down]], atol=1e-3)


def test_a_sideways_photo_gives_the_same_upright_crop(pipeline, hopper):
    rgb = open_picture(hopper).rgb()
    upright, sideways = (
        align_faces(picture, pipeline(picture), size=48).crops for picture in (rgb, np.rot90(rgb))
    )
    assert np.abs(upright.astype(int) - sideways).mean() < 8


def test_no_faces_give_no_crops(group_photo, faces):
    crops, transforms = align_faces(group_photo, faces[:0])
    assert (crops.shape, transforms.shape) == ((0, 256, 256, 3), (0, 2, 3))


@pytest.mark.parametrize("options", [{"size": 0}, {"size": 10**6}, {"size": 99.5}, {"preset": "x"}])
def test_a_bad_option_is_named(group_photo, faces, options):
    with pytest.raises(InvalidOptionError, match=next(iter(options))):
        align_faces(group_photo, faces, **options)


def test_faces_of_another_picture_are_refused(hopper, faces):
    with pytest.raises(InvalidOptionError, match="960×720"):
        align_faces(hopper, faces)
