"""Whole runs on small problems."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from PIL import Image
from torch.testing import assert_close

import otdabench as ob
from otdabench.toolkit.episodes import rows_of
from otdabench.toolkit.training import DeepBaseline, Run
from otdabench_plugins.baselines import otdabench_baselines

BY_NAME = {baseline.name: baseline for baseline in otdabench_baselines()}
ADVERSARIAL = ["dann", "cdan", "cdan-e", "wdgrl", "rsda-dann", "symnets"]
UNSUPERVISED = [*ADVERSARIAL, "dan", "jan", "can", "shot"]
TRAINED = [*UNSUPERVISED, "fine-tune", "mme", "fixmatch", "transport-match"]


def make(name, **options):
    small = {"mode": "features", "steps": 4, "bottleneck": 16, "batch_size": 16}
    return BY_NAME[name](**small | options)


def weights(baseline, episode):
    torch.manual_seed(0)
    return torch.cat([p.flatten() for p in baseline.train(Run(baseline, episode)).parameters()])


def gap(baseline, episode):
    """The distance between the domains' class means, relative to that between the classes."""
    torch.manual_seed(0)
    run = Run(baseline, episode)
    network = baseline.train(run)
    source, target = (
        run.evaluate(network, feed).features.view(-1, 3, run.width).mean(dim=0)
        for feed in (run.source, run.target)
    )
    return ((source - target).norm(dim=1).mean() / torch.pdist(source).mean()).item()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        # At full strength, features outrun the critic on classes as tight as these.
        *((name, {"weight": 0.3, "critic": (32,)}) for name in ("dann", "cdan", "cdan-e")),
        ("rsda-dann", {"stages": 0, "critic_width": 32}),
        ("wdgrl", {"steps": 60, "critic_steps": 2, "critic_rate": 0.01}),
        *((name, {"steps": 60}) for name in ("dan", "jan", "symnets", "can")),
    ],
)
def test_the_loss_draws_the_domains_together(name, options, vectors):
    options = {"steps": 150, "learning_rate": 0.05, "batch_norm": "joint"} | options
    adapted, unadapted = (make(name, **options | change) for change in ({}, {"weight": 0}))
    assert gap(adapted, vectors(shift=2)) < 0.85 * gap(unadapted, vectors(shift=2))


@pytest.mark.parametrize("name", ["dan", "can", "shot"])
def test_adaptation_undoes_a_shift_that_defeats_the_matched_control(name, vectors, accuracy):
    episode = vectors(shift=8)
    assert accuracy(make(name, steps=40, adapt=False), episode) < 0.7
    assert accuracy(make(name, steps=40), episode) > 0.9


@pytest.mark.parametrize("name", TRAINED)
def test_target_labels_undo_the_shift_without_any_adaptation_loss(name, vectors, accuracy):
    off = {"fine-tune": {}, "transport-match": {"warm_up": 1}}.get(name, {"weight": 0})
    baseline = make(name, target_labels=True, steps=80, batch_norm="joint", **off)
    assert accuracy(baseline, vectors(shift=6)) > 0.9


@pytest.mark.parametrize("name", UNSUPERVISED)
def test_unsupervised_baselines_ask_for_labels_only_when_told_to(name):
    assert not make(name).uses_labels
    assert make(name, target_labels=True).uses_labels


@pytest.mark.parametrize("name", TRAINED)
@pytest.mark.parametrize("bottleneck", [0, 16])
def test_end_to_end_trains_a_copy_of_the_backbone_repeatably(name, bottleneck, images):
    if name == "rsda-dann" and not bottleneck:
        with pytest.raises(ValueError, match="bottleneck"):
            make(name, bottleneck=0)
        return
    baseline = make(name, mode="end-to-end", bottleneck=bottleneck, weight_decay=0, augment="shift")
    before = {key: value.clone() for key, value in images.model.state_dict().items()}
    trained = weights(baseline, images)
    assert trained.isfinite().all()
    assert torch.equal(trained, weights(baseline, images))
    assert not torch.equal(trained[:192], images.model.encoder[0].weight.flatten())
    assert_close(images.model.state_dict(), before, atol=0, rtol=0)


@pytest.mark.parametrize("name", TRAINED)
def test_one_step_and_one_target_row_are_enough_to_run(name, vectors, predict):
    episode = vectors()
    few = {
        "labelled": episode.labelled.take(slice(0)),
        "unlabelled": episode.unlabelled.take(slice(1)),
    }
    assert predict(make(name, steps=1), episode, **few).shape == (1,)


