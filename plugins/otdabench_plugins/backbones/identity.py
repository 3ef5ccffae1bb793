"""The rows as their own features."""

from pydantic import PositiveFloat, PositiveInt
from torch import nn

import otdabench as ob
from otdabench.toolkit.logistic import fit_logistic
from otdabench_plugins.backbones.flat import flat_format


class Identity(ob.Backbone):
    """A linear head on the rows as given: feature vectors, or an image's pixels in [0, 1]."""

    name = "identity"
    version = 1

    image_size: PositiveInt | None = None
    """The side that images are resized to; by default the source's own."""

    c: PositiveFloat = 0.1
    """The inverse strength of the head's L2 penalty, on features scaled to a mean variance of 1."""

    def build(self, shape: ob.RowShape, classes: int) -> ob.SourceModel:
        image_format, dimensions = flat_format(shape, self.image_size)
        return ob.SourceModel(nn.Flatten(), nn.Linear(dimensions, classes), image_format)

    def fit(self, model: ob.SourceModel, source: ob.LabelledRows) -> None:
        classes = model.logits(source.features[:1]).shape[1]
        head = fit_logistic(source.features, source.labels, classes, self.c)
        model.head.load_state_dict(head.state_dict())
