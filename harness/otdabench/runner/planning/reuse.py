"""Which cells have a stored result that is still current."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch

from otdabench.results.records import Manifest, Record
from otdabench.results.store import PREDICTIONS, Store
from otdabench.runner.cache.folder import Cache
from otdabench.runner.jobs import Job
from otdabench.runner.machine import devices
from otdabench.runner.planning.fingerprints import machine_parts, weights_part

_HEADER_BYTES = 128


@dataclass(frozen=True)
class Reuse:
    store: Store
    cache: Cache
    runs_here: bool
    """If not, this machine's hardware says nothing of the results."""

    _loads: dict[tuple[bytes, int], bool] = field(default_factory=dict)

    def current(self, jobs: Sequence[Job]) -> dict[str, Record]:
        """The records that need not be computed again, by their cells' keys."""
        known = (self.store.manifest() or Manifest()).fingerprint | self.cached_weights(jobs)
        return {
            job.cell.key: record
            for job in jobs
            if (record := self.store.record(job.cell.key)) and self._is_current(record, job, known)
        }

    def cached_weights(self, jobs: Sequence[Job]) -> dict[str, str]:
        """The fingerprint's part for each source model that the cache holds."""
        parts: dict[str, str] = {}
        for key, job in {job.task.model_key: job for job in jobs}.items():
            facts = self.cache.file("models", key).facts() or {}
            parts |= weights_part(job, facts.get("content"))
        return parts

    def _is_current(self, record: Record, job: Job, known: dict[str, str]) -> bool:
        if not job.fingerprint.items() <= record.fingerprint.items():
            return False
        can_run_here = self.runs_here and devices.is_available(job.cell.device)
        here = machine_parts(job, torch.get_num_threads()) if can_run_here else {}
        if not record.agrees_with(ChainMap(job.fingerprint, here, known)):
            return False
        if record.status == "skipped":  # Without a device, it was the machine that skipped it.
            ran = record.reason != devices.absence(job.cell.device)
            return ran or (self.runs_here and not can_run_here)
        if job.draws_scene and self.store.scene(job.cell.key) is None:
            return False
        return record.accuracy is not None and self._has_predictions(job.cell.key)

    def _has_predictions(self, key: str) -> bool:
        """Whether the file loads depends on its header and length alone, which cells share."""
        content = self.store.content(PREDICTIONS.format(key))
        if (form := (content[:_HEADER_BYTES], len(content))) not in self._loads:
            self._loads[form] = self.store.predictions(key) is not None
        return self._loads[form]
