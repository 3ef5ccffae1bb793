import logging
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import otdabench as ob
from otdabench.registry import Registry
from otdabench.results.records import Stage
from otdabench.runner.cache import Cache
from otdabench.runner.source_model import load_model, save_model
from tests.lab import SUITE, blobs

PLUGIN = """
    import otdabench as ob

    class Softmin(ob.Solver):
        name = "softmin"

        def solve(self, problem):
            from softmin_helper import TEMPERATURE

            plan = (-problem.cost / TEMPERATURE).softmax(dim=1) * problem.row_mass[:, None]
            return ob.Transport(plan, balanced=False)

    @ob.hookimpl
    def otdabench_solvers():
        return [Softmin]
"""

calls = {"fit": 0, "rows": 0, "drift": 0}


class Counted(nn.Linear):
    def forward(self, rows):
        calls["rows"] += int(rows.any(dim=1).sum())
        return super().forward(rows)


class Frozen(ob.Backbone):
    name = "frozen"

    def build(self, shape, classes):
        return ob.SourceModel(Counted(shape[0], 6), nn.Linear(6, classes))

    def fit(self, model, source):
        calls["fit"] += 1
        means = torch.stack([source.features[source.labels == k].mean(0) for k in range(3)])
        bias = calls["drift"] - means.square().sum(dim=1) / 2
        model.head.load_state_dict({"weight": means, "bias": bias})


@pytest.fixture
def frozen(lab):
    calls.update(fit=0, rows=0, drift=0)
    return lambda suite=(), **options: lab.rerun(
        {"backbones": ["frozen"], **dict(suite)}, plugins=Frozen, **options
    )


@pytest.fixture
def softmin(lab):
    lab.write("softmin.py", PLUGIN)

    def with_temperature(temperature):
        sys.modules.pop("softmin_helper", None)
        lab.write("softmin_helper.py", "from softmin_constants import TEMPERATURE")
        sys.modules.pop("softmin_constants", None)
        lab.write("softmin_constants.py", f"TEMPERATURE = {temperature}")
        return {"plugins": "softmin.py", "add_solvers": "softmin"}

    return with_temperature


def methods(cells):
    return {cell.entry.method for cell in cells}


def test_a_second_run_computes_and_loads_nothing(lab, monkeypatch):
    first = lab.run()
    monkeypatch.setattr(
        Registry().plugin("dataset", "arrays"),
        "load",
        lambda *_: pytest.fail("the data was loaded"),
    )
    assert lab.rerun() == []
    assert lab.run().equals(first)


def test_only_new_cells_run_when_a_suite_is_reordered_relabelled_or_grown(lab):
    lab.run()
    relabelled = [SUITE["methods"][1] | {"label": "Ours"}, SUITE["methods"][0]]
    computed = lab.rerun({"methods": relabelled, "seeds": 3})
    assert [(cell.entry.method, cell.entry.identity.seed) for cell in computed] == [
        ("Ours", 2),
        ("nearest-mean", 2),
    ]
    assert len(lab.rerun(force=True)) == 4


def test_editing_a_plugins_helper_reruns_its_cells_and_no_others(lab, softmin):
    lab.run()
    assert methods(lab.rerun(**softmin(1))) == {"fsgd + softmin"}
    assert lab.rerun(**softmin(1)) == []
    before = lab.predictions()
    assert methods(lab.rerun(**softmin(1000))) == {"fsgd + softmin"}
    assert lab.predictions() != before


def test_editing_data_reruns_the_cells_that_read_it(lab):
    lab.save("sea/train", *blobs(7))
    lab.save("sea/test", *blobs(8))
    suite = {
        "datasets": SUITE["datasets"] | {"sea": {"use": "arrays", "path": "sea"}},
        "tasks": ["lab -> field", "lab -> sea"],
    }
    lab.run(suite)
    lab.save("sea/test", *blobs(8))
    assert lab.rerun(suite) == []
    lab.save("sea/test", *blobs(9))
    assert [cell.entry.identity.target for cell in lab.rerun(suite)] == ["sea"] * 4


def test_a_report_never_mixes_outdated_results_with_current_ones(lab, softmin):
    lab.run(**softmin(1))
    lab.run(**softmin(1000), seeds=1)
    stale = [cell for cell in lab.results() if cell.outdated]
    assert stale[0].outdated == "the code of solver softmin changed"
    assert [(cell.entry.method, cell.entry.identity.seed) for cell in stale] == [
        ("fsgd + softmin", 1)
    ]


