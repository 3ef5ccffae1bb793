"""The linear head on a pretrained network: a new one, or the one in the user's weights."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from otdabench_plugins.backbones.weights import State

_RECALL_TO_REORDER = 0.8


class Head(nn.Linear):
    is_trained = False
    why_new = ""
    """Why the classifier in the user's weights was not taken, if there was one."""

    @torch.no_grad()
    def take(self, classifier: State, path: Path) -> None:
        """Become `classifier`, if that is one linear layer with an output for each class."""
        if not classifier:
            return
        parts = {name.rpartition(".")[2]: tensor for name, tensor in classifier.items()}
        weight = parts.get("weight", torch.empty(0))
        if (
            len(parts) < len(classifier)
            or parts.keys() - {"weight", "bias"}
            or weight.shape[1:] != (self.in_features,)
        ):
            self.why_new = f"is not one linear layer on {self.in_features:,} features"
        elif len(weight) != self.out_features:
            self.why_new = f"has {len(weight):,} outputs for the {self.out_features:,} classes"
        else:
            self.weight.copy_(weight)
            self.bias.copy_(parts.get("bias", torch.tensor(0)))
            self.is_trained = True
            return
        self.why_new = f"the head in {path.name} {self.why_new}, so a new head is trained"

    @torch.no_grad()
    def match_classes(self, features: Tensor, labels: Tensor) -> None:
        """Reorder the outputs where source rows show that they were trained in another order.

        Weights do not name their classes, and torchvision, for one, puts class 10 before class 2.
        """
        from scipy.optimize import linear_sum_assignment

        classes = self.out_features
        pairs = labels * classes + self(features).argmax(dim=1)
        counts = pairs.bincount(minlength=classes**2).reshape(classes, classes).cpu()
        recalls = counts / counts.sum(dim=1, keepdim=True).clamp(min=1)
        order = torch.from_numpy(linear_sum_assignment(recalls, maximize=True)[1])
        moved = (order != torch.arange(classes)).nonzero()[:, 0]
        if len(moved) and recalls[moved, order[moved]].mean() >= _RECALL_TO_REORDER:
            self.weight.copy_(self.weight[order])
            self.bias.copy_(self.bias[order])
            warnings.warn(
                f"{len(moved)} outputs of the head in `weights` were in another order than the "
                "classes, and were matched to them on the source's training rows",
                stacklevel=2,
            )
