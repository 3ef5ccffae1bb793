"""Wasserstein-2 generative networks (Korotin et al., 2019)."""

from pydantic import PositiveFloat, PositiveInt
from torch.nn.functional import mse_loss

from otdabench_plugins.solvers.dense_icnn import DenseIcnn
from otdabench_plugins.solvers.neural import Cloud, Neural, descend


class W2gn(Neural):
    """Two convex potentials, trained together so that their gradients undo each other."""

    name = "w2gn"
    version = 2
    convex = True

    steps: PositiveInt = 2000
    """Training steps."""

    cycle_weight: PositiveFloat | None = None
    """The weight of the mean squared error of both round trips; by default the number of axes."""

    def train(self, psi: DenseIcnn, phi: DenseIcnn, rows: Cloud, anchors: Cloud) -> None:
        weight = self.cycle_weight or rows.points.shape[1]
        optimiser = self.optimiser(psi, phi)
        for _ in self.schedule(self.steps, optimiser):
            x, y = rows.sample(self.batch_size), anchors.sample(self.batch_size)
            pulled = phi.push(y)
            correlation = psi(x).mean() - psi(pulled.detach()).mean()
            cycles = mse_loss(psi.push(pulled), y) + mse_loss(phi.push(psi.push(x)), x)
            descend(optimiser, correlation + weight * cycles)
            psi.make_convex()
            phi.make_convex()
