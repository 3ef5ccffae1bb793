"""Checks on what datasets, generators and baselines return, for runs and the conformance kit."""

import numpy as np
import torch
from torch import Tensor

from otdabench.api.baseline import Classifier
from otdabench.api.dataset import Domain, Split, name_key
from otdabench.api.generator import Anchors
from otdabench.api.inputs import Inputs
from otdabench.errors import ContractError


def checked_domain(domain: object) -> Domain:
    if not isinstance(domain, Domain):
        raise ContractError(
            f"`load` returned {type(domain).__name__}: return `ob.Domain(classes, train)`"
        )
    classes = [str(name) for name in domain.classes]
    if len(set(map(name_key, classes))) < len(classes):
        raise ContractError(f"two classes have one name, letter case aside, in {classes}")
    _check_split(domain.train, len(classes))
    if domain.test is not None:
        _check_split(domain.test, len(classes))
        train, test = domain.train.inputs.shape, domain.test.inputs.shape
        if train != test:
            raise ContractError(f"train rows have shape {train}, but test rows {test}")
    return domain


def checked_anchors(
    anchors: object, dimensions: int, classes: int, device: torch.device
) -> Anchors:
    """The anchors as plain float32 tensors on `device`."""
    if not isinstance(anchors, Anchors):
        raise ContractError(
            f"`generate` must return otdabench.Anchors, not {type(anchors).__name__}"
        )

    def floats(name: str, value: Tensor, *shape: int) -> Tensor:
        tensor = torch.as_tensor(value).detach().to(device, torch.float32)
        if tensor.shape != shape or not tensor.isfinite().all():
            raise ContractError(
                f"the anchors' {name} must be finite and of shape {shape}, one for each label; "
                f"their shape is {tuple(tensor.shape)}"
            )
        return tensor

    labels = _checked_labels("the anchors' labels", anchors.labels, classes).to(device)
    if not (count := len(labels)):
        raise ContractError("there are no anchors; raise otdabench.Skip where none can be made")
    mass = None if anchors.mass is None else floats("masses", anchors.mass, count)
    if mass is not None and (mass.min() < 0 or mass.sum() <= 0):
        raise ContractError("the anchors' masses must not be negative, nor all zero")
    origins = anchors.origins
    return Anchors(
        points=floats("points", anchors.points, count, dimensions),
        labels=labels,
        mass=mass,
        origins=None if origins is None else floats("origins", origins, count, dimensions),
        metrics={str(name): float(value) for name, value in anchors.metrics.items()},
    )


def checked_classifier(classifier: Classifier) -> Classifier:
    if not callable(classifier):
        raise ContractError("`fit` gives no function: return one from rows to class numbers")
    return classifier


def checked_predictions(answers: Tensor, rows: int, classes: int) -> tuple[Tensor, Tensor | None]:
    """A classifier's answers as class numbers, and as probabilities if it gave those."""
    answers, probabilities = torch.as_tensor(answers).detach(), None
    if answers.ndim == 2 and answers.is_floating_point():
        probabilities, answers = answers.float(), answers.argmax(dim=1)
        sums_to_one = ((probabilities.sum(dim=1) - 1).abs() < 0.02).all()
        if probabilities.shape[1] != classes or not sums_to_one or (probabilities < 0).any():
            raise ContractError(
                f"predictions must be one class number for each row, or N×{classes} probabilities "
                "whose rows sum to 1: take the softmax or the argmax of logits"
            )
    predictions = _checked_labels("predictions", answers, classes)
    if len(predictions) != rows:
        raise ContractError(
            f"it gives {len(predictions):,} predictions for {rows:,} rows: classify the rows that "
            "the function is called with, which need not be `episode.unlabelled`"
        )
    return predictions, probabilities


def _check_split(split: Split, classes: int) -> None:
    labels, inputs = np.asarray(split.labels), split.inputs
    if not isinstance(inputs, Inputs):
        raise ContractError("the rows are bare: wrap them in `ob.Arrays` or `ob.Pictures`")
    if labels.shape != (len(inputs),) or not len(inputs):
        raise ContractError(
            f"{len(inputs):,} rows have labels of shape {labels.shape}: give each split rows, and "
            "a flat array of one label a row"
        )
    if split.names is not None and len(split.names) != len(labels):
        raise ContractError(f"{len(labels):,} rows have {len(split.names):,} names")
    if labels.dtype.kind not in "iu" or labels.min() < 0 or labels.max() >= classes:
        raise ContractError(
            f"labels must be integers from 0 to {classes - 1}: number them by "
            "`np.unique(labels, return_inverse=True)`, or subtract 1"
        )


def _checked_labels(what: str, labels: Tensor, classes: int) -> Tensor:
    labels = torch.as_tensor(labels)
    if labels.ndim != 1 or labels.is_floating_point() or ((labels < 0) | (labels >= classes)).any():
        raise ContractError(
            f"{what} must be one class number for each row, from 0 to {classes - 1}; "
            f"they are {labels.dtype} of shape {tuple(labels.shape)}"
        )
    return labels.long()
