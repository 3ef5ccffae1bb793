"""What is computed again, and what can no longer be compared, are two questions."""

import ast
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import otdabench as ob
from otdabench.registry import KINDS, Registry, import_file
from otdabench.report.gate import gate
from otdabench.results.loading import load_results
from otdabench.results.packing import pack_results
from otdabench.runner.code import _parsed
from otdabench_plugins.datasets.embedded import UciDigits
from tests.lab import SUITE

ROOT = Path(__file__).parents[2]
OLD = ROOT / "tests/results/beside-plugin-1"

PLUGIN = """
import otdabench as ob

class Mine(ob.Baseline):
    name = "mine"
    {declared}

    def fit(self, episode):
        {logic}
        return lambda rows: episode.model.logits(rows.features).argmax(dim=1)

@ob.hookimpl
def otdabench_baselines():
    return [Mine]
"""
MINE = {"methods": [{"baseline": ["mine", "nearest-mean"]}]}


@pytest.fixture
def mine(lab):
    def written(declared="", logic=""):
        return {"plugins": lab.write("mine.py", PLUGIN.format(declared=declared, logic=logic))}

    return written


def causes(cells):
    return [cell.outdated for cell in cells if cell.entry.identity.baseline.use == "mine"]


def logic_of(text):
    return _parsed(text.encode(), Path("x.py"))[0]


def test_every_built_in_declares_a_version():
    registry = Registry()
    plugins = [each.value for kind in KINDS for each in registry.all(kind)]
    assert len(plugins) > 60
    assert [each.name for each in plugins if "version" not in vars(each)] == []


@given(st.sampled_from(sorted((ROOT / "harness").rglob("*.py"))))
def test_comments_docstrings_and_layout_are_not_logic(path):
    text = path.read_text(encoding="utf-8")
    assert logic_of(f'"""More."""\n# More.\n{ast.unparse(ast.parse(text))}') == logic_of(text)
    assert logic_of(f"{text}\nx = 1") != logic_of(text)


def test_each_of_these_edits_is_logic_and_the_digest_is_the_same_in_every_python():
    edits = ["x = 1", "x = 1.0", "x = True", "x = '1'", "x = None", "x = []", "x = ()", "x = -1"]
    edits += ["x = a[:1]", "x = a[1:]", "x = {**a}", "x = {None: a}", "x = f'{a}'", "x = f'{a!r}'"]
    assert len(set(map(logic_of, edits))) == len(edits)
    sample = "class A(B):\n def f(self, a, *, b=None):\n  return f'{a:>{b}} x'"
    assert logic_of(sample) == "1787122bb57c91738b2f"


def test_a_comment_computes_nothing_and_an_edit_under_one_version_loses_nothing(lab, mine):
    lab.run(MINE, **mine("version = 1"))
    assert lab.rerun(MINE, **mine("version = 1  # Still.", "'''A docstring.'''")) == []
    (computed,) = lab.rerun(MINE, seeds=1, **mine("version = 1", "unused = 1"))
    assert computed.entry.method == "mine"
    assert [cell.status for cell in lab.results()] == ["ok"] * 4
    assert len(lab.rerun(MINE, **mine("version = 1", "unused = 1"))) == 1


def test_a_raised_version_outdates_scores_which_stay_in_packs_and_the_gate(lab, mine):
    lab.run(MINE, output="old", **mine("version = 1"))
    worse = "return lambda rows: episode.labelled.labels.new_zeros(len(rows))"
    lab.run(MINE, output="new", seeds=1, **mine("version = 2", worse))
    lab.run(MINE, output="older code", seeds=[5], **mine("version = 1"))
    pack_results([lab.folder / name for name in ("new", "old", "older code")], lab.folder / "p.xz")
    cause = "baseline mine went from version 1 to 2"
    for cells in (lab.results("new", "old", "older code"), lab.results("p.xz")):
        assert causes(cells) == [None, cause, cause]
        assert all(cell.has_score and cell.predictions() for cell in cells)
    lab.run(MINE, output="new", **mine("version = 2", worse))
    assert not gate(*(load_results([lab.folder / name]) for name in ("new", "old"))).passed


