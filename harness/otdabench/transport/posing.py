"""From rows, anchors and labels to a problem that has a solution."""

import warnings

import torch
from torch import Tensor

from otdabench.api.generator import Anchors
from otdabench.api.matrices import solving_device
from otdabench.api.problem import Problem
from otdabench.api.solver import Solver
from otdabench.errors import InputError
from otdabench.transport.shares import estimate_shares

_ROUNDING = 1e-6


def pose(solver: Solver, rows: Tensor, anchors: Anchors, labels: Tensor, known: Tensor) -> Problem:
    """Apply the solver's `mask` and `shares`. Anchors that are left with no mass are dropped."""
    _check(rows, anchors, labels, known)
    device = solving_device(rows.device)
    rows = rows.detach().to(device, torch.promote_types(rows.dtype, torch.float32))
    labels, known = labels.to(device), known.to(device, torch.bool)
    mass = torch.ones(len(anchors.points)) if anchors.mass is None else anchors.mass.detach()
    points, anchor_labels, mass = _with_mass(
        anchors.points.detach().to(rows), anchors.labels.to(device), mass.to(device).double()
    )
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
    labelled = row_classes.bincount(minlength=len(classes)).double() / len(rows)
    unlabelled = 1 - len(row_classes) / len(rows)

    wanted = shares
    if solver.shares == "estimated":
        # Labelled rows are of the right domain, so they are the better guide if each class has one.
        references = (rows[usable], row_classes) if labelled.all() else (points, anchor_classes)
        wanted = labelled + unlabelled * estimate_shares(rows[~usable], *references)
    elif (labelled > shares * (1 - _ROUNDING)).any():
        wanted = labelled + unlabelled * shares
        if (wanted - shares).abs().sum() > _ROUNDING:
            warnings.warn(
                "a class's labelled rows fill its anchors, so each class "
                "gets its labelled rows' mass plus its share of the unlabelled mass",
                stacklevel=3,
            )
    mass = mass * (wanted / shares)[anchor_classes]
    points, anchor_labels, mass = _with_mass(points, anchor_labels, mass)
    row_mass = rows.new_full((len(rows),), 1 / len(rows))
    return Problem(rows, points, row_mass, mass.to(rows), labels, known, anchor_labels, solver.mask)


def _with_mass(points: Tensor, labels: Tensor, mass: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    mass = mass / mass.sum()
    kept = mass > torch.finfo(torch.float32).tiny
    return (points, labels, mass) if kept.all() else (points[kept], labels[kept], mass[kept])


def _listed(labels: Tensor) -> str:
    return ", ".join(map(str, labels.unique().tolist()))


def _check(rows: Tensor, anchors: Anchors, labels: Tensor, known: Tensor) -> None:
    points, mass = anchors.points, anchors.mass
    if rows.ndim != 2 or points.shape[1:] != rows.shape[1:] or not rows.numel() * points.numel():
        raise InputError(
            "rows and anchors must be N×D and M×D, and not empty, "
            f"but are {tuple(rows.shape)} and {tuple(points.shape)}"
        )
    for name, vector, owners in (
        ("labels", labels, rows),
        ("known", known, rows),
        ("the anchors' labels", anchors.labels, points),
        ("the anchors' masses", mass, points),
    ):
        if vector is not None and vector.shape != (len(owners),):
            raise InputError(f"{name} must have shape ({len(owners)},), not {tuple(vector.shape)}")
    if mass is not None and not (mass.isfinite().all() and mass.min() >= 0 and mass.max() > 0):
        raise InputError("the anchors' masses must be finite, not negative, and not all zero")
