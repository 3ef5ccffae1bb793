import pytest

from otdabench.api.matrices import _group_limits


@pytest.mark.parametrize(
    ("line", "folder", "file"),
    [
        ("0::/slurm/job_7/step", "", "memory.max"),
        ("4:memory:/slurm/job_7/step", "memory", "memory.limit_in_bytes"),
    ],
)
def test_a_jobs_limit_is_found_above_the_processs_own_group(tmp_path, line, folder, file):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"1:cpu:/other\n{line}\n")
    step = tmp_path / "sys/fs/cgroup" / folder / "slurm/job_7/step"
    step.mkdir(parents=True)
    (step / file).write_text("max\n")
    (step.parent / file).write_text("4096\n")
    assert _group_limits(tmp_path) == [4096]
