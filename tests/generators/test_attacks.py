import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, pdist
from torch import nn
from torch.nn.functional import cross_entropy, normalize

import otdabench as ob
from otdabench_plugins.generators.fsgd import Fsgd
from otdabench_plugins.generators.pgd import Pgd


def network(dimensions=5):
    return nn.Sequential(nn.Linear(dimensions, 16), nn.Tanh(), nn.Linear(16, 3))


def gradient(head, points):
    points = points.clone().requires_grad_()
    cross_entropy(head(points), torch.arange(len(points)) % 3, reduction="sum").backward()
    return points.grad


@pytest.mark.parametrize(
    "attack", [Fsgd(epsilon=0.45, steps=10), Pgd(epsilon=0.45, steps=10, random_start=False)]
)
def test_sign_attacks_follow_plain_autograd(episode, attack):
    head, rows = network(), torch.randn(12, 5)
    points = rows
    for _ in range(10):
        points = points - 0.45 / 4 * gradient(head, points).sign()
        points = rows + (points - rows).clamp(-0.45, 0.45)
    anchors = attack.generate(episode(head, rows))
    torch.testing.assert_close(anchors.points, points)
    assert torch.equal(anchors.origins, rows)


def test_the_l2_attack_follows_plain_autograd(episode):
    head, rows = network(), torch.randn(12, 5)
    shift = torch.zeros_like(rows)
    for _ in range(10):
        shift = shift - 0.5 * normalize(gradient(head, rows + shift))
        shift = shift / (shift.norm(dim=1, keepdim=True) / 2).clamp(min=1)
    attack = Pgd(norm="l2", epsilon=2, steps=10, random_start=False)
    torch.testing.assert_close(attack.generate(episode(head, rows)).points, rows + shift)


def test_the_released_variant_follows_plain_autograd(episode):
    head, rows = network(), 2 * torch.rand(12, 5)
    made = episode(head, rows)
    torch.manual_seed(1)
    points = rows
    for _ in range(5):
        probe = points + torch.empty_like(rows).uniform_(-0.45, 0.45)
        points = points - 0.45 * gradient(head, probe).sign()
        points = (rows + (points - rows).clamp(-0.45, 0.45)).clamp(0, 1)
    torch.manual_seed(1)
    attack = Fsgd(epsilon=0.45, steps=5, relative_step=1, jitter=True, clamp=(0, 1))
    torch.testing.assert_close(attack.generate(made).points, points)


def test_a_sure_classifier_does_not_stall_the_attack(episode):
    head, rows = nn.Linear(3, 3, bias=False).requires_grad_(False), torch.eye(3)
    head.weight.copy_(1000 * torch.eye(3))
    assert not gradient(head, rows).any()
    points = Fsgd(epsilon=0.45).generate(episode(head, rows)).points
    torch.testing.assert_close(points, rows + 0.45 * (2 * rows - 1))


@pytest.mark.parametrize(("norm", "order"), [("l2", 2), ("linf", torch.inf)])
def test_a_random_start_is_uniform_in_the_ball(episode, norm, order):
    attack = Pgd(norm=norm, epsilon=2, steps=1, relative_step=1e-9)
    points = attack.generate(episode(network(2), torch.zeros(2000, 2))).points
    lengths = points.norm(order, dim=1)
    assert lengths.max() <= 2 + 1e-6
    assert (lengths < 1).float().mean() == pytest.approx(1 / 4, abs=0.03)


@given(
    attack=st.sampled_from([Fsgd(), Fsgd(jitter=True), Pgd(), Pgd(norm="l2")]),
    seed=st.integers(0, 1000),
    size=st.integers(2, 20),
    dimensions=st.integers(1, 30),
    copies=st.integers(0, 2),
    scale=st.sampled_from([1e-3, 1, 100]),
)
def test_auto_is_the_lemmas_radius(episode, attack, seed, size, dimensions, copies, scale):
    torch.manual_seed(seed)
    distinct = scale * torch.randn(size, dimensions)
    rows = torch.cat([distinct, distinct[:copies]])
    attack = attack.model_copy(update={"epsilon": "auto", "steps": 4})
    anchors = attack.generate(episode(network(dimensions), rows))

    bound = pdist(distinct).min() / 2
    corner = 1 if getattr(attack, "norm", "linf") == "l2" else dimensions**0.5
    assert anchors.metrics == pytest.approx(
        {"epsilon": bound / corner, "epsilon_bound": bound / corner}
    )
    distances = cdist(rows, anchors.points)
    assert np.diag(distances).max() <= bound + 1e-6 * scale
    cost = distances**2
    assert cost.trace() == pytest.approx(cost[linear_sum_assignment(cost)].sum(), rel=1e-4)


def test_auto_is_skipped_where_the_lemma_cannot_hold(episode):
    with pytest.raises(ob.Skip, match="two distinct rows"):
        Fsgd(epsilon="auto").generate(episode(network(), torch.ones(3, 5)))
    with pytest.raises(ob.Skip, match="outside `clamp`"):
        Fsgd(epsilon="auto", clamp=(0, 1)).generate(episode(network(), torch.randn(3, 5)))


@pytest.mark.parametrize("attack", [Fsgd(epsilon=0), Pgd(epsilon=0, norm="l2")])
def test_no_radius_is_no_move(episode, attack):
    rows = torch.randn(6, 5)
    assert torch.equal(attack.generate(episode(network(), rows)).points, rows)


def test_a_falling_clamp_is_refused():
    with pytest.raises(ValidationError, match="lowest, highest"):
        Fsgd(clamp=(1, 0))


def test_the_default_radius_is_a_multiple_of_the_varying_features_deviation(episode):
    rows = torch.tensor([[-4.0, 3, 7], [4, -3, 7]]).repeat(6, 1)
    made, deviation = episode(nn.Linear(3, 3), rows), ((16 + 9) / 2) ** 0.5
    assert Fsgd().generate(made).metrics["epsilon"] == pytest.approx(1.5 * deviation)
    assert Pgd(norm="l2", relative_epsilon=2).generate(made).metrics["epsilon"] == pytest.approx(10)
