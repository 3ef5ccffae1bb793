"""The training loop of the deep baselines. A subclass of `DeepBaseline` adds its heads and loss."""

import copy
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from otdabench.api.baseline import Baseline, Classifier
from otdabench.api.episode import Episode
from otdabench.api.model import SourceModel
from otdabench.api.rows import Rows
from otdabench.errors import InputError, Skip
from otdabench.progress import track
from otdabench.toolkit.augment import weak_view
from otdabench.toolkit.training_feeds import Batch, FeatureReader, Feed, InputReader
from otdabench.toolkit.training_losses import cross_entropy
from otdabench.toolkit.training_network import Network, Output, Standardise
from otdabench.toolkit.training_steps import OptimiserName, Step, annealed_steps, inverse_decay

_NUMBERS_A_CPU_BATCH = 2**19
_NUMBERS_A_GPU_BATCH = 2**24
"""The size of a batch that is only evaluated."""


class DeepBaseline(Baseline):
    """Trains a network with `train`, and scores its last iterate."""

    group = "Deep DA"
    always_shown: ClassVar[tuple[str, ...]] = ("mode",)
    needs_unlabelled: ClassVar[bool] = True

    mode: Literal["features", "end-to-end"] = "features"
    """`features` trains a bottleneck on cached features; `end-to-end` trains the backbone too."""

    target_labels: bool = False
    """Also train on the labelled target rows, which make up half of each labelled batch."""

    adapt: bool = True
    """False gives the matched control: the same network and steps, on labelled rows alone."""

    steps: PositiveInt = 600
    """Training steps in all. Every schedule is stretched to them."""

    batch_size: int = Field(32, ge=2)
    """Rows a step from each domain."""

    optimiser: OptimiserName = "sgd"
    """`sgd` has Nesterov momentum 0.9."""

    learning_rate: PositiveFloat = 0.01
    """The first rate of the new layers. It falls as (1 + 10·progress)^−0.75."""

    weight_decay: NonNegativeFloat = 1e-3
    """The L2 penalty on every parameter."""

    bottleneck: NonNegativeInt = 256
    """The width of the layer after the backbone. End to end, 0 keeps the backbone's own head."""

    batch_norm: Literal["joint", "per-domain"] = "per-domain"
    """Whether batch normalisation pools the two domains or keeps statistics for each."""

    start: Literal["source", "fresh"] = "source"
    """End to end, start from the source model, or from the backbone before it saw the source."""

    backbone_rate: PositiveFloat = 0.1
    """End to end, the backbone's learning rate as a share of `learning_rate`."""

    augment: Literal["none", "shift", "shift-mirror"] = "none"
    """End to end, shift training images at random, and mirror them too (not for digits)."""

    @property
    def uses_labels(self) -> bool:
        return self.target_labels

    @abstractmethod
    def train(self, run: "Run") -> Network:
        """Train `run.network()` over `run.steps(...)` and return it."""

    def neck(self, inputs: int, width: int) -> nn.Module:
        """The bottleneck, from the backbone's features to those that are aligned."""
        return nn.Sequential(nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.ReLU())

    def head(self, width: int, classes: int) -> nn.Module | None:
        """The method's own classifier. None is a linear one, or the backbone's with no neck."""
        return None

    def rate_share(self, progress: float) -> float:
        """The share of the learning rate that holds, as `progress` runs from 0 to 1."""
        return inverse_decay(progress)

    def probabilities(self, run: "Run", network: Network, feed: Feed) -> Tensor:
        """Those of the scored rows' classes. If they were adapted to, `feed` is `run.target`."""
        return run.evaluate(network, feed).probabilities

    def predict(self, run: "Run", network: Network, feed: Feed) -> Tensor:
        """The scored rows' classes. A baseline that overrides this gives no probabilities."""
        return self.probabilities(run, network, feed).argmax(dim=1)

    def fit(self, episode: Episode) -> Classifier:
        if self.adapt and self.needs_unlabelled and not len(episode.unlabelled):
            raise Skip(f"{self.name} adapts to unlabelled target rows, and there are none")
        if self.mode == "end-to-end" and not list(episode.model.encoder.parameters()):
            raise Skip("this backbone has no encoder to train end to end; use `mode: features`")
        if self.mode == "features" and not self.bottleneck:
            raise Skip("cached features cannot adapt without a `bottleneck`")
        run = Run(self, episode)
        with torch.enable_grad():
            network = self.train(run) if self.adapt else run.supervised()
        return TrainedClassifier(self, run, network, episode.model)


@dataclass
class TrainedClassifier:
    """What a deep baseline's `fit` returns."""

    baseline: DeepBaseline
    run: "Run"
    trained: Network
    source_model: SourceModel

    def __call__(self, rows: Rows) -> Tensor:
        baseline, run = self.baseline, self.run
        feed = run.target if rows is run.target.rows else run.feed(rows)
        if type(baseline).predict is DeepBaseline.predict:
            return baseline.probabilities(run, self.trained, feed)
        return baseline.predict(run, self.trained, feed)

    @cached_property
    def network(self) -> nn.Module:
        """From a batch of target inputs, as `SourceModel.read` gives them, to logits."""
        network = self.trained.for_target()
        if self.baseline.mode == "features":
            network.insert(0, copy.deepcopy(self.source_model.encoder))
        return network.eval()


