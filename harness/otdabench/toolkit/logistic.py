"""Multinomial logistic regression, solved to convergence."""

import warnings

import torch
from torch import Tensor, nn

from otdabench.api.matrices import in_float64
from otdabench.api.scales import mean_of, pulled_in, without_outliers
from otdabench.errors import Unconverged
from otdabench.toolkit.axes import principal_axes

_MAX_ITERATIONS = 2000
_TOLERANCE = 1e-6
_TYPICAL_CURVATURE = 0.001
"""Of one row's loss near the optimum. It affects the speed only."""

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
    rows = in_float64(features.detach())
    usual = without_outliers(rows)
    centre = mean_of(usual)
    spread = float((usual - centre).norm()) / usual.numel() ** 0.5 or 1.0
    rows = pulled_in(rows) - centre
    rows /= spread
    present, targets = labels.to(rows.device).unique(return_inverse=True)
    row_weights = torch.ones_like(rows[:, 0]) if weights is None else in_float64(weights)

    axes, energies = principal_axes(rows, rows.shape[1], _ROUNDING)
    spanned = energies > 2 * _ROUNDING * energies[-1]
    axes, energies = axes[:, spanned], energies[spanned]
    scales = (_TYPICAL_CURVATURE * energies + 1 / c).rsqrt()
    axes *= scales
    constant = (_TYPICAL_CURVATURE * len(rows)) ** -0.5
    design = nn.functional.pad(rows @ axes, (0, 1), value=constant)
    penalty = nn.functional.pad(scales.square() / c, (0, 1))
    solution = _minimise(design, targets, row_weights, penalty)

    weight = rows.new_zeros(classes, rows.shape[1])
    weight[present] = solution[:, :-1] @ axes.T / spread * rows.any(dim=0)
    bias = rows.new_full((classes,), _ABSENT_LOGIT)
    bias[present] = solution[:, -1] * constant
    layer = nn.Linear(rows.shape[1], classes).requires_grad_(False)
    layer.load_state_dict({"weight": weight, "bias": bias - weight @ centre})
    return layer.to(features)


def _minimise(design: Tensor, targets: Tensor, row_weights: Tensor, penalty: Tensor) -> Tensor:
    """Coefficients, a row a class, for a design whose columns are scaled to like curvature."""
    wanted = nn.functional.one_hot(targets).T.to(design)
    solution = design.new_zeros(len(wanted), design.shape[1])
    tolerance = _TOLERANCE * len(design) ** 0.5
    optimiser = torch.optim.LBFGS(
        [solution],
        max_iter=_MAX_ITERATIONS,
        tolerance_grad=tolerance,
        tolerance_change=0,
        history_size=10,
        line_search_fn="strong_wolfe",
    )

    def objective() -> Tensor:
        log_shares = (solution @ design.T).log_softmax(dim=0)
        solution.grad = ((log_shares.exp() - wanted) * row_weights) @ design + penalty * solution
        entropy = -(log_shares * wanted).sum(dim=0) @ row_weights
        return entropy + (penalty * solution.square()).sum() / 2

    optimiser.step(objective)
    objective()
    if solution.grad is not None and solution.grad.abs().max() > tolerance:
        warnings.warn("logistic regression stopped short of its optimum", Unconverged, stacklevel=2)
    return solution.detach()