@pytest.mark.filterwarnings("ignore:Field name")
@pytest.mark.parametrize(
    ("declared", "cause"), [("", "the code of baseline mine changed"), ("version: int = 1", None)]
)
def test_a_version_is_not_inherited_and_may_be_annotated(lab, declared, cause):
    parent = "from otdabench_plugins.baselines.source_only import SourceOnly\n"
    for logic, seeds in (("a = 1", 2), ("a = 2", 1)):
        text = PLUGIN.format(declared=declared, logic=logic).replace("ob.Baseline", "SourceOnly")
        lab.run(MINE, plugins=lab.write("mine.py", parent + text), seeds=seeds)
    assert causes(lab.results()) == [None, cause]


def test_a_new_option_at_its_default_changes_no_identity_and_fails_no_gate(lab, mine):
    before = lab.run(MINE, **mine("version = 1"))
    shutil.copytree("out", "old")
    grown = mine("version = 1\n    weight: float = 1")
    lab.run(MINE, seeds=1, **grown)
    assert [(cell.entry.key, cell.status) for cell in lab.results()] == [
        (k, "ok") for k in before.key
    ]
    lab.run(MINE, output="new", **grown)
    assert len(lab.results("old", "new")) == 4
    assert gate(*(load_results([lab.folder / name]) for name in ("new", "old"))).passed


def test_a_changed_default_never_passes_for_the_old_one(lab, mine):
    lab.run(MINE, output="without", **mine("version = 1"))
    for weight in (1, 2):
        lab.run(MINE, output=str(weight), **mine(f"version = 1\n    weight: float = {weight}"))
    cells = lab.results("without", "1", "2")
    options = [c.entry.identity.baseline.options for c in cells if c.entry.method == "mine"]
    assert options == [{"weight": 1}] * 2 + [{"weight": 2}] * 2
    assert not gate(*(load_results([lab.folder / name]) for name in "21")).passed


def test_a_pack_in_the_output_folder_is_reused_and_reported(lab):
    lab.run(output="first")
    pack_results([lab.folder / "first"], lab.folder / "out/results.tar.xz")
    assert set(lab.run(add_baselines="source-only").status) == {"ok"}
    assert len(lab.stamps()) == 2
    assert [cell.status for cell in lab.results()] == ["ok"] * 6
    assert "fsgd + sinkhorn" in (lab.folder / "out/leaderboard.md").read_text()


def test_a_failed_rerun_leaves_the_score_standing_and_fails_the_gate(lab, mine):
    lab.run(MINE, **mine("version = 1"))
    shutil.copytree("out", "old")
    assert lab.run(MINE, **mine("version = 1", "1 / 0")).status.tolist() == ["failed", "ok"] * 2
    pack_results([lab.folder / "out"], lab.folder / "p.xz")
    for name in ("out", "p.xz"):
        cell = lab.results(name)[0]
        assert cell.has_score and "ZeroDivisionError" in cell.failed_rerun.reason
    assert not gate(*(load_results([lab.folder / name]) for name in ("out", "old"))).passed
    assert len(lab.rerun(MINE, **mine("version = 1"))) == 2
    assert not any(cell.failed_rerun for cell in lab.results())


def test_added_methods_add_up_and_leave_with_a_notice(lab, caplog):
    lab.run(add_solvers="emd")
    lab.run(add_baselines="source-only")
    assert {cell.entry.method for cell in lab.results()} >= {"fsgd + emd", "source-only"}
    assert not caplog.text
    lab.run()
    assert len(lab.results()) == 4
    assert "4 scored cells (source-only, fsgd + emd)" in caplog.text


