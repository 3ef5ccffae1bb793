"""Backbones: how the source model is built and trained."""

from abc import abstractmethod
from functools import partial

from pydantic import NonNegativeInt

from otdabench.api.inputs import RowShape
from otdabench.api.model import SourceModel
from otdabench.api.plugin import Plugin
from otdabench.api.rows import LabelledRows
from otdabench.errors import ContractError


class Backbone(Plugin):
    """Makes the source model. The harness seeds both steps, and caches the model's state."""

    kind = "backbone"

    seed: NonNegativeInt = 0
    """Seeds the source model's initial weights and training."""

    @abstractmethod
    def build(self, shape: RowShape, classes: int) -> SourceModel:
        """A model for source rows of `shape`, on the CPU, that has not seen the source."""

    @abstractmethod
    def fit(self, model: SourceModel, source: LabelledRows) -> None:
        """Train `model` in place on the source's train split. It is on the run's device.

        `source.features` come from the encoder as it stands, through the feature cache, so a
        frozen encoder reads each picture once for all tasks.
        """

    def create(self, shape: RowShape, classes: int) -> SourceModel:
        """`build`, for a model that can later be copied fresh."""
        model = self.build(shape, classes)
        if not isinstance(model, SourceModel):
            raise ContractError(
                f"`build` returned {type(model).__name__}: return `ob.SourceModel(encoder, head)`"
            )
        model.rebuild = partial(self.create, shape, classes)
        return model
