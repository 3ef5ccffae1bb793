import gc
import types
import warnings

import numpy as np
import ot
import pandas as pd
import pytest
import torch
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier

import otdabench as ob
from tests.lab import SUITE, blobs

seen = []


class Spy(ob.Baseline):
    name = "spy"
    blind: bool = False

    @property
    def uses_labels(self):
        return not self.blind

    def fit(self, episode):
        def classify(rows):
            seen.append((episode, rows))
            return torch.randint(episode.classes, (len(rows),))

        return classify


class Act(ob.Baseline):
    """Does what a test has put in `Act.script`, then predicts with the source model."""

    name = "act"

    def fit(self, episode):
        answer = script(episode)
        if answer is not None:
            return lambda rows: answer
        return lambda rows: episode.model.logits(rows.features).argmax(dim=1)


def script(episode):
    """Replaced by tests."""


@pytest.fixture
def spy_on(lab):
    def spy_on(blind=False, **suite):
        seen.clear()
        methods = [{"baseline": {"use": "spy", "blind": blind}}]
        frame = lab.run({"methods": methods, "seeds": 1} | suite, plugins=Spy, force=True)
        return *seen[0], frame.iloc[0]

    return spy_on


@pytest.fixture
def act(lab, monkeypatch):
    def act(deed):
        monkeypatch.setitem(globals(), "script", deed)
        frame = lab.run({"methods": [{"baseline": "act"}, *SUITE["methods"]]}, plugins=Act)
        return frame[frame.baseline == "act"]

    return act


def as_set(rows):
    return {tuple(row.tolist()) for row in getattr(rows, "features", rows)}


def test_scores_equal_scikit_learns_on_the_rows_that_the_method_was_handed(lab, spy_on):
    features, labels = lab.load("field/test")
    lab.save("field/test", features[12:], labels[12:])
    episode, _, _ = spy_on()
    neighbours = KNeighborsClassifier(1).fit(episode.labelled.features, episode.labelled.labels)
    expected = neighbours.predict(features[12:])
    cell = lab.run({"methods": [{"baseline": "nearest-neighbour"}], "seeds": 1}).iloc[0]
    assert cell.accuracy == pytest.approx(100 * (expected == labels[12:]).mean())
    assert cell.balanced_accuracy == pytest.approx(
        100 * balanced_accuracy_score(labels[12:], expected)
    )
    assert cell.accuracy != cell.balanced_accuracy


def test_classic_ot_equals_the_protocol_written_out_with_pot(lab, spy_on):
    episode, _, _ = spy_on()
    test, truth = lab.load("field/test")
    anchors, anchor_labels = lab.load("lab/train")
    rows = np.concatenate([test, episode.labelled.features]).astype(float)
    cost = ot.dist(rows, anchors.astype(float)) / 2
    cost[len(test) :][episode.labelled.labels.numpy()[:, None] != anchor_labels] = 1e6
    plan = ot.emd([], [], cost)
    mapped = torch.tensor(plan @ anchors * len(rows)).float()[: len(test)]
    expected = (episode.model.logits(mapped).argmax(dim=1).numpy() == truth).mean()
    cell = lab.run({"methods": [{"solver": "emd"}], "seeds": 1}).iloc[0]
    assert cell.accuracy == pytest.approx(100 * expected)
    assert (cell.labelled_rows, cell.status) == (9, "ok")


@pytest.mark.parametrize("evaluation", ["transductive", "inductive", "labelled-only", "validation"])
def test_each_evaluation_hands_over_the_right_rows(lab, spy_on, evaluation):
    episode, scored, _ = spy_on(evaluation=evaluation)
    train, test = (as_set(lab.load(f"field/{split}")[0]) for split in ("train", "test"))
    labelled, unlabelled = as_set(episode.labelled), as_set(episode.unlabelled)
    assert episode.labelled.labels.bincount().tolist() == [3, 3, 3]
    assert labelled < train
    assert as_set(episode.source) == as_set(lab.load("lab/train")[0])
    if evaluation == "validation":
        assert unlabelled == as_set(scored) < train - labelled
    else:
        assert as_set(scored) == test
        expected = {"transductive": test, "inductive": train - labelled, "labelled-only": set()}
        assert unlabelled == expected[evaluation]
    assert set(lab.run({"evaluation": evaluation}).status) == {"ok"}


def test_shuffled_test_labels_and_rows_change_no_prediction(lab):
    suite = {"methods": [{"baseline": "spy"}, {"solver": "emd"}, *SUITE["methods"]]}
    first = lab.run(suite, plugins=Spy)
    before = lab.predictions()
    features, labels = lab.load("field/test")
    random = np.random.default_rng(0)
    lab.save("field/test", random.permutation(features), random.permutation(labels))
    second = lab.run(suite, plugins=Spy)
    assert lab.predictions() == before
    assert second.accuracy.mean() < first.accuracy.mean() - 10


