"""Ridge regression on fixed rows, with its residuals."""

from torch import Tensor

from otdabench.api.matrices import plan_product
from otdabench.transport import ridge


class Ridge(ridge.Ridge):
    """Gives `coefficients(targets)`, and residuals without forming the coefficients."""

    def residual(self, plan: Tensor, points: Tensor) -> Tensor:
        """What the fit leaves of the targets `plan @ points`."""
        plan = plan.to(self.dtype)
        if self._dual:
            return plan_product(plan.T.contiguous(), self._inverse).T @ (self._penalty * points)
        targets = plan_product(plan, points)
        if len(points) < self._rows.shape[1]:
            moments = plan_product(plan.T.contiguous(), self._rows).T @ points
        else:
            moments = self._rows.T @ targets
        return targets.addmm_(self._rows, self._inverse @ moments, alpha=-1)

    def residual_of_rows(self, right: Tensor) -> Tensor:
        """What the fit leaves of the targets `(rows − origin) @ right`."""
        if self._dual:
            return self._inverse @ (self._rows @ (self._penalty * right))
        return self._rows @ (self._inverse @ (self._penalty * right))
