import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from otdabench.toolkit.augment import cut_out, invert, strong_view, weak_view


@given(st.integers(1, 4), st.sampled_from([1, 3]), st.integers(1, 12), st.integers(1, 12))
def test_views_keep_shape_and_range_and_leave_the_batch_alone(rows, channels, height, width):
    images = torch.rand(rows, channels, height, width)
    before = images.clone()
    for view in weak_view(images, mirror=True), strong_view(images):
        assert view.shape == images.shape
        assert view.min() >= 0 and view.max() <= 1
    assert torch.equal(images, before)


@pytest.mark.parametrize(("mirror", "columns"), [(False, {2, 3, 4, 5, 6}), (True, {2, 6, 9, 13})])
def test_a_weak_view_moves_each_image_by_whole_pixels(mirror, columns):
    dots = torch.zeros(200, 1, 16, 16)
    dots[:, :, 8, 4] = 1
    brightest, position = weak_view(dots, mirror=mirror).flatten(1).max(dim=1)
    reached = set((position % 16).tolist())
    assert brightest.min() > 0.999
    assert reached >= columns
    assert mirror or reached == columns


def test_strong_views_differ_by_row():
    views = strong_view(torch.rand(1, 3, 8, 8).expand(10, -1, -1, -1))
    assert len(views.unique(dim=0)) == 10


def test_inversion_and_cut_out_have_their_stated_shares():
    black = torch.zeros(1000, 1, 10, 10)
    assert invert(black, 0.25).mean().item() == pytest.approx(0.25, abs=0.04)
    painted = (cut_out(torch.full((1000, 1, 100, 100), 0.5)) != 0.5).float().mean(dim=(1, 2, 3))
    assert painted.min() > 0
    assert painted.max().item() == pytest.approx(0.08, abs=0.01)


def test_a_strong_view_of_vectors_swaps_half_of_each_column_between_rows():
    features = torch.arange(5000.0).view(100, 50)
    view = strong_view(features)
    assert torch.equal(weak_view(features), features)
    assert torch.equal(view % 50, features % 50)
    assert (view != features).float().mean().item() == pytest.approx(0.5, abs=0.03)
