"""From rows, anchors and labels to a problem that has a solution."""

import warnings

import torch
from torch import Tensor

from otdabench.api.generator import Anchors
from otdabench.api.matrices import solving_device
from otdabench.api.problem import Problem
from otdabench.api.scales import median_of, radius_of
from otdabench.api.solver import Solver
from otdabench.errors import InputError, Skip
from otdabench.transport.costs import cost_function
from otdabench.transport.shares import estimate_shares

_ROUNDING = 1e-6
_LEAST_MASS = torch.finfo(torch.float32).tiny


def pose(
    solver: Solver,
    rows: Tensor,
    anchors: Anchors,
    labels: Tensor,
    known: Tensor,
    row_mass: Tensor | None = None,
) -> Problem:
    """Apply the solver's `mask`, `shares` and `cost`. Anchors left with no mass are dropped."""
    _check(rows, anchors, labels, known, row_mass)
    function, device = cost_function(solver), solving_device(rows.device)
    rows = rows.detach().to(device, torch.promote_types(rows.dtype, torch.float32))
    if _lie_far_apart(rows, anchors.points.detach().to(rows)):
        rows = rows.double()
    # Labels and masses are settled on the host, since each decision would wait for a GPU.
    weights = (torch.ones(len(rows)) if row_mass is None else row_mass.detach()).cpu().double()
    weights = weights / weights.sum()
    if not ("row_mass" in solver.accepts or (weights == weights[0]).all()):
        raise Skip(f"{solver.name} works with rows of equal mass only")
    labels, known = labels.cpu(), known.cpu().bool()
    mass = torch.ones(len(anchors.points)) if anchors.mass is None else anchors.mass.detach()
    points, anchor_labels = anchors.points.detach().to(device).to(rows), anchors.labels.cpu()
    mass = mass.cpu().double()
    if not (kept := mass / mass.sum() > _LEAST_MASS).all():
        points, anchor_labels, mass = points[kept], anchor_labels[kept], mass[kept]
    mass = mass / mass.sum()
    classes, anchor_classes = anchor_labels.unique(return_inverse=True)
    shares = mass.new_zeros(len(classes)).index_add_(0, anchor_classes, mass)

    usable = known & (solver.mask != "none")
    if (stray := usable & ~torch.isin(labels, classes)).any():
        warnings.warn(
            f"class {_listed(labels[stray])} has no anchor, so {int(stray.sum()):,} labelled "
            "rows count as unlabelled",
            stacklevel=3,
        )
        known, usable = known & ~stray, usable & ~stray
    row_classes = torch.searchsorted(classes, labels[usable].to(classes))
    labelled = torch.zeros_like(shares).index_add_(0, row_classes, weights[usable])
    unlabelled = weights[~usable].sum()

    wanted = shares
    if solver.shares == "estimated":
        # Labelled rows are of the right domain, so they are the better guide if each class has one.
        is_shifted = not labelled.all()
        guides, groups = (points, anchor_classes) if is_shifted else (rows[usable], row_classes)
        rest = rows[~usable], weights[~usable].to(device)
        estimate = estimate_shares(*rest, guides, groups.to(device), is_shifted)
        wanted = labelled + unlabelled * estimate.cpu()
    elif (labelled > shares * (1 - _ROUNDING)).any():
        wanted = labelled + unlabelled * shares
        if (wanted - shares).abs().sum() > _ROUNDING:
            warnings.warn(
                "a class's labelled rows fill its anchors, so each class "
                "gets its labelled rows' mass plus its share of the unlabelled mass",
                stacklevel=3,
            )
    mass = mass * (wanted / shares)[anchor_classes]
    if not (left := mass > _LEAST_MASS).all():
        points, anchor_labels, mass = points[left], anchor_labels[left], mass[left]
        kept = kept.masked_scatter(kept, left)
    masses = weights.to(rows), (mass / mass.sum()).to(rows)
    marks = labels.to(device), known.to(device), anchor_labels.to(device)
    return Problem(rows, points, *masses, *marks, solver.mask, function, kept.to(device))


def _lie_far_apart(rows: Tensor, points: Tensor) -> bool:
    """Whether the sides are so far apart that float32 would round their costs' differences away."""
    shift, radius = median_of(rows).dist(median_of(points)), radius_of(rows).max(radius_of(points))
    return bool((shift > 100 * radius) & (radius > 0))


def _listed(labels: Tensor) -> str:
    return ", ".join(map(str, labels.unique().tolist()))


def _check(
    rows: Tensor, anchors: Anchors, labels: Tensor, known: Tensor, row_mass: Tensor | None
) -> None:
    points, mass = anchors.points, anchors.mass
    if rows.ndim != 2 or points.shape[1:] != rows.shape[1:] or not rows.numel() * points.numel():
        raise InputError(
            "rows and anchors must be N×D and M×D, and not empty, "
            f"but are {tuple(rows.shape)} and {tuple(points.shape)}"
        )
    for name, vector, owners in (
        ("labels", labels, rows),
        ("known", known, rows),
        ("the rows' masses", row_mass, rows),
        ("the anchors' labels", anchors.labels, points),
        ("the anchors' masses", mass, points),
    ):
        if vector is not None and vector.shape != (len(owners),):
            raise InputError(f"{name} must have shape ({len(owners)},), not {tuple(vector.shape)}")
    if mass is not None and not (mass.isfinite().all() and mass.min() >= 0 and mass.max() > 0):
        raise InputError("the anchors' masses must be finite, not negative, and not all zero")
    if row_mass is not None and not (row_mass.isfinite().all() and row_mass.min() > 0):
        raise InputError("the rows' masses must be finite and positive: leave out rows of no mass")
