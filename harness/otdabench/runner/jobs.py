"""What a worker is told: a cell with all that was settled in planning, and the run's settings."""

from dataclasses import dataclass
from pathlib import Path

from otdabench.registry import import_file
from otdabench.results.records import Record, Status
from otdabench.runner.machine.provenance import provenance
from otdabench.suite.cells import Cell


@dataclass(frozen=True)
class TaskPlan:
    """What the cells of one task, backbone and device share."""

    classes: tuple[str, ...]
    source_digest: str
    target_digest: str
    encoder_key: str
    """Covers the backbone's code and options, the libraries and the kind of device."""

    model_key: str
    """Covers the source's data and the classes too."""

    model_title: str
    data_notes: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    cell: Cell
    task: TaskPlan
    fingerprint: dict[str, str]
    """All but the parts that only the machine that runs it can tell."""

    draws_scene: bool = False

    @property
    def task_key(self) -> tuple[TaskPlan, str]:
        """Equal for jobs that share a task's data, source model and features."""
        return self.task, self.cell.device

    def without_scores(self, status: Status, reason: str, threads: int) -> Record:
        return Record(
            identity=self.cell.identity,
            fingerprint=self.fingerprint,
            status=status,
            reason=reason,
            data_notes=list(self.task.data_notes),
            provenance=provenance(self.cell.device, threads, self.cell.requires),
        )


@dataclass(frozen=True)
class Settings:
    output: Path
    data_dir: Path
    cache_dir: Path
    timeout: float | None
    plugin_files: dict[Path, bytes]
    """As they were when the run began."""

    def import_plugins(self) -> None:
        """Another process must do this before it unpacks a job."""
        for path, source in self.plugin_files.items():
            import_file(path, source)
