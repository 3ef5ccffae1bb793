"""Multinomial logistic regression, solved to convergence."""

import math
import warnings
from functools import partial

import torch
from torch import Tensor, nn

from otdabench.api.matrices import (
    empty,
    full_precision,
    in_float64,
    inner_products,
    row_blocks,
    solving_device,
)
from otdabench.api.scales import median_of, outliers, pulled_in
from otdabench.errors import Unconverged
from otdabench.toolkit.axes import principal_axes
from otdabench.toolkit.lbfgs import Lbfgs

_MAX_ITERATIONS = 2000
_PATIENCE = 25
_TOLERANCE = 1e-6
_TYPICAL_CURVATURE = 0.001
_CURVATURE_ALONG_MEAN = 0.00015
"""Of one row's loss near the optimum. These two affect the speed only."""

_ROWS_FOR_FLOAT32 = 2000
"""From this many on, the search is in float32, which is several times as quick."""

_ROUNDING = 1e-12
_ABSENT_LOGIT = -30.0


def fit_logistic(
    features: Tensor, labels: Tensor, classes: int, c: float = 0.1, weights: Tensor | None = None
) -> nn.Linear:
    """The frozen linear layer that minimises Σ weight · cross-entropy + ‖W‖² / 2c.

    The penalty is taken as if all features were divided by one number to a mean variance of 1, so
    their unit does not matter. Outliers are pulled in, and a constant feature gets no weight. A
    class with no row is never predicted.
    """
    rows, centre, spread = _standardised(features.detach())
    present, targets = labels.to(rows.device).unique(return_inverse=True)
    row_weights = torch.ones_like(rows[:, 0]) if weights is None else in_float64(weights).to(rows)

    axes, energies = _axes(rows)
    scales = (_TYPICAL_CURVATURE * energies + 1 / c).rsqrt()
    axes *= scales
    constant = (_TYPICAL_CURVATURE * len(rows)) ** -0.5
    design = empty(len(rows), len(scales) + 1, rows).fill_(constant)
    with full_precision(rows.device):
        for block in row_blocks(len(rows), len(scales), rows.device, least=1024):
            design[block, :-1] = inner_products(rows[block], axes.T.to(rows))
    penalty = nn.functional.pad(scales.square() / c, (0, 1))
    solution = _minimise(design, targets, row_weights, penalty)

    weight = centre.new_zeros(classes, rows.shape[1])
    weight[present] = solution[:, :-1] @ axes.T / spread * rows.any(dim=0)
    bias = centre.new_full((classes,), _ABSENT_LOGIT)
    bias[present] = solution[:, -1] * constant
    layer = nn.Linear(rows.shape[1], classes).requires_grad_(False)
    layer.load_state_dict({"weight": weight, "bias": bias - weight @ centre})
    return layer.to(features)


def _standardised(features: Tensor) -> tuple[Tensor, Tensor, float]:
    """The rows to fit, and the centre and the spread that were taken out of them."""
    rows = features.to(solving_device(features.device))
    is_tall = rows.dtype == torch.float32 and len(rows) >= max(_ROWS_FOR_FLOAT32, rows.shape[1])
    if not (is_tall and 1e-10 < float(rows.amax().max(-rows.amin())) < 1e15):  # Squares must fit.
        rows = rows.double()
    origin, is_usual = median_of(rows), ~outliers(rows)
    is_clean = bool(is_usual.all())
    shifted = empty(len(rows), rows.shape[1], rows)
    rows = torch.sub(rows if is_clean else pulled_in(rows), origin, out=shifted)
    mean = (rows if is_clean else rows[is_usual]).mean(dim=0)
    squares = rows.sub_(mean).norm(dim=1).double().square()[is_usual]
    spread = float(squares.mean() / rows.shape[1]) ** 0.5 or 1.0
    return rows.div_(spread), origin.double() + mean, spread


def _axes(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Orthonormal axes that span the rows, and the rows' sum of squares along each."""
    if rows.dtype == torch.float32:  # These are all the axes, so they need not be exact.
        gram = sum(inner_products(block.T, block.T).double() for block in rows.split(4096))
        energies, axes = torch.linalg.eigh(gram)
        return axes, energies.clamp_min(0)
    axes, energies = principal_axes(rows, rows.shape[1], _ROUNDING)
    spanned = energies > 2 * _ROUNDING * energies[-1]
    return axes[:, spanned], energies[spanned]


def _minimise(design: Tensor, targets: Tensor, row_weights: Tensor, penalty: Tensor) -> Tensor:
    """Coefficients, a row a class, for a design whose columns are scaled to like curvature."""
    counts = targets.bincount()
    means = design.new_zeros(len(counts), len(penalty)).index_add_(0, targets, design).double()
    means /= counts[:, None]
    # A class's loss curves most along its own mean. The optimum's coefficients sum to zero.
    softness = 1 / (_CURVATURE_ALONG_MEAN * len(design))
    stiff = means / (softness + means.square().sum(dim=1, keepdim=True)).sqrt()

    def precondition(flat: Tensor) -> Tensor:
        step = flat.view_as(stiff)
        step = step - stiff * (stiff * step).sum(dim=1, keepdim=True)
        return (step - step.mean(dim=0)).view(-1)

    solution = torch.zeros_like(means).view(-1)
    limits = _TOLERANCE * len(design) ** 0.5, _MAX_ITERATIONS
    # Where float32's rounding stalls the search, float64 finishes it.
    for dtype in dict.fromkeys([design.dtype, torch.float64]):
        objective = partial(_objective, design.to(dtype), targets, row_weights.to(dtype), penalty)
        patience = _PATIENCE if dtype == torch.float32 else _MAX_ITERATIONS
        search = Lbfgs(objective, precondition, "logistic regression")
        with full_precision(design.device):
            solution, done = search.minimise(solution, *limits, patience)
        if done:
            break
    else:
        warnings.warn("logistic regression stopped short of its optimum", Unconverged, stacklevel=2)
    return solution.view(-1, len(penalty))


def _objective(
    design: Tensor, targets: Tensor, row_weights: Tensor, penalty: Tensor, flat: Tensor
) -> tuple[Tensor, Tensor]:
    """The penalised loss and its gradient, summed in float64 over blocks that stay in the cache."""
    solution = flat.view(-1, len(penalty))
    narrow, gradient = solution.to(design), penalty * solution
    value = gradient.view(-1).dot(flat) / 2
    for rows in row_blocks(len(design), len(solution), design.device):
        block, classes, weights = design[rows], targets[None, rows], row_weights[None, rows]
        logits = inner_products(narrow, block)
        logits -= logits.amax(dim=0)
        own = logits.gather(0, classes)
        shares = logits.clamp_min_(_ABSENT_LOGIT).mul_(1 / math.log(2)).exp2_()
        sums = shares.sum(dim=0)
        value += ((sums.log() - own) * weights).sum(dtype=torch.float64)
        residuals = shares.mul_(weights / sums).scatter_add_(0, classes, -weights)
        gradient += inner_products(residuals, block.T)
    return value, gradient.view(-1)