def test_two_suites_of_one_name_share_a_folder(lab):
    for _ in range(2):
        for name, baseline in (("first", "linear-probe"), ("second", "nearest-mean")):
            shutil.copy(lab.suite(methods=[{"baseline": baseline}]), f"{name}.yaml")
            ob.run(f"{name}.yaml", output="out", jobs=0)
    assert [cell.entry.method for cell in lab.results()] == ["linear-probe"] * 2 + [
        "nearest-mean"
    ] * 2


@pytest.mark.parametrize("folder", ["old", "."])
def test_a_folder_of_format_1_merges_with_new_runs(lab, folder, monkeypatch):
    """`beside-plugin-1` is format 1, with the UCI digits at 8 px. Never regenerate it."""
    levels = np.rint(np.linspace(0, 255, 17)).astype(np.uint8)
    monkeypatch.setattr(UciDigits, "prepared", lambda self, images: levels[images])
    monkeypatch.setattr(UciDigits, "version", 1)
    shutil.copytree(OLD, lab.folder / "old")
    before = {cell.entry.key: cell.record.accuracy for cell in lab.results("old/out")}
    options = {"plugins": "old/mine.py", "output": f"{folder}/out", "jobs": 0, "seeds": [7]}
    ob.run("old/suite.yaml", **options)
    cells = lab.results("old/out", f"{folder}/out")
    assert [cell.status for cell in cells] == ["ok"] * 9
    assert before.items() <= {cell.entry.key: cell.record.accuracy for cell in cells}.items()
    assert (
        len({json.dumps(c.entry.identity.target_data.options, sort_keys=True) for c in cells}) == 1
    )

    plugin = lab.folder / "old/mine.py"
    plugin.write_text(plugin.read_text().replace("argmax", "argmin"))
    ob.run("old/suite.yaml", **options)
    outdated = [cell for cell in lab.results("old/out", f"{folder}/out") if cell.outdated]
    assert [cell.outdated for cell in outdated] == ["the code of baseline mine changed"] * 2


def test_scores_on_the_8_px_digits_are_kept_and_shown_as_outdated(lab):
    shutil.copytree(OLD, lab.folder / "old")
    before = {cell.entry.key: cell.record.accuracy for cell in lab.results("old/out")}
    ob.run("old/suite.yaml", plugins="old/mine.py", output="out", jobs=0, seeds=[7])
    outdated = [cell for cell in lab.results("old/out", "out") if cell.outdated]
    assert {cell.entry.key: cell.record.accuracy for cell in outdated} == before
    assert all("uci-digits" in cell.outdated for cell in outdated)


def test_the_source_models_key_covers_the_code_that_picks_its_rows_and_seeds_it(lab):
    """A copy of the core is edited, and run in another process."""
    core = shutil.copytree(ROOT / "harness/otdabench", lab.folder / "otdabench")
    lab.suite(methods=SUITE["methods"][:1], seeds=1)
    script = """if True:
        import otdabench as ob
        from otdabench.runner import code
        from pathlib import Path

        def count():
            code._first_met.clear()
            ob.run("suite.yaml", jobs=0)
            cells = [path.stat().st_mtime_ns for path in Path("results").rglob("cells/*.json")]
            return len(list(Path("cache/models").glob("*.safetensors"))), cells

        def append(path, text):
            path.write_text(path.read_text("utf-8") + text, "utf-8")

        first = count()
        for path in Path("otdabench").rglob("*.py"):
            append(path, "# A comment.\\n")
        assert count() == first
        for name in ("isolation", "runner/task", "runner/domains", "transport/solving"):
            append(Path(f"otdabench/{name}.py"), "EDIT = 1\\n")
            print(count()[0])
        print(ob.__file__)
    """
    found = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert found.stdout.split() == ["2", "3", "4", "4", str(core / "__init__.py")], found.stderr


