"""Every generator runs with every solver on every backbone."""

import numpy as np
import pytest
import torch

import otdabench as ob
from otdabench.toolkit.episodes import episode_of, train_model
from otdabench_plugins.backbones import otdabench_backbones
from otdabench_plugins.generators import otdabench_generators
from otdabench_plugins.solvers import otdabench_solvers
from tests.conformance.test_built_ins import LARGER_SIZES

TINY = {
    "steps": 1,
    "inner_steps": 1,
    "pretraining_steps": 0,
    "batch_size": 4,
    "hidden": (4,),
    "width": 2,
    "weights": "none",
    "model": "test_resnet",
    "rounds": 1,
    "max_iterations": 1,
}
SIZES = {"timm": {"image_size": 32}, "picnn": {"image_size": 4}}


def tiny(plugin, **options):
    known = {name: value for name, value in TINY.items() if name in plugin.model_fields}
    return plugin(**known | options)


@pytest.mark.filterwarnings("ignore")  # One step does not converge.
@pytest.mark.parametrize(
    "backbone",
    [b for b in otdabench_backbones() if b.name not in LARGER_SIZES],
    ids=lambda backbone: backbone.name,
)
def test_every_generator_runs_with_every_solver(backbone):
    images = np.random.default_rng(0).integers(0, 256, (3, 4, 8, 8), np.uint8)
    source, labelled, new = (ob.Split(ob.Arrays(part), np.arange(4) % 2) for part in images)
    model = train_model(tiny(backbone, **SIZES.get(backbone.name, {})), source)
    episode = episode_of(model, source, labelled, new.inputs)
    rows = torch.cat([episode.labelled.features, episode.unlabelled.features])
    for generator in otdabench_generators():
        anchors = tiny(generator).generate(episode)
        for solver in otdabench_solvers():
            coupling = ob.couple(
                tiny(solver), rows, anchors, torch.arange(8) % 2, torch.arange(8) < 4
            )
            logits = model.logits(torch.cat([coupling.mapped, coupling.move(rows[:2] + 0.1)]))
            assert logits.shape == (10, 2), (generator.name, solver.name)
            assert logits.isfinite().all(), (generator.name, solver.name)
