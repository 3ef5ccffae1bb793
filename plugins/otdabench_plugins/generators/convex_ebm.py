"""The second paper's easy domain."""

from pydantic import PositiveInt
from torch import Tensor

import otdabench as ob
from otdabench_plugins.generators.energy import Descent, energy_gradient


class ConvexEbm(Descent):
    """Lowers each row's energy under its own label, which for `picnn` is a convex problem.

    The energy is minus the label's logit. Its minimum, where there is one, is the same for a whole
    class, so the descent is cut short, or held near the row by `proximal`.
    """

    name = "convex-ebm"
    version = 2

    steps: PositiveInt = 200
    """Gradient evaluations."""

    proximal: bool = True
    """Minimise f(x) + ‖x − row‖² / 2η, with η = `steps` × `step_size`. For a convex energy that is
    cyclically monotone within each class. If false, take the paper's plain gradient steps."""

    def move(self, model: ob.SourceModel, origins: Tensor, labels: Tensor) -> ob.Anchors:
        points, step_size = origins, self.step_size_for(model, origins, labels)
        for step in range(self.steps):
            gradient = energy_gradient(model, points, labels)
            if self.proximal:
                # Subgradient descent at the rate for a strongly convex function, kinks and all.
                points = points.lerp(origins - self.steps * step_size * gradient, 2 / (step + 2))
            else:
                points = points - step_size * gradient
        return ob.Anchors(points, labels, origins=origins, metrics={"step_size": step_size})