def test_narrowed_runs_add_up_and_a_method_that_left_the_suite_leaves_the_report(lab):
    assert len(lab.run(methods="fsgd")) == len(lab.run(methods="nearest-mean")) == 2
    assert [cell.record.status for cell in lab.results()] == ["ok"] * 4
    lab.run({"methods": SUITE["methods"][:1]})
    assert methods(lab.results()) == {"nearest-mean"}


def test_shards_merge_to_the_whole_and_show_what_is_missing(lab):
    whole = lab.run({"seeds": 5})
    sizes = [len(lab.run({"seeds": 5}, shard=f"{n}/3", output=f"part{n}")) for n in (1, 2, 3)]
    assert sizes == [3, 3, 4]
    merged = lab.results("part2", "part3", "part1")
    assert [cell.record.accuracy for cell in merged] == whole.accuracy.tolist()
    assert sum(cell.record is None for cell in lab.results("part1", "part3")) == 3


def test_a_shard_from_before_an_edit_is_outdated(lab):
    lab.run(shard="1/2", output="old")
    lab.save("field/test", *blobs(9))
    lab.run(shard="2/2", output="new")
    assert [cell.outdated for cell in lab.results("new", "old")] == [
        *["the data of field changed"] * 2,
        None,
        None,
    ]


def test_a_source_model_is_trained_once_and_each_row_is_encoded_once(frozen):
    both = {"tasks": ["lab -> field", "field -> lab"], "shots": [2, 3]}
    assert len(frozen(both)) == len(frozen(both, force=True)) == 16
    assert (calls["fit"], calls["rows"]) == (2, 4 * 60)


def test_only_the_rows_that_are_drawn_are_encoded(frozen):
    frozen({"seeds": 1})
    assert calls["rows"] == 3 * 60 + 9


def test_results_outlive_the_cache_but_not_their_weights(lab, frozen):
    frozen()
    Cache(lab.folder / "cache").clear()
    assert frozen() == []
    assert (len(frozen({"seeds": 3})), calls["fit"]) == (2, 2)
    shutil.rmtree(lab.folder / "cache")
    calls["drift"] = 1
    assert len(frozen({"seeds": 4})) == 8


