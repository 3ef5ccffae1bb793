"""One task's data, source model and features, held for all its cells."""

import torch

from otdabench.api.backbone import Backbone
from otdabench.api.inputs import Inputs
from otdabench.api.model import SourceModel
from otdabench.errors import ContractError, InputError, Skip
from otdabench.runner.cache.features import Encoder, FeatureTable
from otdabench.runner.cache.folder import Cache
from otdabench.runner.cache.models import Training, load_model, save_model
from otdabench.runner.jobs import TaskPlan
from otdabench.runner.machine.devices import precision
from otdabench.runner.machine.threads import Threads
from otdabench.runner.protocol.caught import catching_warnings
from otdabench.runner.protocol.domains import PreparedDomain, PreparedSplit
from otdabench.runner.protocol.guard import ModelGuard
from otdabench.runner.protocol.matching import restrict, with_columns_of
from otdabench.runner.protocol.rows import EncodedSplit, RowLoader
from otdabench.runner.protocol.seeding import start_afresh


class PreparedTask:
    """`source` is the source's train split, and `train` and `test` are the target's."""

    def __init__(
        self,
        plan: TaskPlan,
        backbone: Backbone,
        source: PreparedDomain,
        target: PreparedDomain,
        device: torch.device,
        threads: Threads,
        cache: Cache,
    ) -> None:
        self.classes, self.device, self.threads = plan.classes, device, threads
        self._plan, self._cache = plan, cache
        splits = [
            restrict(split, domain.classes, list(plan.classes))
            for domain in (source, with_columns_of(source, target))
            for split in (domain.train, domain.test)
        ]
        if not all(map(len, splits)):
            raise Skip("a split has no rows of the classes that the two domains share")
        self.model, self.training = self._source_model(backbone, splits[0], splits[2].inputs)
        self.guard = ModelGuard(self.model)
        encoder = self._encoder(self.model)
        self.source, source_test, self.train, self.test = (
            _encoded(split, encoder) for split in splits
        )
        held_out = RowLoader(device, threads).labelled(source_test)
        right = self.model.logits(held_out.features).argmax(dim=1) == held_out.labels
        self.dimensions = held_out.features.shape[1]
        self.metrics = {
            "source_accuracy": 100 * int(right.sum()) / len(right),
            "dimensions": float(self.dimensions),
        }
        if self.model.image_format:
            self.metrics["image_size"] = self.model.image_format.size

    def loader(self) -> RowLoader:
        """For one run of a plugin. Nothing is encoded by a model that the plugin has changed."""
        return RowLoader(self.device, self.threads, self.guard.check)

    def _encoder(self, model: SourceModel) -> Encoder:
        return Encoder.of(model, self._cache, f"{self._plan.encoder_key} {precision(self.device)}")

    def _source_model(
        self, backbone: Backbone, source: PreparedSplit, target: Inputs
    ) -> tuple[SourceModel, Training]:
        start_afresh(backbone.seed, self.device, torch.get_num_threads())
        model = backbone.create(source.inputs.shape, len(self.classes)).to(self.device)
        shapes = [
            tuple(model.read(each.take(slice(1))).shape[1:]) for each in (source.inputs, target)
        ]
        if shapes[0] != shapes[1]:
            raise InputError(
                f"source rows have shape {shapes[0]}, but target rows {shapes[1]}: "
                "set the backbone's `image_size`"
            )
        file = self._cache.file("models", self._plan.model_key)
        if (training := load_model(file, model)) is None:
            with self._cache.lock("models", self._plan.model_key):
                training = load_model(file, model) or self._train(backbone, model, source)
        return model.requires_grad_(False).eval(), training

    def _train(self, backbone: Backbone, model: SourceModel, source: PreparedSplit) -> Training:
        def table() -> FeatureTable:  # A new one each time, since `fit` may change the encoder.
            return FeatureTable(self._encoder(model), source.inputs, source.digests)

        loader = RowLoader(self.device, self.threads)
        split = EncodedSplit(source.inputs, source.labels, source.digests, table)
        with catching_warnings() as caught, loader.stopwatch.stage("train"):
            backbone.fit(model, loader.labelled(split))
        if not all(tensor.isfinite().all() for tensor in model.parameters()):
            raise ContractError("the source model's training diverged to NaN or infinite weights")
        stage = loader.stopwatch.stages["train"]
        stage = stage.model_copy(update={"seconds": stage.seconds + loader.feature_seconds})
        file = self._cache.file("models", self._plan.model_key)
        return save_model(file, model, self._plan.model_title, stage, caught.messages)


def _encoded(split: PreparedSplit, encoder: Encoder) -> EncodedSplit:
    table = FeatureTable(encoder, split.inputs, split.digests)
    return EncodedSplit(split.inputs, split.labels, split.digests, lambda: table)
