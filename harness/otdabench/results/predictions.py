"""What a method answered for each scored row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Predictions:
    """One cell's scored rows. Cells that are scored on the same rows have them in one order."""

    predicted: NDArray[np.int64]
    true: NDArray[np.int64]
    """Class numbers, as `predicted` are."""

    confidence: NDArray[np.float64] | None = None
    """The predicted class's probability, to 1/255, if the method gave probabilities."""

    unknown: int | None = None
    """In an open label space, the number of the class "unknown"."""

    classes: Sequence[str] | None = None
    """The name of each class number. Results of format 1 have none."""

    rows: Sequence[str] | None = None
    """Each row's file name or row number. Results of format 1 have none."""