def test_nothing_that_a_plugin_holds_leads_to_the_test_labels(lab, spy_on):
    features, labels = lab.load("field/test")
    lab.save("field/test", features[:53], labels[:53])
    episode, scored, _ = spy_on()
    waiting, visited, suspects = [episode.unlabelled.features, scored], set(), []
    while waiting:
        thing = waiting.pop()
        if id(thing) in visited or isinstance(thing, type | types.ModuleType):
            continue
        visited.add(id(thing))
        if isinstance(thing, np.ndarray) and thing.shape == (53,):
            suspects.append(thing)
        is_function = isinstance(thing, types.FunctionType)
        waiting += list(thing.__closure__ or ()) if is_function else gc.get_referents(thing)
    assert suspects
    assert not any(sorted(each.tolist()) == labels[:53].tolist() for each in suspects)


def test_a_method_that_uses_no_labels_is_handed_none(spy_on):
    episode, _, cell = spy_on(blind=True)
    assert (len(episode.labelled), cell.labelled_rows, cell.shots) == (0, 0, 3)
    assert episode.labelled.features.shape == (0, 4)


def test_a_class_with_too_few_rows_gives_what_it_has(lab, spy_on):
    features, labels = lab.load("field/train")
    lab.save("field/train", features[18:], labels[18:])
    assert spy_on()[2].labelled_rows == 2 + 3 + 3
    assert "fewer than 3 rows" in lab.results()[0].record.warnings[0]


def test_classes_are_matched_by_name_and_the_others_dropped(lab):
    for split in ("train", "test"):
        features, labels = blobs(split == "test")
        lab.save(f"lab/{split}", features, np.array(["cat", "frog", "ship"])[labels])
        features, labels = blobs(2 + (split == "test"))
        lab.save(f"field/{split}", features, np.array(["Cat", "Ape", "Ship"])[labels])
    lab.run({"methods": [{"baseline": "source-only"}]})
    record = lab.results()[0].record
    assert (list(record.class_accuracy), record.scored_rows) == (["cat", "ship"], 40)
    assert record.accuracy > 85
    assert record.data_notes == ["lab -> field: only the 2 shared classes are used, not frog, Ape"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (blobs(0, dimensions=5), "4 dimensions, but the target has features of 5"),
        ((blobs(0)[0], blobs(0)[1] + 7), "share no classes"),
        ((blobs(0)[0] * np.nan, blobs(0)[1]), "dataset 'field'.*NaN"),
    ],
)
def test_domains_that_do_not_go_together_are_refused_before_any_work(lab, rows, message):
    lab.save("field/train", *rows)
    lab.save("field/test", *rows)
    with pytest.raises(ob.InputError, match=message):
        lab.run()
    assert not (lab.folder / "out").exists()


def test_a_seed_gives_one_result_whatever_else_is_in_the_suite(lab):
    random = [{"baseline": "spy"}, {"generator": {"use": "fsgd", "jitter": True}, "solver": "emd"}]
    lab.run({"methods": random, "seeds": [1]}, plugins=Spy, output="alone")
    others = {"generator": ["source", {"use": "fsgd", "jitter": True}], "solver": "sinkhorn"}
    crowd = {"tasks": ["field -> lab", "lab -> field"], "shots": [5, 3], "seeds": 2}
    lab.run(crowd | {"methods": [others, *reversed(random)]}, plugins=Spy)
    assert lab.predictions("alone").items() <= lab.predictions().items()


def spoil_features(episode):
    for rows in (episode.source, episode.labelled, episode.unlabelled):
        rows.features.numpy()[:] = 0
    episode.labelled.labels.zero_()
    torch.set_grad_enabled(False)
    torch.set_default_dtype(torch.float64)


def spoil_model(episode):
    next(episode.model.parameters()).data.mul_(-1)


@pytest.mark.parametrize(("deed", "status"), [(spoil_features, "ok"), (spoil_model, "failed")])
def test_a_careless_plugin_cannot_spoil_other_cells(lab, act, deed, status):
    assert set(act(deed).status) == {status}
    lab.run()
    lab.run(output="clean")
    assert lab.predictions() == lab.predictions("clean")


def raising(error):
    def deed(episode):
        raise error

    return deed


@pytest.mark.parametrize(
    ("deed", "status", "reason"),
    [
        (
            raising(ZeroDivisionError("oops")),
            "failed",
            "ZeroDivisionError: oops (test_protocol.py:",
        ),
        (raising(SystemExit(3)), "failed", "SystemExit"),
        (raising(MemoryError()), "failed", "MemoryError"),
        (raising(ob.Skip("not for these rows")), "skipped", "not for these rows"),
        (lambda episode: torch.zeros(7, dtype=int), "failed", "7 predictions for 60 rows"),
        (lambda episode: torch.full((60,), 3), "failed", "from 0 to 2"),
        (lambda episode: torch.zeros(60, 3), "failed", "one class number for each row"),
    ],
)
def test_a_cell_that_goes_wrong_is_recorded_and_the_rest_go_on(lab, act, deed, status, reason):
    cells = act(deed)
    assert set(cells.status) == {status}
    assert reason in cells.iloc[0].reason
    assert cells.accuracy.isna().all()
    assert [cell.record.status for cell in lab.results()].count("ok") == 4


