"""Ridge regression on fixed rows, for many targets."""

import torch
from torch import Tensor

from otdabench.api.matrices import empty, inner_products

_PANEL = 256


class Ridge:
    """Minimises ‖(rows − origin) · W − targets‖² + penalty · ‖W‖².

    Its system is inverted once, on the cheaper side of the rows, and in float64 if the penalty is
    too weak for their own type. Targets must be of its `dtype`.
    """

    def __init__(self, rows: Tensor, origin: Tensor, penalty: float) -> None:
        count, dimensions = rows.shape
        self._rows = torch.sub(rows, origin, out=empty(count, dimensions, rows))
        trace = float(torch.linalg.vector_norm(self._rows, dim=1).double().square().sum())
        if not (well_posed := trace <= 1e5 * penalty):
            self._rows = self._rows.double()
        self.dtype, self._dual = self._rows.dtype, count <= dimensions * (1.5 if well_posed else 1)
        self._penalty = max(penalty, 1e-14 * trace)  # Less would be lost to rounding.
        gram = _lower_gram(self._rows.T if self._dual else self._rows)
        gram.diagonal().add_(self._penalty)
        self._inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram)).mT.contiguous()

    def coefficients(self, targets: Tensor) -> Tensor:
        if self._dual:
            return self._rows.T @ (self._inverse @ targets)
        return self._inverse @ (self._rows.T @ targets)


def _lower_gram(matrix: Tensor) -> Tensor:
    """The lower triangle of `matrix.T @ matrix`, at about half the cost of the whole."""
    rows, gram = matrix.T.contiguous(), matrix.new_zeros(matrix.shape[1], matrix.shape[1])
    for start in range(0, len(gram), _PANEL):
        columns = slice(start, start + _PANEL)
        gram[start:, columns] = inner_products(rows[start:], rows[columns])
    return gram
