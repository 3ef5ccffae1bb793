"""No cell depends on another, nothing wrong is cached, and no score is lost."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import otdabench as ob
from otdabench.isolation import restoring_globals
from otdabench.runner import worker
from tests.lab import SUITE
from tests.runner.test_processes import is_running, wait_for


class Wide(ob.Backbone):
    name = "wide"

    def build(self, shape, classes):
        encoder = nn.Sequential(nn.Linear(shape[0], 16), nn.Dropout(0.1), nn.LeakyReLU(0.5))
        return ob.SourceModel(encoder, nn.Linear(16, classes))

    def fit(self, model, source):
        means = torch.stack([source.features[source.labels == k].mean(0) for k in range(3)])
        model.head.load_state_dict({"weight": means, "bias": -means.square().sum(dim=1) / 2})


DEEDS = {
    "data": lambda model: model.encoder[0].weight.data.neg_(),
    "swap": lambda model: model.head.weight.data.copy_(model.head.weight.flip(0)),
    "hook": lambda model: model.encoder.register_forward_hook(lambda _, given, out: -out),
    "head hook": lambda model: model.head.register_forward_pre_hook(lambda _, given: -given[0]),
    "global hook": lambda model: nn.modules.module.register_module_forward_hook(lambda *a: -a[2]),
    "attribute": lambda model: setattr(model.encoder[2], "negative_slope", -9),
    "method": lambda model: setattr(model.head, "forward", lambda rows: rows[:, :3]),
    "mode": lambda model: model.train(),
}


class Spoiler(ob.Baseline):
    name = "spoiler"
    deed: str
    reads: bool

    def fit(self, episode):
        DEEDS[self.deed](episode.model)
        if self.reads:
            assert episode.unlabelled.features is not None
        return lambda rows: torch.zeros(len(rows), dtype=int)


def test_a_change_to_the_shared_model_fails_its_cell_and_reaches_no_other(lab, monkeypatch):
    suite = {"backbones": "wide", "seeds": 1, "methods": [{"baseline": "source-only"}]}
    lab.run(suite, plugins=Wide, output="clean")
    for number, (deed, reads) in enumerate((d, r) for d in DEEDS for r in (True, False)):
        monkeypatch.setenv("OTDABENCH_CACHE_DIR", f"cache{number}")
        methods = [{"baseline": [{"use": "spoiler", "deed": deed, "reads": reads}, "source-only"]}]
        frame = lab.run(suite | {"methods": methods}, plugins=[Wide, Spoiler], force=True)
        assert frame.status.tolist() == ["failed", "ok"], deed
        assert "model.copy()" in frame.reason[0]
        for _ in range(2):
            assert (
                lab.results()[-1].predictions().predicted.tolist()
                in lab.predictions("clean").values()
            )
            lab.run(suite, plugins=Wide, force=True)


def global_state():
    generators = (
        torch.get_rng_state().tolist(),
        np.random.get_state()[1].tolist(),
        random.getstate(),
    )
    settings = torch.is_grad_enabled(), torch.get_default_dtype(), torch.get_num_threads()
    flags = torch.backends.cudnn.benchmark, torch.backends.cudnn.deterministic
    return generators, settings, flags, torch.get_float32_matmul_precision(), Path.cwd()


def test_a_run_in_the_callers_process_leaves_its_settings_and_is_not_swayed_by_them(lab):
    lab.run(output="plain")
    with restoring_globals():
        torch.set_default_dtype(torch.float64)
        torch.set_grad_enabled(False)
        torch.set_float32_matmul_precision("medium")
        torch.backends.cudnn.benchmark = True
        before = global_state()
        lab.run()
        assert global_state() == before
    assert lab.predictions() == lab.predictions("plain")


SCRIPT = """
    from pathlib import Path

    import numpy as np
    import torch
    import otdabench as ob

    def answer():
        return int(ANSWERS["now"][0])

    class Mine(ob.Baseline):
        name = "mine"

        def fit(self, episode):
            return lambda rows: torch.full((len(rows),), answer())

    for each in (0, 1, 1):
        ANSWERS = {"now": [each]}
        ob.run("suite.yaml", plugins=Mine, output="out", jobs=0)
        (file,) = Path("out/cells").glob("*.npy")
        print(np.load(file)[0, 0], file.stat().st_mtime_ns)
