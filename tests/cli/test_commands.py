import subprocess
import sys
from pathlib import Path

import pytest

from otdabench.cli import main

SOLVER = """
    import otdabench as ob

    print("chatter")

    class Mine(ob.Solver):
        '''Always breaks.'''

        name = "{name}"
        patience: int = 3
        '''How long it lasts.'''

        def solve(self, problem):
            raise ValueError("broken")

    @ob.hookimpl
    def otdabench_solvers():
        return [Mine]
"""


@pytest.fixture
def call(lab, monkeypatch, capsys):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["otdabench", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return call


@pytest.fixture
def install(lab, monkeypatch):
    def install(module, code):
        lab.write(f"{module}.py", code)
        (lab.folder / f"{module}-1.0.dist-info").mkdir()
        lab.write(f"{module}-1.0.dist-info/METADATA", f"Name: {module}\nVersion: 1.0\n")
        lab.write(f"{module}-1.0.dist-info/entry_points.txt", f"[otdabench]\nx = {module}\n")
        monkeypatch.syspath_prepend(lab.folder)

    return install


def test_run_prints_the_leaderboard_and_writes_it(lab, call):
    code, table, errors = call("run", lab.suite(), "--jobs", 0)
    assert code == 0
    row = next(line for line in table.splitlines() if "fsgd + sinkhorn" in line)
    assert "±" in row
    assert row in (lab.folder / "results/trial/leaderboard.md").read_text()
    assert "4 cells, 4 ok" in errors


def test_a_failed_cell_exits_1_and_a_plugins_prints_stay_out_of_the_table(lab, call):
    plugin = lab.write("mine.py", SOLVER.format(name="mine"))
    code, table, _ = call(
        "run", lab.suite(), "--jobs", 0, "--plugin", plugin, "--add-solver", "mine"
    )
    assert code == 1
    assert "fsgd + mine" in table
    assert "chatter" not in table


def test_a_run_that_scores_nothing_exits_1_unless_it_is_a_shard(lab, call):
    arguments = ["run", lab.suite(shots=0), "--jobs", 0, "--method", "fsgd"]
    code, table, errors = call(*arguments)
    assert code == 1
    assert "fsgd needs labelled target rows" in table
    assert "every cell was skipped" in errors
    assert call(*arguments)[0] == 1
    assert call(*arguments, "--shard", "1/2")[0] == 0
    assert call(*arguments, "--add-generator", "source", "--method", "source")[0] == 0


def test_a_dry_run_counts_cells_names_missing_data_and_writes_nothing(lab, call):
    lab.run()
    before = (lab.folder / "out/manifest.json").read_bytes()
    suite = lab.suite(tasks=["lab -> field", "mnist -> usps"], seeds=3)
    code, text, _ = call("run", suite, "--output", "out", "--dry-run")
    assert (code, text) == (0, "trial: 12 cells, 4 cached, 8 to run\nmissing data: mnist, usps\n")
    assert (lab.folder / "out/manifest.json").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "quikstart"], "did you mean 'quickstart'"),
        (["run", "absent.yaml"], "no suite file absent.yaml"),
        (["run", "quickstart", "--device", "gpu"], "unknown device 'gpu'"),
        (["run", "quickstart", "--shard", "0/2"], "from 1 to N"),
        (["run", "quickstart", "--seeds", "0"], "positive count"),
        (["run", "quickstart", "--timeout", "soon"], "--timeout takes"),
        (["run", "quickstart", "--method", "sinkorn"], "did you mean 'sinkhorn'"),
        (["run", "quickstart", "--add-solver", "emdd"], "did you mean 'emd'"),
        (["run", "quickstart", "--plugin", "absent.py"], "absent.py cannot be loaded"),
        (["run", "quickstart", "--output", "lab/test.npz"], "must be a folder"),
        (["run", "quickstart", "--add-solver", "mine"], "needs --plugin FILE.py"),
        (["list", "solver5"], "did you mean 'solvers'"),
        (["show", "sinkorn"], "did you mean 'sinkhorn'"),
    ],
)
def test_bad_input_exits_2_with_its_cause(call, arguments, message):
    code, text, errors = call(*arguments)
    assert (code, text) == (2, "")
    assert message in errors


def test_an_installed_plugin_is_listed_and_shown_with_its_options(call, install):
    install("their_solver", SOLVER.format(name="theirs"))
    assert "Always breaks." in call("list", "solvers")[1]
    option = next(line for line in call("show", "theirs")[1].splitlines() if "patience" in line)
    assert [part.strip() for part in option.split("|")[1:-1]] == [
        "`patience`",
        "integer",
        "`3`",
        "How long it lasts.",
    ]


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("import no_such_library", "No module named 'no_such_library'"),
        ("raise SystemExit('no licence')", "no licence"),
        (SOLVER.replace("otdabench_solvers", "otdabench_solver"), "unknown hook"),
        (SOLVER.replace("[Mine]", "[Mine()]"), "is not a subclass of otdabench.Solver"),
        (SOLVER.replace("def solve", "def solv"), "Mine must define solve"),
    ],
)
def test_a_plugin_that_fails_to_load_is_listed_and_stops_nothing(lab, call, install, code, error):
    sys.modules.pop("faulty", None)
    install("faulty", code)
    status, listing, _ = call("list")
    assert status == 0
    assert error in listing.split("failed to load")[1]
    assert set(lab.run().status) == {"ok"}
    assert error in call("show", "mine")[2]


def test_a_taken_name_costs_only_its_uses_and_a_plugin_can_be_blocked(
    lab, call, install, monkeypatch
):
    install("clash", SOLVER.format(name="Sinkhorn"))
    code, listing, _ = call("list")
    assert code == 0
    assert "in clash and in otdabench_plugins.solvers" in listing.split("taken twice")[1]
    assert call("show", "emd")[0] == call("schema")[0] == 0
    assert set(lab.run({"methods": [{"solver": "emd"}]}).status) == {"ok"}
    code, _, errors = call("run", lab.suite())
    assert code == 2
    assert "suite.yaml:" in errors and "OTDABENCH_BLOCK=clash" in errors
    monkeypatch.setenv("OTDABENCH_BLOCK", "other, clash")
    assert set(lab.run().status) == {"ok"}


def test_report_refuses_a_parent_folder_and_an_unknown_kind_of_file(lab, call):
    lab.run()
    assert "did you mean out?" in call("report", ".")[2]
    assert "no .pdf format" in call("report", "out", "--output", "table.pdf")[2]
    assert not (lab.folder / "table.pdf").exists()


def test_a_plugin_file_that_starts_a_run_is_refused(lab, call):
    script = lab.write(
        "script.py", "import otdabench\notdabench.run('quickstart', plugins=__file__)"
    )
    assert "starts a run when it is imported" in call("list", "--plugin", script)[2]


def test_the_cache_is_shown_and_cleared_of_its_own_files_alone(lab, call):
    lab.run()
    theirs = lab.write("cache/models/theirs.safetensors", "not ours")
    assert "identity on lab, cpu" in call("cache")[1]
    assert "source models: 0 files" in call("cache", "--clear")[1]
    assert theirs.exists()


def test_help_imports_no_numerical_library():
    code = "import sys, otdabench.cli; print({'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_option_reference_is_current(call):
    page = Path(__file__).parents[2] / "docs/options.md"
    assert page.read_text(encoding="utf-8") == call("list", "--reference")[1], "run `make docs`"