def test_a_python_file_that_an_option_names_counts_by_its_logic_and_its_helpers(lab):
    cost = "import torch, cost_helper\ndef cost(a, b): return torch.cdist(a, b) ** cost_helper.P"
    lab.write("my_cost.py", cost)
    lab.write("cost_helper.py", "P = 1")
    suite = {"methods": {"solver": {"use": "emd", "cost": "my_cost.py:cost"}}, "seeds": 1}
    assert lab.run(suite).status[0] == "ok"
    lab.write("my_cost.py", cost + "  # A comment.")
    assert lab.rerun(suite) == []
    lab.write("cost_helper.py", "P = 2")
    assert len(lab.rerun(suite)) == 1


def test_a_narrowed_run_keeps_cells_of_an_old_default_until_they_are_replaced(lab, mine):
    def weights():
        return [
            c.entry.identity.baseline.options["weight"]
            for c in lab.results()
            if c.entry.method == "mine"
        ]

    lab.run(MINE, **mine("weight: int = 1"))
    lab.run(MINE, methods="nearest-mean", **mine("weight: int = 2"))
    assert weights() == [1, 1]
    lab.run(MINE, seeds=1, **mine("weight: int = 2"))
    assert weights() == [2, 1]


def test_code_that_is_put_back_is_current_again(lab, mine):
    lab.run(MINE, **mine())
    lab.run(MINE | {"name": "other", "shots": 2}, **mine(logic="a = 1"))
    lab.run(MINE, **mine())
    assert [cell.outdated is None for cell in lab.results() if cell.entry.method == "mine"] == [
        True,
        True,
        False,
        False,
    ]


def test_one_path_to_other_data_is_refused_and_a_moved_folder_keeps_its_suite(lab):
    before = lab.run().accuracy.tolist()
    shutil.copytree("lab", "other/field")
    shutil.copytree("lab", "other/lab")
    with pytest.raises(ob.InputError, match="another folder's suite, with other target data"):
        ob.run(shutil.copy("suite.yaml", "other"), output="out", jobs=0)
    shutil.move("out", "other/moved")
    assert lab.run(output="other/moved").accuracy.tolist() == before
    assert load_results([Path("other/moved")]).title == "trial"


def test_a_sorted_file_keeps_its_scores_and_gets_its_rows_names_anew(lab):
    before = lab.run().accuracy.tolist()
    features, labels = lab.load("field/test")
    lab.save("field/test", features[::-1], labels[::-1])
    assert lab.run(seeds=1).accuracy.tolist() == before[:2]
    found = lab.results()[0].predictions()
    assert found.true.tolist() == [labels[::-1][int(row) - 1] for row in found.rows]
    assert not any(cell.outdated for cell in lab.results())


def test_values_are_found_in_other_modules_in_defaults_and_in_mappings_of_files(lab):
    text = """
        from pathlib import Path
        import torch, otdabench as ob, my_settings

        def added(answer=my_settings.DEFAULT):
            return answer

        class Mine(ob.Baseline):
            name = "mine"
            files: dict[str, Path]

            def fit(self, episode):
                answer = my_settings.ANSWER + added() + int(self.files["a"].read_text())
                return lambda rows: torch.full((len(rows),), answer % 3)
    """
    lab.write("my_settings.py", "ANSWER = DEFAULT = 0")
    module = import_file(lab.write("mine.py", text))
    suite = {"methods": {"baseline": {"use": "mine", "files": {"a": "a.txt"}}}, "seeds": 1}
    changes = [
        lambda: lab.write("a.txt", "0"),
        lambda: lab.write("a.txt", "1"),
        lambda: setattr(module.my_settings, "ANSWER", 1),
        lambda: setattr(module.added, "__defaults__", (1,)),
    ]
    for expected, change in enumerate(changes):
        change()
        lab.run(suite, plugins=module.Mine)
        assert set(lab.results()[0].predictions().predicted) == {expected % 3}
