"""All that a method may see of one cell."""

from dataclasses import dataclass
from typing import Literal

import torch

from otdabench.api.model import SourceModel
from otdabench.api.rows import LabelledRows, Rows


@dataclass(frozen=True)
class Episode:
    """One task, source model and draw of labelled rows. It holds no test label.

    The random generators of torch, NumPy and Python are seeded from `seed` before a plugin runs.
    """

    model: SourceModel
    source: LabelledRows
    """The train split of the source, or of all the sources."""

    labelled: LabelledRows
    """The target rows drawn with their labels. Empty with 0 shots."""

    unlabelled: Rows
    """Target rows to adapt to, shuffled. Empty under `evaluation: labelled-only`."""

    classes: int
    seed: int
    label_space: Literal["shared", "partial", "open"] = "shared"
    """Under `partial` the target may lack some of the classes. Under `open` it has others too."""

    @property
    def device(self) -> torch.device:
        return self.model.device