@pytest.mark.parametrize(
    "baseline", [make("dann", steps=40), BY_NAME["pt-map"]()], ids=lambda b: b.name
)
def test_rows_that_were_not_fitted_are_classified(baseline, vectors):
    episode = vectors()
    assert (
        baseline.fit(episode)(episode.source.take(slice(6))).argmax(dim=1).tolist() == [0, 1, 2] * 2
    )


def test_picture_files_train_as_the_same_images_in_arrays_do(images, tmp_path):
    paths = [tmp_path / f"{row}.png" for row in range(len(images.unlabelled))]
    for path, image in zip(paths, images.unlabelled.inputs.read(), strict=True):
        Image.fromarray(image[0].numpy()).save(path)
    pictures = replace(images, unlabelled=rows_of(images.model, ob.Pictures(paths)))
    dann = make("dann", mode="end-to-end")
    assert torch.equal(weights(dann, pictures), weights(dann, images))


def test_the_control_of_dann_is_fine_tuning_without_labels(vectors, predict):
    controls = make("dann", adapt=False), make("fine-tune", target_labels=False)
    assert torch.equal(*(predict(control, vectors(shift=2)) for control in controls))


def test_shot_adapts_without_changing_its_head(vectors):
    shot, episode = make("shot", steps=10), vectors()
    torch.manual_seed(0)
    before = Run(shot, episode).supervised(share=shot.source_share, smoothing=0.1)
    torch.manual_seed(0)
    after = shot.train(Run(shot, episode))
    assert torch.equal(after.head.weight, before.head.weight)
    assert not torch.equal(after.neck[0].weight, before.neck[0].weight)


def test_fixmatch_learns_from_confident_rows_only(vectors):
    silent, unsure, sure = (
        weights(make("fixmatch", **options), vectors())
        for options in ({"weight": 0}, {"threshold": 1}, {"threshold": 0})
    )
    assert torch.equal(unsure, silent)
    assert not torch.equal(sure, silent)


def test_can_still_learns_the_source_when_no_cluster_is_kept(vectors, accuracy):
    assert accuracy(make("can", steps=40, radius=1e-9), vectors()) > 0.9


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"mode": "end-to-end"}, "no encoder"), ({"bottleneck": 0}, "bottleneck")],
)
def test_a_run_with_nothing_to_adapt_is_skipped(vectors, options, reason):
    with pytest.raises(ob.Skip, match=reason):
        make("dann", **options).fit(vectors())


def test_missing_rows_skip_the_methods_that_need_them(vectors, predict):
    episode = vectors()
    no_labels, no_rows = episode.labelled.take(slice(0)), episode.unlabelled.take(slice(0))
    for baseline in make("dann"), BY_NAME["pt-map"]():
        with pytest.raises(ob.Skip, match="unlabelled"):
            predict(baseline, episode, unlabelled=no_rows)
    with pytest.raises(ob.Skip, match="labelled"):
        predict(BY_NAME["pt-map"](), episode, labelled=no_labels)


@pytest.mark.parametrize("name", ["dann", "can", "rsda-dann"])
def test_divergence_is_an_error_and_not_a_score(name, vectors, predict):
    with pytest.raises(ob.InputError, match="learning_rate"):
        predict(make(name, learning_rate=1e30, steps=16), vectors())


def test_pt_map_needs_no_source_and_predicts_only_labelled_classes(vectors, accuracy, predict):
    episode, pt_map = vectors(shift=-6), BY_NAME["pt-map"]()
    assert accuracy(pt_map, episode, source=None) > 0.95
    two = episode.labelled.take(episode.labelled.labels != 1)
    assert predict(pt_map, episode, labelled=two).unique().tolist() == [0, 2]


def test_the_example_in_the_manual_adapts(vectors):
    manual = (Path(__file__).parents[2] / "docs/methods/deep-baselines.md").read_text(
        encoding="utf-8"
    )
    (code,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    names = {"__name__": __name__}
    exec(code, names)
    (baseline,) = names["otdabench_baselines"]()
    assert issubclass(baseline, DeepBaseline) and code.count("\n") <= 32
    options = {"steps": 100, "bottleneck": 16, "learning_rate": 0.03, "batch_norm": "joint"}
    episode = vectors(shift=2)
    assert gap(baseline(**options), episode) < 0.8 * gap(baseline(weight=0, **options), episode)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", TRAINED)
def test_on_a_gpu(name, vectors, accuracy):
    assert accuracy(make(name, steps=120, target_labels=True), vectors(device="cuda")) > 0.9
