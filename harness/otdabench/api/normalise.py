"""Normalising feature rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def standardised(rows: Floats, reference: Floats) -> Floats:
    """Each column less its mean in `reference`, over its sample deviation there, in float64.

    A column that is constant in `reference` becomes 0.
    """
    varies = np.ptp(reference, axis=0) > 0
    spread = reference.std(axis=0, ddof=len(reference) > 1, dtype=np.float64)
    centred: Floats = rows - reference.mean(axis=0, dtype=np.float64)
    scaled: Floats = np.divide(centred, spread, out=np.zeros_like(centred), where=varies)
    return scaled


def unit_length(rows: Floats) -> Floats:
    """Each row over its Euclidean length. A row of zeros stays as it is."""
    lengths = np.linalg.norm(rows.astype(np.float64), axis=1, keepdims=True)
    scaled: Floats = rows / np.where(lengths > 0, lengths, 1)
    return scaled
