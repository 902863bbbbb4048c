import numpy as np
import pytest

from facekp_training.reshaping.rendering import visible_surface

FACING = np.array([[0, 1, 2], [3, 4, 5]])


def triangles_at(*nearness):
    return np.array([(x, y, z) for z in nearness for x, y in [(-5, -5), (-5, 30), (30, -5)]], float)


@pytest.mark.parametrize("nearness", [(1, 2), (2, 1)])
def test_the_nearer_surface_hides_the_other_in_either_order(nearness):
    vertices = triangles_at(*nearness)
    seen = visible_surface(vertices, FACING, 10).sample(vertices)
    assert seen[:, 2] == pytest.approx([2] * 100)


def test_the_inside_of_the_head_is_not_drawn():
    assert len(visible_surface(triangles_at(1, 2), FACING[:, ::-1], 10).cells) == 0


def test_a_mesh_is_covered_without_gaps_and_sampled_at_cell_centres(model):
    vertices = model.neutral * (2, -2, 1) + (20.5, 20.5, 0)
    surface = visible_surface(vertices, model.triangles, 50)
    assert len(surface.cells) == 30 * 36
    centres = np.column_stack([surface.cells % 50, surface.cells // 50])
    np.testing.assert_allclose(surface.sample(vertices)[:, :2], centres, atol=1e-6)
