"""The suite key `normalise`: normalised features, with a linear head of their own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from otdabench.api.inputs import Arrays
from otdabench.api.normalise import Floats, standardised, unit_length
from otdabench.api.rows import Numbers
from otdabench.errors import Skip
from otdabench.hashing import digest
from otdabench.runner.cache import Cache
from otdabench.runner.domains import Table
from otdabench.runner.draw import Draw
from otdabench.runner.features import FeatureTable
from otdabench.runner.source_model import CacheKeys
from otdabench.runner.task import EncodedTask
from otdabench.suite.cells import Normalisation

Transform = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Normalised:
    encoded: EncodedTask
    """Its rows are the normalised features, so no method can get round them."""

    sources: list[Transform]
    target: Transform


def normalised(
    encoded: EncodedTask, draw: Draw, normalisation: Normalisation, cache: Cache, keys: CacheKeys
) -> Normalised:
    """A source is measured on its train rows, and the target on the rows that a method may see."""
    task, loader, steps = encoded.task, encoded.loader(), normalisation.steps

    def features(table: FeatureTable, rows: Table, numbers: Numbers | None = None) -> Floats:
        return loader.labelled(lambda: table, rows, numbers).features.cpu().numpy()

    source = features(encoded.source, task.source)
    domains = range(task.source.origins.max() + 1)
    transforms = [_fitted(steps, source[task.source.origins == each]) for each in domains]

    def source_rows(rows: Table, values: Floats) -> Table:
        for number, transform in enumerate(transforms):
            values[rows.origins == number] = transform(values[rows.origins == number])
        return replace(rows, inputs=Arrays(values))

    seen = np.concatenate([draw.unlabelled, draw.labelled])
    if len(seen) < 2 and "standardise" in steps:
        raise Skip("there are too few target rows to standardise by under this evaluation")
    transform = _fitted(steps, features(encoded.target, task.target, seen))
    used = np.union1d(seen, draw.classified)
    target = np.zeros((len(task.target), source.shape[1]), np.float32)
    target[used] = transform(features(encoded.target, task.target, used))
    held_out = FeatureTable(encoded.encoder, task.source_test.inputs, task.source_test.digests)
    task = replace(
        task,
        source_test=source_rows(task.source_test, features(held_out, task.source_test)),
        source=source_rows(task.source, source),
        target=replace(task.target, inputs=Arrays(target)),
    )
    title = f"{keys.title}, {' and '.join(steps)}"
    keys = CacheKeys(model=digest(keys.normalised, encoded.training.weights), title=title)
    on_features = EncodedTask(task, normalisation.head.plugin, encoded.device, cache, keys)
    on_features.training, on_features.feature_seconds = encoded.training, loader.feature_seconds
    on_features.metrics = encoded.metrics | on_features.metrics
    return Normalised(on_features, transforms, transform)


def _fitted(steps: Sequence[str], reference: Floats) -> Transform:
    functions: list[Transform] = []
    for step in steps:
        functions.append(
            unit_length if step == "l2" else partial(standardised, reference=reference)
        )
        reference = functions[-1](reference)
    return lambda rows: reduce(lambda values, function: function(values), functions, rows)
