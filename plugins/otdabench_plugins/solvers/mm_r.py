"""The reversed maximin solver of the Wasserstein-2 benchmark (Korotin et al., 2021)."""

import torch
from pydantic import PositiveInt

from otdabench_plugins.solvers.dense_icnn import DenseIcnn
from otdabench_plugins.solvers.neural import Cloud, Neural, descend


class MmR(Neural):
    """A potential on the anchors' side, against a map that learns to maximise its conjugate."""

    name = "mm-r"
    version = 2
    convex = False

    steps: PositiveInt = 500
    """Steps of the anchors' potential."""

    inner_steps: PositiveInt = 15
    """Steps of the map after each of those."""

    def train(self, psi: DenseIcnn, phi: DenseIcnn, rows: Cloud, anchors: Cloud) -> None:
        outer, inner = self.optimiser(phi), self.optimiser(psi)
        for _ in self.schedule(self.steps, outer, inner):
            with torch.no_grad():
                moved = psi.push(rows.sample(self.batch_size))
            descend(outer, phi(anchors.sample(self.batch_size)).mean() - phi(moved).mean())
            for _ in range(self.inner_steps):
                x = rows.sample(self.batch_size)
                moved = psi.push(x)
                descend(inner, (phi(moved) - (x * moved).sum(dim=1)).mean())