def test_what_a_plugin_among_the_options_requires_is_checked_for_and_recorded(lab):
    class Needy(ob.Solver):
        name = "needy"
        requires = ("no-such-distribution",)

        def solve(self, problem):
            return ob.Transport(problem.row_mass[:, None] * problem.anchor_mass)

    class Content(Needy):
        name = "content"
        requires = ("pytest",)

    baseline = {"use": "source-transport", "solver": {"use": ["needy", "content"], "mask": "none"}}
    lab.run({"methods": [{"baseline": baseline}], "seeds": 1}, plugins=[Needy, Content])
    needy, content = (cell.record for cell in lab.results())
    assert needy.status == "skipped"
    assert needy.reason.endswith("pip install no-such-distribution")
    assert (content.status, content.provenance.versions["pytest"]) == ("ok", pytest.__version__)


def test_warnings_are_kept_and_one_kind_marks_the_cell(lab, act):
    cells = act(lambda episode: warnings.warn("gave up", ob.Unconverged, stacklevel=1))
    assert set(cells.status) == {"unconverged"}
    assert cells.accuracy.notna().all()
    assert lab.results()[0].record.warnings == ["gave up"]


def test_a_generator_runs_once_for_a_draw_and_each_solver_is_charged(lab):
    lab.run({"methods": [{"generator": "fsgd", "solver": ["emd", "sinkhorn"]}], "seeds": 1})
    first, second = (cell.record for cell in lab.results())
    assert first.stages["generate"] == second.stages["generate"]
    own = [second.stages[name].seconds for name in ("generate", "solve", "classify")]
    assert (second.seconds, second.solve_seconds) == (pytest.approx(sum(own)), own[1])


def test_warm_up_and_repeats_run_the_method_again_to_the_same_result(lab, spy_on):
    once = spy_on()[2].accuracy
    assert spy_on(warmup=1, repeats=3)[2].accuracy == once
    assert len(seen) == 4
    assert lab.results()[0].record.stages["fit"].spread is not None


def test_the_first_seed_is_drawn_on_request_even_when_it_was_cached(lab):
    lab.run()
    (cell,) = lab.rerun(draw=True)
    scene = cell.store.scene(cell.entry.identity.key)
    assert scene["rows"].shape == scene["mapped"].shape == (60, 2)
    assert scene["origins"].shape == (9, 2)
    assert list((lab.folder / "out/figures").iterdir())


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_device_that_is_absent_is_skipped_in_a_suite_and_refused_as_an_option(lab):
    frame = lab.run({"devices": ["cpu", "cuda"]})
    assert set(zip(frame.device, frame.status, strict=True)) == {("cpu", "ok"), ("cuda", "skipped")}
    with pytest.raises(ob.InputError, match="no device cuda:1"):
        lab.run(device="cuda:1")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_agrees_with_the_cpu(lab):
    frame = lab.run({"devices": ["cpu", "cuda"]})
    cpu, cuda = (frame[frame.device == device].accuracy.tolist() for device in ("cpu", "cuda"))
    assert cuda == pytest.approx(cpu, abs=2)


def test_a_copied_plugin_that_keeps_its_class_name_is_another_plugin(lab):
    def copy(own_name, sign):
        class Copy(ob.Generator):
            name = own_name

            def generate(self, episode):
                return ob.Anchors(sign * episode.labelled.features, episode.labelled.labels)

        return Copy

    suite = {"methods": [{"generator": ["kept", "flipped"], "solver": "emd"}]}
    lab.run(suite, plugins=[copy("kept", 1), copy("flipped", -1)])
    lab.run(suite, plugins=[copy("kept", 1), copy("flipped", -1)], methods="flipped", output="one")
    assert lab.predictions("one").items() <= lab.predictions().items()


def test_test_rows_that_were_also_labelled_are_reported(lab):
    lab.save("field/test", *lab.load("field/train"))
    lab.run()
    assert lab.results()[0].record.warnings == [
        "9 of the scored rows are copies of labelled target rows"
    ]


def test_columns_are_matched_by_name(lab):
    def table(name, split, order):
        features, labels = lab.load(split)
        frame = pd.DataFrame(features, columns=list("wxyz")).assign(label=labels)
        frame[[*order, "label"]].to_csv(lab.folder / name, index=False)
        return {"use": "arrays", "path": name}

    datasets = {"lab": table("a.csv", "lab/train", "wxyz")}
    straight = lab.run({"datasets": datasets | {"field": table("b.csv", "field/train", "wxyz")}})
    swapped = lab.run({"datasets": datasets | {"field": table("c.csv", "field/train", "zxwy")}})
    assert swapped.accuracy.tolist() == straight.accuracy.tolist()
