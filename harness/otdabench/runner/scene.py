"""A cell's transport, projected on a plane so that it can be drawn."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from otdabench.runner.draw import Draw
from otdabench.runner.method import Outcome
from otdabench.runner.task import Task

_MAX_POINTS = 300


def scene_of(task: Task, draw: Draw, outcome: Outcome) -> dict[str, NDArray[Any]]:
    """The scene of `Store.scene`, on the first two principal axes of rows and anchors."""
    assert outcome.generated
    anchors, labels = outcome.generated.anchors, task.target.labels[draw.classified]
    scored, labels = torch.from_numpy(labels >= 0), labels[labels >= 0]
    rows = outcome.rows.features.cpu()[scored]
    mapped = outcome.fitted.move(outcome.rows).detach().cpu()[scored]
    some = slice(_MAX_POINTS)
    spaced = slice(None, None, -(-len(anchors.points) // _MAX_POINTS))
    points = {"rows": rows[some], "mapped": mapped[some], "anchors": anchors.points[spaced]}
    if anchors.origins is not None:
        points["origins"] = anchors.origins[spaced]
    cloud = torch.cat([points["rows"], points["anchors"].cpu()])
    centre = cloud.mean(dim=0)
    axes = torch.zeros(2, len(centre))
    principal = torch.linalg.svd(cloud - centre, full_matrices=False).Vh[:2]
    axes[: len(principal)] = principal
    return {name: ((each.cpu() - centre) @ axes.T).numpy() for name, each in points.items()} | {
        "row_labels": labels[some],
        "anchor_labels": anchors.labels[spaced].cpu().numpy(),
        "classes": np.array(task.answers),
    }
