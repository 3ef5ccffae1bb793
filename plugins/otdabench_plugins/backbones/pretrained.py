"""Image networks that start from trained weights, under a linear head."""

import warnings
from pathlib import Path

from pydantic import PositiveInt
from torch import nn

import otdabench as ob
from otdabench.toolkit.logistic import fit_logistic
from otdabench_plugins.backbones.heads import Head
from otdabench_plugins.backbones.images import ImageBackbone
from otdabench_plugins.backbones.weights import State, classifier_in


class Pretrained(ImageBackbone):
    """A backbone that is fine-tuned, or frozen under its head."""

    image_size: PositiveInt | None = None
    """The side that images are resized to. By default 224 for picture files, and for image arrays
    the source's own, at least 32."""

    frozen: bool | None = None
    """Train the head alone: to convergence, unless `steps`, `epochs` or `stop_accuracy` is set.
    By default true for picture files, unless `weights` is `none`, and false for image arrays."""

    keep_head: bool = True
    """Use the head in a `weights` file, if it has an output for each class. It is trained further
    only if the network is not frozen, or `steps`, `epochs` or `stop_accuracy` is set."""

    def side(self, shape: ob.RowShape) -> int:
        """The side of the images that the network takes."""
        return self.image_size or (224 if shape is None else max(32, *shape[1:]))

    def take_head(self, head: Head, network: nn.Module, state: State) -> None:
        """Check a user's weights against `network`, and give `head` the classifier in them."""
        if isinstance(path := dict(self)["weights"], Path):
            classifier = classifier_in(state, network, path)
            if self.keep_head:
                head.take(classifier, path)

    def fit(self, model: ob.SourceModel, source: ob.LabelledRows) -> None:
        head = model.head
        assert isinstance(head, Head)
        if head.is_trained:
            head.match_classes(source.features, source.labels)
        elif head.why_new:
            warnings.warn(head.why_new, stacklevel=2)
        frozen = self.frozen
        if frozen is None:
            frozen = source.inputs.shape is None and dict(self)["weights"] != "none"
        if not frozen:
            super().fit(model, source)
        elif self.steps or self.epochs or self.stop_accuracy:
            self.train(head, source.features.__getitem__, source.labels)
        elif not head.is_trained:
            fitted = fit_logistic(source.features, source.labels, head.out_features)
            head.load_state_dict(fitted.state_dict())
