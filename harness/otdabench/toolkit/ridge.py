"""Ridge regression on fixed rows, with its residuals."""

from functools import cached_property

from torch import Tensor

from otdabench.api.matrices import inner_products, product, row_blocks
from otdabench.transport import ridge


class Ridge(ridge.Ridge):
    """Gives `coefficients(targets)`, and residuals without forming the coefficients."""

    def residual(self, plan: Tensor, points: Tensor) -> Tensor:
        """What the fit leaves of the targets `plan @ points`."""
        plan = plan.to(self.dtype)
        if self._dual:
            if len(points) <= points.shape[1]:
                return product(product(self._inverse, plan), self._penalty * points)
            return product(self._inverse, product(plan, self._penalty * points))
        targets = product(plan, points)
        fitted = product(self._inverse, inner_products(self._columns, targets.T)).T
        for rows in row_blocks(len(plan), points.shape[1], plan.device, least=1024):
            targets[rows] -= inner_products(self._rows[rows], fitted)
        return targets

    def residual_of_rows(self, right: Tensor) -> Tensor:
        """What the fit leaves of the targets `(rows − origin) @ right`."""
        if self._dual:
            return product(self._inverse, product(self._rows, self._penalty * right))
        return product(self._rows, product(self._inverse, self._penalty * right))

    @cached_property
    def _columns(self) -> Tensor:
        return self._rows.T.contiguous()