class Run:
    """One baseline's training on one episode: its rows, networks and steps."""

    def __init__(self, baseline: DeepBaseline, episode: Episode) -> None:
        self._baseline = baseline
        self._model = episode.model
        self._end_to_end = baseline.mode == "end-to-end"
        self._seeds = np.random.default_rng(episode.seed)
        self.classes = episode.classes
        self.device = episode.device
        labelled = episode.labelled if baseline.uses_labels else episode.labelled.take(slice(0))
        self.source = self.feed(episode.source, from_source=True)
        self.labelled = self.feed(labelled)
        """The labelled target rows. Empty without `target_labels`."""
        self.target = self.feed(episode.unlabelled)
        """The unlabelled target rows."""

    @property
    def width(self) -> int:
        """The width of `Output.features`."""
        return self._baseline.bottleneck or self._backbone_width

    def feed(self, rows: Rows, *, from_source: bool = False) -> Feed:
        """Batches of any rows, in the baseline's mode."""
        options = self._baseline
        weak = partial(weak_view, mirror=options.augment == "shift-mirror")
        return Feed(
            rows,
            InputReader(rows, self._model) if self._end_to_end else FeatureReader(rows),
            nn.Identity() if options.augment == "none" else weak,
            options.batch_size,
            from_source,
            torch.Generator().manual_seed(int(self._seeds.integers(2**63))),
            self.device,
        )

    def draw(self) -> tuple[Batch, Batch, Batch]:
        """The next source, labelled target and unlabelled target batches."""
        return self.source.draw(), self.labelled.draw(), self.target.draw()

    def network(self) -> Network:
        """A new network: the backbone or its features, then the baseline's neck and head."""
        options = self._baseline
        encoder: nn.Module
        if self._end_to_end:
            model = self._model.copy(fresh=options.start == "fresh")
            encoder = model.encoder
        else:
            encoder = copy.deepcopy(self._standardise)
        neck: nn.Module = nn.Identity()
        head = options.head(self.width, self.classes)
        if options.bottleneck:
            neck = options.neck(self._backbone_width, self.width)
        if head is None:
            head = nn.Linear(self.width, self.classes) if options.bottleneck else model.head
        network = Network(encoder, neck, head, per_domain=options.batch_norm == "per-domain")
        return network.to(self.device)

    def steps(self, network: Network, *others: nn.Module, share: float = 1.0) -> Iterator[Step]:
        """Loop over a `share` of the baseline's steps, with a new optimiser and schedule.

        `others` are trained along with the network, and are moved to its device.
        """
        options = self._baseline
        rates = [(network.encoder, options.learning_rate * options.backbone_rate)]
        for module in (network.neck, network.head, *others):
            rates.append((module.to(self.device), options.learning_rate))
        total = max(1, round(options.steps * share))
        return annealed_steps(
            rates, total, options.optimiser, options.weight_decay, options.name, options.rate_share
        )

    def supervised(self, *, share: float = 1.0, smoothing: float = 0.0) -> Network:
        """A new network, trained on the labelled rows alone."""
        network = self.network()
        for step in self.steps(network, share=share):
            outputs = network(self.source.draw(), self.labelled.draw())
            step.descend(cross_entropy(*outputs, smoothing=smoothing))
        return network

    @torch.no_grad()
    def evaluate(self, network: Network, feed: Feed, index: Tensor | None = None) -> Output:
        """The output for a feed's rows, or those at `index`: in evaluation mode, unaugmented."""
        index = torch.arange(len(feed)) if index is None else index.cpu()
        numbers = _NUMBERS_A_CPU_BATCH if self.device.type == "cpu" else _NUMBERS_A_GPU_BATCH
        parts = index.split(max(1, numbers // feed.read(index[:1]).numel()))
        modes = {module: module.training for module in network.modules()}
        network.eval()
        outputs = [network(feed.take(part, augmented=False))[0] for part in track(parts, "predict")]
        for module, training in modes.items():
            module.training = training
        logits = torch.cat([output.logits for output in outputs])
        if not logits.isfinite().all():
            raise InputError(f"{self._baseline.name} diverged; lower its `learning_rate`")
        features = torch.cat([output.features for output in outputs])
        return Output(features, logits, feed.labels[index], index.to(self.device))

    @cached_property
    def _backbone_width(self) -> int:
        first = self.source.read(torch.arange(1))
        return (self._model.features(first) if self._end_to_end else first).shape[1]

    @cached_property
    def _standardise(self) -> Standardise:
        return Standardise(self.source.rows.features)
