import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from tests.report.conftest import draws, program, save

ROOT = Path(__file__).parents[2]
WORKFLOWS = ROOT / ".github" / "workflows"


def test_the_workflows_and_the_documented_caller_pass_actionlint(tmp_path):
    (example,) = re.findall(
        r"```yaml\n(name:.*?)```", (ROOT / "docs/gate.md").read_text("utf-8"), re.S
    )
    # As a local call, its inputs are checked against the workflow's own.
    folder = tmp_path / ".github" / "workflows"
    shutil.copytree(WORKFLOWS, folder)
    (tmp_path / ".git").mkdir()
    (folder / "plugin.yml").write_text(
        re.sub(r"uses: OWNER/otdabench(\S+)@\S+", r"uses: .\1", example)
    )
    ran = subprocess.run([program("actionlint")], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_the_gate_step_fails_on_a_regression_and_still_writes_the_summary(tmp_path):
    steps = yaml.safe_load((WORKFLOWS / "leaderboard.yml").read_text())["jobs"]["leaderboard"][
        "steps"
    ]
    (script,) = [step["run"] for step in steps if step.get("name") == "Gate"]
    save(tmp_path / "stored", draws("a", [80, 81]))
    save(tmp_path / "results", draws("a", [70, 71]))
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "REPORT": str(tmp_path),
        "AGAINST": str(tmp_path / "stored"),
        "TOLERANCE": "1",
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
    }
    # GitHub gives `shell: bash` these options.
    ran = subprocess.run([program("bash"), "-eo", "pipefail", "-c", script], env=environment)
    assert ran.returncode == 1
    assert "Gate failed: 1 regression" in (tmp_path / "summary").read_text("utf-8")
