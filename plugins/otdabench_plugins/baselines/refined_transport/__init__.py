"""Transport of the target's rows onto their classes, in a metric that each plan refines."""

from typing import Literal

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

import otdabench as ob
from otdabench_plugins.baselines.refined_transport.assignment import one_hot
from otdabench_plugins.baselines.refined_transport.choice import choose
from otdabench_plugins.baselines.refined_transport.embedding import BLOCK, Embedding, spaced
from otdabench_plugins.baselines.refined_transport.graph import Graph
from otdabench_plugins.baselines.refined_transport.rounds import Rounds
from otdabench_plugins.baselines.refined_transport.scoring import Labelling
from otdabench_plugins.baselines.refined_transport.source import summarise

_FEWEST_ROWS_A_CLASS = 3
"""With fewer unlabelled rows, their shares would be far from equal by chance alone."""


class RefinedTransport(ob.Baseline):
    """Labels the target by Sinkhorn, and learns its metric and class centres from each plan.

    It trains no network, estimates the target's class shares, and can answer "unknown".
    """

    name = "refined-transport"
    version = 3
    group = "Transport on labels"
    answers_unknown = True

    source_rows: bool = True
    """If false it is source-free: the source model's beliefs about the target stand in for them."""

    source_beliefs: bool = True
    """If false, it uses neither the source's rows nor the model's head, and needs labelled rows."""

    dimensions: PositiveInt = 256
    """The most principal axes that are kept."""

    whitening: float = Field(1.0, ge=0, le=1)
    """The weight of the scatter within classes in the metric; 0 leaves it Euclidean."""

    neighbours: PositiveInt = 6
    """How many nearest rows each one is joined to."""

    smoothing: float = Field(0.6, ge=0, lt=1)
    """The part of a row's scores that comes from its neighbours'. It is less where they disagree,
    and more where the class shares are skewed."""

    shares: Literal["estimated", "uniform", "free"] = "estimated"
    """Whether class shares are drawn towards equal ones or free. `estimated` tries both."""

    reg: PositiveFloat = 0.07
    """The entropic regulariser, relative to a row's usual best score."""

    relaxation: NonNegativeFloat = 0.25
    """The weight of the plan's divergence from equal shares; 0 leaves each row to choose alone.
    It is scaled by 0.25 to 2, as the source model's votes go from even to skewed."""

    rounds: NonNegativeInt = 12
    """How often the metric and the centres are refitted on the plan."""

    max_rows: PositiveInt = 20_000
    """The most unlabelled rows that are fitted. The others are labelled as new rows are."""

    def fit(self, episode: ob.Episode) -> ob.Classifier:
        labelled, unlabelled, model = episode.labelled, episode.unlabelled, episode.model
        known = len(labelled)
        if not known + len(unlabelled):
            raise ob.Skip("refined-transport needs target rows, with or without labels")
        if not known and not self.source_beliefs:
            raise ob.Skip("refined-transport needs labelled rows or `source_beliefs`")
        features = torch.cat([labelled.features, self._sample(unlabelled.features)])
        domains = [self._sample(episode.source.features)] if self._reads_source else []
        embed = Embedding([*domains, features], self.dimensions)

        def logits(features: Tensor) -> Tensor:
            if self.source_beliefs:
                return model.logits(features)
            return features.new_zeros(len(features), episode.classes)

        rounds = self._rounds(episode, embed, embed(features), logits(features))
        labelling = self._label(rounds, episode.label_space == "partial")

        def classify(rows: ob.Rows) -> Tensor:
            if rows is unlabelled and len(rows) <= self.max_rows:
                return labelling.probabilities(labelling.scores[known:])
            blocks = rows.features.split(BLOCK)
            return torch.cat([labelling(embed(block), logits(block)) for block in blocks])

        return classify

    @property
    def _reads_source(self) -> bool:
        return self.source_rows and self.source_beliefs

    def _sample(self, rows: Tensor) -> Tensor:
        return rows[spaced(len(rows), self.max_rows, rows.device)]

    def _rounds(
        self, episode: ob.Episode, embed: Embedding, rows: Tensor, logits: Tensor
    ) -> Rounds:
        classes, known = episode.classes, len(episode.labelled)
        labels, beliefs = one_hot(episode.labelled.labels, classes), logits.softmax(dim=1)
        if self._reads_source:
            given = episode.source
            domains = one_hot(given.domains, int(given.domains.max()) + 1)
            source = summarise(embed(given.features), one_hot(given.labels, classes), domains)
        elif self.source_beliefs:
            source = summarise(rows, torch.cat([labels, beliefs[known:]]))
        else:
            source = summarise(rows[:known], labels)
        right = (labels * one_hot(beliefs[:known].argmax(dim=1), classes)).sum()
        trust = ((right + 1) / (known + 1) * classes - 1) / max(classes - 1, 1)
        return Rounds(
            rows=rows,
            labels=labels,
            logits=logits,
            graph=Graph(rows, self.neighbours),
            source=source,
            trust=trust.clamp_min(0) * self.source_beliefs,
            is_open=episode.label_space == "open",
            count=self.rounds if len(rows) > known else 0,
            whitening=self.whitening,
            smoothing=self.smoothing,
            reg=self.reg,
            relaxation=self.relaxation,
        )

    def _label(self, rounds: Rounds, partial: bool) -> Labelling:
        if self.shares == "uniform":
            return rounds.guided_by_votes().run(equal_rounds=rounds.count + 1)
        free, (known, classes) = rounds.run(equal_rounds=0), rounds.labels.shape
        are_few = len(rounds.rows) - known < _FEWEST_ROWS_A_CLASS * classes
        if self.shares == "free" or partial or are_few:
            return free
        equal = rounds.guided_by_votes().run(equal_rounds=max(1, rounds.count * 2 // 3))
        return choose(rounds, equal, free)
