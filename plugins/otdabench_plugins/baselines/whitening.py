"""A map of features onto a sphere on which their weak directions count as much as the strong."""

from torch import Tensor
from torch.nn import functional as F

from otdabench.toolkit.axes import principal_axes
from otdabench.toolkit.numerics import mean_of, without_outliers

_ROUNDING = 1e-6
_FLOOR = 2.0
"""Added to each axis's variance, in units of the total variance over the number of rows. So the
fewer the rows, the less their weakest axes, which are then mostly noise, are stretched."""


class Whitening:
    """Projects on the principal axes of `rows`, and divides each by its spread to a `power`.

    The features' origin, unit and orientation make no difference to the angles that result.
    """

    def __init__(self, rows: Tensor, dimensions: int, power: float) -> None:
        rows = without_outliers(rows)
        self._centre = mean_of(rows)
        rows = rows - self._centre
        self._unit = float(rows.abs().max()) or 1.0
        rows /= self._unit
        axes, energies = principal_axes(rows, dimensions, _ROUNDING)
        floor, energies = _FLOOR * energies.sum() / len(rows), energies[-dimensions:]
        scales = (energies + floor).pow(-power / 2)
        self._axes = axes * scales / (scales[-1] * (energies[-1] / len(rows)).sqrt())

    def __call__(self, rows: Tensor) -> Tensor:
        projected = (rows - self._centre) / self._unit @ self._axes
        # One more axis, as long as the first's spread, keeps a row's length in its direction.
        return F.normalize(F.pad(projected, (0, 1), value=1.0))