@pytest.mark.parametrize(
    "damage",
    [lambda whole: whole[: len(whole) // 2], lambda whole: whole[:-3] + b"bad", lambda whole: b""],
)
def test_a_damaged_cache_file_is_computed_again_with_a_notice(lab, frozen, caplog, damage):
    frozen()
    before = lab.predictions()
    for path in (lab.folder / "cache").rglob("*.safetensors"):
        path.write_bytes(damage(path.read_bytes()))
    with caplog.at_level(logging.WARNING):
        frozen(force=True)
    assert lab.predictions() == before
    assert calls["fit"] == 2
    assert "is damaged, and is computed again" in caplog.text


@pytest.mark.parametrize("pattern", ["cells/*.json", "cells/*.npy", "manifest.json"])
def test_a_damaged_result_file_costs_that_file_alone(lab, pattern):
    before = lab.run().accuracy.tolist()
    path = min((lab.folder / "out").glob(pattern), key=lambda path: len(path.name))
    path.write_bytes(path.read_bytes()[:40])
    assert len(lab.rerun()) == (pattern != "manifest.json")
    assert [cell.record.accuracy for cell in lab.results()] == before


@pytest.mark.parametrize(
    "damage", [lambda whole: whole[:-1], lambda whole: bytes(len(whole)), lambda whole: b""]
)
def test_damaged_predictions_are_noticed_among_sound_ones_of_the_same_form(lab, damage):
    lab.run()
    key = lab.results()[2].entry.key
    path = lab.folder / f"out/cells/{key}.npy"
    path.write_bytes(damage(path.read_bytes()))
    assert [cell.entry.key for cell in lab.rerun()] == [key]


def test_a_full_disk_stops_the_run_and_keeps_the_finished_cells(lab, monkeypatch):
    write_bytes = type(lab.folder).write_bytes

    def until_full(path, content):
        if len(lab.stamps()) == 2 and "out" in path.parts:
            write_bytes(path, content[:10])
            raise OSError(28, "No space left on device")
        return write_bytes(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(type(lab.folder), "write_bytes", until_full)
        with pytest.raises(OSError, match="No space"):
            lab.run()
    assert not list((lab.folder / "out").rglob("*.partial"))
    assert len(lab.rerun()) == 2


class Pooling(ob.Backbone):
    """One encoder, which reads images at the size of the source's."""

    name = "pooling"

    def build(self, shape, classes):
        layers = nn.Conv2d(1, 3, 3, padding=1), nn.AdaptiveMaxPool2d(1), nn.Flatten()
        return ob.SourceModel(nn.Sequential(*layers), nn.Linear(3, 3), ob.ImageFormat(shape[1], 1))

    def fit(self, model, source):
        pass


def test_features_at_one_image_size_are_not_served_for_another(lab):
    random = np.random.default_rng(0)
    for name, side in (("small", 3), ("large", 12)):
        images = random.integers(256, size=(90, side, side), dtype=np.uint8)
        np.savez(lab.folder / f"{name}.npz", images=images, labels=np.arange(90) % 3)
    datasets = {name: {"use": "arrays", "path": f"{name}.npz"} for name in ("small", "large")}
    suite = {"datasets": datasets, "backbones": "pooling", "methods": SUITE["methods"][:1]}
    lab.run(suite | {"tasks": ["small -> large", "large -> large"]}, plugins=Pooling)
    Cache(lab.folder / "cache").clear()
    lab.run(suite | {"tasks": "large -> large"}, plugins=Pooling, output="alone")
    assert lab.predictions("alone").items() <= lab.predictions().items()


def test_a_model_with_any_tensors_comes_back_from_the_cache(tmp_path):
    def model(value):
        made = ob.SourceModel(nn.Conv2d(2, 2, 2), nn.Linear(2, 2))
        made.register_buffer("empty", torch.zeros(0, 3))
        made.register_buffer("scalar", torch.tensor(value))
        made.register_buffer("halves", torch.full((3,), value, dtype=torch.bfloat16))
        return made.to(memory_format=torch.channels_last)

    file, saved, loaded = Cache(tmp_path).file("models", "m"), model(7), model(0)
    training = save_model(file, saved, "title", Stage(seconds=1, device="cpu"), ["slow"])
    assert load_model(file, loaded) == training
    torch.testing.assert_close(loaded.state_dict(), saved.state_dict(), rtol=0, atol=0)


def test_a_helper_that_was_edited_after_its_import_gives_no_result(lab, softmin):
    options = softmin(1)
    lab.run(**options)
    lab.write("softmin_constants.py", "TEMPERATURE = 1000")
    frame = lab.run(**options, force=True)
    assert frame[frame.solver == "softmin"].reason.str.contains("restart or reload").all()
    assert set(frame[frame.solver != "softmin"].status) == {"ok"}


def test_narrowed_runs_keep_seeds_beyond_the_suites(lab):
    lab.run(seeds=4)
    lab.run(seeds=3, methods="nearest-mean")
    assert [cell.record.status for cell in lab.results()] == ["ok"] * 8


def test_running_other_cells_in_an_old_folder_does_not_revive_its_stale_ones(lab, softmin):
    lab.run(**softmin(1), output="old")
    new = lab.run(**softmin(1000), output="new").accuracy.tolist()
    lab.run(**softmin(1000), methods="nearest-mean", output="old")
    assert sorted(cell.record.accuracy for cell in lab.results("old", "new")) == sorted(new)


def test_a_failure_in_one_folder_does_not_hide_a_score_in_another(lab, monkeypatch):
    lab.run(output="good")
    monkeypatch.setattr("otdabench.runner.machine.is_available", lambda device: device == "cuda")
    assert set(lab.run({"devices": ["cpu", "cuda"]}, shard="1/2").status) == {"skipped"}
    on_cpu = [cell for cell in lab.results("good", "out") if cell.entry.identity.device == "cpu"]
    assert {cell.record.status for cell in on_cpu} == {"ok"}


def test_machines_of_two_precisions_share_a_folder_but_not_their_results(lab, monkeypatch):
    for shard, has_it in (("1/2", False), ("2/2", True)):
        monkeypatch.setattr("otdabench.api.devices.has_bfloat16", lambda device, has=has_it: has)
        lab.run(shard=shard)
    assert all(cell.record for cell in lab.results())
    assert len(lab.rerun()) == 2


class Constant(ob.Baseline):
    name = "constant"
    file: Path

    def fit(self, episode):
        return lambda rows: torch.full((len(rows),), int(self.file.read_text()))


def test_files_that_options_name_count_by_their_path_and_their_content(lab):
    for folder, answer in (("a", "0"), ("b", "1")):
        (lab.folder / folder).mkdir()
        lab.write(f"{folder}/answer.txt", answer)
    both = [{"use": "constant", "file": f"{each}/answer.txt", "label": each} for each in "ab"]
    suite = {"methods": [{"baseline": both}], "seeds": 1}
    lab.run(suite, plugins=Constant)
    assert [set(each) for each in lab.predictions().values()] == [{0}, {1}]
    lab.write("b/answer.txt", "2")
    assert methods(lab.rerun(suite, plugins=Constant)) == {"b"}