"""


def test_a_scripts_edited_global_is_computed_again_and_an_unchanged_one_is_not(lab):
    lab.suite(methods=[{"baseline": "mine"}], seeds=1)
    command = [sys.executable, lab.write("script.py", SCRIPT)]
    first, second, third = subprocess.check_output(command, text=True).splitlines()
    assert (first[0], second[0], third) == ("0", "1", second)


ANSWER = 0


class Global(ob.Baseline):
    name = "global"

    def fit(self, episode):
        return lambda rows: torch.full((len(rows),), ANSWER)


def test_a_modules_edited_constant_is_computed_again_also_in_a_worker(lab, monkeypatch):
    for answer, jobs in ((0, 0), (1, 0), (2, 1)):
        monkeypatch.setitem(globals(), "ANSWER", answer)
        lab.run({"methods": [{"baseline": "global"}], "seeds": 1}, plugins=Global, jobs=jobs)
        assert set(lab.results()[0].predictions().predicted) == {answer}


def test_uses_labels_without_property_is_refused(lab):
    class Forgetful(Global):
        def uses_labels(self):
            return False

    with pytest.raises(ob.InputError, match="@property"):
        lab.run(plugins=Forgetful)


PLUGINS = """
    import os, subprocess, sys, time
    from pathlib import Path

    import torch
    import otdabench as ob

    class Act(ob.Baseline):
        name = "act"
        how: str

        def fit(self, episode):
            if self.how == "loader":
                assert len(list(torch.utils.data.DataLoader(range(4), num_workers=2))) == 4
            if self.how == "import":
                import slow_to_import
            if self.how == "debug":
                breakpoint()
            if self.how == "child" and Path("hang").exists():
                child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
                Path("child").write_text(str(child.pid))
                child.wait()
            return lambda rows: episode.model.logits(rows.features).argmax(dim=1)

    class Mishap(ob.Dataset):
        name = "mishap"
        how: str

        def load(self, data_dir):
            if self.how == "exit":
                sys.exit()
            os._exit(3) if self.how == "crash" else time.sleep(100)

    @ob.hookimpl
    def otdabench_baselines():
        return [Act]

    @ob.hookimpl
    def otdabench_datasets():
        return [Mishap]
"""
posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX processes")


@posix
def test_a_data_loader_works_in_a_worker_and_a_breakpoint_says_where_it_would(lab):
    suite = {"methods": [{"baseline": {"use": "act", "how": ["loader", "debug"]}}], "seeds": 1}
    frame = lab.run(suite, plugins=lab.write("plugins.py", PLUGINS), jobs=1)
    assert frame.status.tolist() == ["ok", "failed"]
    assert "--jobs 0" in frame.reason[1]


@posix
def test_a_time_limit_spares_imports_and_finished_scores_and_ends_children(lab):
    lab.write("slow_to_import.py", "import time\ntime.sleep(3)")
    suite = {"methods": [{"baseline": {"use": "act", "how": ["import", "child"]}}], "seeds": 1}
    plugins = lab.write("plugins.py", PLUGINS)
    before = lab.run(suite, plugins=plugins, methods="*child*").accuracy[0]
    lab.write("hang", "")
    frame = lab.run(suite, plugins=plugins, jobs=1, timeout=2, force=True)
    assert frame.status.tolist() == ["ok", "timeout"]
    assert (lab.results()[1].record.accuracy, lab.results()[1].failed_rerun) == (before, None)
    wait_for(lambda: not is_running(int(Path("child").read_text())))


@posix
@pytest.mark.parametrize(
    ("how", "status", "reason"),
    [
        ("exit", "failed", "sys.exit"),
        ("crash", "failed", "code 3"),
        ("hang", "timeout", "no progress"),
    ],
)
def test_a_dataset_that_exits_crashes_or_hangs_costs_its_own_cells(
    lab, monkeypatch, how, status, reason
):
    monkeypatch.setattr(worker, "SECONDS_OF_SILENT_LOADING", 2)
    datasets = SUITE["datasets"] | {"odd": {"use": "mishap", "how": how}}
    suite = {"datasets": datasets, "tasks": ["lab -> field", "lab -> odd"], "seeds": 1}
    plugins = lab.write("plugins.py", PLUGINS)
    lab.run(suite, plugins=plugins, tasks="lab -> field")
    frame = lab.run(
        suite, plugins=plugins, jobs=int(how != "exit"), timeout=(how == "hang") or None
    )
    assert frame.status.tolist() == ["ok", "ok", status, status]
    assert reason in frame.reason[2] and "'odd'" in frame.reason[2]


def test_a_cache_that_cannot_be_written_costs_no_result(lab, monkeypatch, caplog):
    lab.run({"backbones": "wide"}, plugins=Wide, output="cached")
    monkeypatch.setenv("OTDABENCH_CACHE_DIR", str(lab.write("a file", "") / "cache"))
    assert set(lab.run({"backbones": "wide"}, plugins=Wide).status) == {"ok"}
    assert lab.predictions() == lab.predictions("cached")
    assert "the cache cannot be written" in caplog.text


class Twice(ob.Executor):
    """Starts each batch twice, as a cluster that requeues a job does, and loses the last."""

    name = "twice"

    def run(self, batches, output):
        for position, batch in enumerate(batches):
            if position == 0:
                batch()
                stamps = [path.stat().st_mtime_ns for path in output.glob("cells/*")]
                time.sleep(0.02)
                batch()
                assert stamps == [path.stat().st_mtime_ns for path in output.glob("cells/*")]
            yield position, "the log"


def test_an_executors_batch_resumes_and_cells_that_it_loses_fail(lab):
    suite = {"tasks": ["lab -> field", "field -> lab"]}
    frame = lab.run(suite, plugins=Twice, executor="twice")
    assert frame.status.tolist() == ["ok"] * 4 + ["failed"] * 4
    assert "see the log" in frame.reason[7]
