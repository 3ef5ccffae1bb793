"""The field's settings, and domains that do not line up."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import recall_score

import otdabench as ob
from otdabench.api.mixed import joined
from otdabench.runner.sampling import train_rows
from otdabench.unknown_rule import _otsu
from tests.lab import blobs

seen = []


class Spy(ob.Baseline):
    name = "spy"

    def fit(self, episode):
        def classify(rows):
            seen.append((episode, rows))
            return episode.model.logits(rows.features).softmax(dim=1)

        return classify


@pytest.fixture
def run(lab):
    """Runs `a -> b`. Each dataset is rows and labels, and then any options."""

    def run(suite=(), plugins=(), **domains):
        seen.clear()
        datasets = {}
        for name, (features, labels, *options) in domains.items():
            lab.save(name, features, labels)
            datasets[name] = {
                "use": "arrays",
                "path": f"{name}.npz",
                **(options[0] if options else {}),
            }
        usual = {
            "datasets": datasets,
            "tasks": "a -> b",
            "seeds": 1,
            "methods": {"baseline": "spy"},
        }
        return lab.run(usual | dict(suite), plugins=[Spy, *plugins], force=True)

    return run


def apart(seed, classes=3, rows=20):
    features, labels = blobs(seed, rows, classes=classes, dimensions=12)
    return features + 6 * np.eye(classes, 12, dtype=np.float32)[labels], labels


def as_set(rows):
    return {tuple(row.tolist()) for row in getattr(rows, "features", rows)}


NONE = {"split": "none"}


@pytest.mark.parametrize("shots", [0, 2])
def test_without_a_split_every_row_but_the_drawn_ones_is_scored(lab, run, shots):
    target = blobs(1)
    cell = run({"shots": shots}, a=(*blobs(0), NONE), b=(*target, NONE)).iloc[0]
    episode, scored = seen[0]
    assert as_set(scored) == as_set(target[0]) - as_set(episode.labelled)
    assert (cell.scored_rows, len(episode.source)) == (60 - 3 * shots, 60)
    found = lab.results()[0].predictions()
    rows = np.array(found.rows, dtype=int) - 1
    probabilities = episode.model.logits(torch.from_numpy(target[0][rows])).softmax(dim=1)
    assert found.true.tolist() == target[1][rows].tolist()
    assert found.predicted.tolist() == probabilities.argmax(dim=1).tolist()
    assert found.confidence == pytest.approx(probabilities.amax(dim=1).numpy(), abs=0.002)


class Listed(ob.Dataset):
    name = "listed"

    def load(self, data_dir):
        features, labels = blobs(1)
        test = np.setdiff1d(np.arange(60), [0, 20, 40, 59])
        lists = {1: ob.ShotList(np.array([0, 20, 40]), test, np.array([1, 21, 41]))}
        return ob.Domain("012", ob.Split(ob.Arrays(features), labels), shot_lists=lists)


def test_published_lists_fix_the_rows_for_every_seed(lab, run):
    features = blobs(1)[0]
    datasets = {"a": {"use": "arrays", "path": "lab"}, "b": {"use": "listed", "split": "ssda"}}
    suite = {
        "datasets": datasets,
        "shots": 1,
        "seeds": 2,
        "evaluation": ["transductive", "validation"],
    }
    assert run(suite, [Listed]).scored_rows.tolist() == [56, 56, 3, 3]
    assert [as_set(episode.labelled) for episode, _ in seen] == [as_set(features[[0, 20, 40]])] * 4
    assert as_set(seen[2][1]) == as_set(features[[1, 21, 41]])
    with pytest.raises(ob.InputError, match=r"suite.yaml:\d+: a -> b: .* have 1 shots, not 3"):
        run(suite | {"shots": 3}, [Listed])
    with pytest.raises(ob.InputError, match="no published few-shot lists"):
        run(a=blobs(0), b=(*blobs(1), {"split": "ssda"}))


def test_several_sources_are_joined_by_class_name_and_tell_their_rows_apart(run):
    first, second = apart(0, classes=2), apart(1)
    second = second[0][::-1], second[1][::-1]
    cell = run({"tasks": "a + c -> b"}, a=(*first, NONE), c=(*second, NONE), b=apart(2)).iloc[0]
    source = seen[0][0].source
    assert (cell.source, cell.accuracy, seen[0][0].classes) == ("a + c", 100, 3)
    for number, (features, _) in enumerate([first, second]):
        assert as_set(source.take(source.domains == number)) == as_set(features)
    with pytest.raises(ob.InputError, match="names a domain twice"):
        run({"tasks": "a + b -> b"}, a=first, b=second)


@given(st.lists(st.integers(0, 6), max_size=9))
def test_images_of_two_sizes_are_read_in_any_order(index):
    random, size = np.random.default_rng(0), ob.ImageFormat(6)
    shapes = [(3, 4, 4), (4, 8, 8, 3)]
    parts = [ob.Arrays(random.integers(256, size=shape, dtype=np.uint8)) for shape in shapes]
    taken = joined(parts).take(np.array(index, dtype=int))
    assert torch.equal(taken.read(size), torch.cat([part.read(size) for part in parts])[index])
    assert taken.digests().tolist() == np.concatenate([p.digests() for p in parts])[index].tolist()


def test_a_partial_episode_does_not_tell_which_classes_the_target_has(run):
    episodes = []
    for classes in ([0, 1], [4, 2]):
        target = (*apart(1, 5), NONE | {"classes": classes})
        cell = run({"label_space": "partial", "shots": 0}, a=apart(0, 5), b=target).iloc[0]
        assert (cell.scored_rows, cell.accuracy) == (40, 100)
        episodes.append(seen[0][0])
    assert [each.classes for each in episodes] == [5, 5]
    assert torch.equal(*(each.source.labels for each in episodes))
    assert torch.equal(*(each.model.head.weight for each in episodes))


class Rejecting(ob.Baseline):
    name = "rejecting"
    answers_unknown = True

    def fit(self, episode):
        return lambda rows: torch.full((len(rows),), episode.classes)


@pytest.mark.parametrize("evaluation", ["transductive", "labelled-only", "validation"])
def test_in_an_open_label_space_other_classes_are_one_unknown(lab, run, evaluation):
    methods = [{"baseline": ["spy", "rejecting"]}, {"solver": "emd"}]
    suite = {"label_space": "open", "methods": methods, "evaluation": evaluation}
    frame = run(suite, [Rejecting], a=(*apart(0, 5, 60), {"classes": [0, 1, 2]}), b=apart(1, 5, 60))
    assert set(frame.status) == {"ok"}
    assert (seen[0][0].classes, seen[0][0].labelled.labels.bincount().tolist()) == (3, [3, 3, 3])
    ruled, own, transported = (cell.predictions() for cell in lab.results())
    assert (ruled.unknown, ruled.classes) == (3, ["0", "1", "2", "unknown"])
    assert (ruled.true == 3).mean() == pytest.approx(0.4, abs=0.02)
    assert recall_score(ruled.true, ruled.predicted, average=None).min() > 0.7
    assert set(own.predicted) == {3}
    assert ((ruled.predicted == 3) == (transported.predicted == 3)).all()
    with pytest.raises(ob.InputError, match="needs a target class that the source lacks"):
        run({"label_space": "open"}, a=apart(0), b=apart(1))


@given(st.lists(st.integers(-50, 50), min_size=2, max_size=12, unique=True))
def test_the_threshold_leaves_the_least_variance_within_its_sides(values):
    values = np.array(values, dtype=float)

    def within(cut):
        return sum(side.var() * len(side) for side in (values[values < cut], values[values >= cut]))

    best = min(within(cut) for cut in np.sort(values)[1:])
    assert within(_otsu(torch.tensor(values))) == pytest.approx(best)


def test_source_seeds_train_other_models_on_the_same_draws(lab, run):
    from tests.runner.test_isolation import Wide

    suite = {"backbones": "wide", "source_seeds": 2, "seeds": 2}
    run(suite, [Wide], a=blobs(0), b=blobs(1))
    records = [cell.record for cell in lab.results()]
    assert [(r.identity.source_seed, r.identity.seed) for r in records] == [
        (0, 0),
        (0, 1),
        (1, 0),
        (1, 1),
    ]
    assert len({record.source_model for record in records}) == 2
    assert torch.equal(*(seen[at][0].labelled.inputs.read() for at in (0, 2)))
    run({"backbones": {"use": "wide", "seed": 1}}, [Wide], a=blobs(0), b=blobs(1))
    assert lab.results()[0].record.source_model == records[2].source_model


@pytest.mark.parametrize("evaluation", ["transductive", "inductive", "validation"])
def test_rows_labelled_minus_one_are_adapted_to_and_never_drawn_or_scored(run, evaluation):
    features, labels = apart(1, rows=40)
    labels = np.where(np.arange(120) % 2, -1, labels)
    cell = run({"evaluation": evaluation}, a=apart(0), b=(features, labels)).iloc[0]
    episode, _ = seen[0]
    assert (cell.accuracy, episode.classes) == (100, 3)
    assert cell.scored_rows == {"validation": 12}.get(evaluation, 18)
    assert as_set(episode.unlabelled) & as_set(features[labels < 0])
    assert not as_set(episode.labelled) & as_set(features[labels < 0])


def test_minus_one_in_a_source_is_a_class_only_where_that_is_plain_or_stated(run):
    def named(seed, names):
        features, labels = apart(seed, len(names))
        return features, np.array(names)[labels]

    for names in ([-1, 1], [-1, 0, 1]):
        assert run(a=named(0, names), b=named(1, names)).scored_rows[0] == 6 * len(names)
    for names in ([-1, 0, 1, 2], [-1, -1, -1, 0, 1]):
        with pytest.raises(ob.InputError, match="marks unlabelled rows only in a target"):
            run(a=named(0, names), b=named(1, names))
    names = [-1, 0, 1, 2]
    for classes in (names, names[1:]):
        cell = run(a=(*named(0, names), {"classes": classes}), b=named(1, names)).iloc[0]
        assert (cell.scored_rows, cell.accuracy) == (6 * len(classes), 100)
    with pytest.raises(ob.InputError, match="otdabench adapt"):
        run(a=apart(0), b=named(1, [-1]))


def test_labels_that_are_off_by_one_are_refused_and_a_stated_overlap_is_not(run):
    features, labels = apart(1, 5)
    with pytest.raises(ob.InputError, match=r"off by one.*`label_offset: -1`"):
        run(a=apart(0, 5), b=(features, labels + 1))
    assert run(a=apart(0, 5), b=(features, labels + 1, {"label_offset": -1})).accuracy[0] == 100
    for first, second in (([0, 1, 2], [1, 2, 3]), ([0, 1, 2, 3], [2, 3, 4])):
        domains = {
            "a": (*apart(0, 5), {"classes": first}),
            "b": (features, labels, {"classes": second}),
        }
        assert run(**domains).scored_rows[0] == 12
    assert run(a=apart(0, 4), b=(features[40:], labels[40:])).scored_rows[0] == 12


@pytest.mark.parametrize("columns", ["pqrs", "wxys"])
def test_differently_named_columns_are_matched_by_position_only_on_request(lab, columns):
    datasets = {}
    for name, names in (("lab", "wxyz"), ("field", columns)):
        features, labels = lab.load(f"{name}/train")
        pd.DataFrame(features, columns=list(names)).assign(label=labels).to_csv(
            f"{name}.csv", index=False
        )
        datasets[name] = {"use": "arrays", "path": f"{name}.csv"}
    with pytest.raises(ob.InputError, match=r"names differ.*match_columns: position"):
        lab.run({"datasets": datasets})
    datasets["field"]["match_columns"] = "position"
    assert set(lab.run({"datasets": datasets}).status) == {"ok"}


@given(st.integers(0, 99), st.integers(2, 8))
def test_discrete_rows_that_repeat_by_chance_leave_a_whole_test_split(seed, columns):
    features, labels = blobs(seed, 200, dimensions=columns)
    rows = ob.Arrays(features > 0)
    in_train, _ = train_rows(rows, labels, rows.digests())
    assert (~in_train).mean() == pytest.approx(0.3, abs=0.031)


@given(st.integers(0, 99), st.integers(2, 4))
def test_copied_rows_leave_a_whole_test_split_and_never_cross_it(seed, copies):
    features, labels = blobs(seed, 50, dimensions=20)
    rows, labels = ob.Arrays(np.tile(features.round(), (copies, 1))), np.tile(labels, copies)
    in_train, notes = train_rows(rows, labels, rows.digests())
    assert (~in_train).mean() == pytest.approx(0.3)
    assert not set(rows.digests()[in_train]) & set(rows.digests()[~in_train])
    assert "copies" in notes[0]


def test_a_dataset_that_has_its_own_use_for_a_common_options_name_keeps_it(run):
    from typing import ClassVar

    class Own(Listed):
        name = "own"
        classes: int = 7
        label_offset: ClassVar[int] = 5

    datasets = {"a": {"use": "own"}, "b": {"use": "listed"}}
    assert run({"datasets": datasets}, [Own, Listed]).scored_rows[0] == 18


def test_a_suite_may_be_a_dict_and_an_option_a_tuple_of_plugins(lab):
    class Vote(Spy):
        name = "vote"
        solvers: tuple[ob.Solver, ...] = ()

    given = [["emd", {"use": "sinkhorn", "reg": [1, 2]}], ["emd"]]
    data = {name: {"use": "arrays", "path": lab.folder / name} for name in ("lab", "field")}
    suite = {
        "datasets": data,
        "tasks": "lab -> field",
        "backbones": "identity",
        "seeds": np.int64(1),
    }
    methods = [{"baseline": {"use": "vote", "solvers": each}} for each in (given, ["emd", "otlin"])]
    assert ob.run(suite | {"methods": methods}, plugins=Vote, jobs=0).method.tolist() == [
        "vote(solvers=[emd, sinkhorn(reg=1)])",
        "vote(solvers=[emd, sinkhorn(reg=2)])",
        "vote(solvers=[emd])",
        "vote(solvers=[emd, otlin])",
    ]
