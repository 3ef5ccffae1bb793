"""Principal axes."""

import torch
from torch import Tensor

from otdabench.api.matrices import in_float64


def principal_axes(rows: Tensor, most: int, floor: float) -> tuple[Tensor, Tensor]:
    """Up to `most` principal axes of centred rows, as columns, and the energy along every axis.

    An energy is the rows' sum of squares, raised to `floor` times the largest if it is less.
    Both are in rising order. An axis at the floor has an arbitrary direction, and may be short.
    """
    wide = len(rows) < rows.shape[1]
    energies, vectors = torch.linalg.eigh(in_float64(rows @ rows.T if wide else rows.T @ rows))
    energies = energies.clamp_min(floor * (float(energies[-1]) or 1.0)).to(rows)
    vectors = vectors[:, -most:].to(rows)
    return (rows.T @ (vectors / energies[-most:].sqrt()) if wide else vectors), energies
