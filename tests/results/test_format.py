"""`format-1` is a stored run that every later release must read. Never regenerate it."""

import json
import shutil
from pathlib import Path

import pytest

from otdabench.errors import InputError
from otdabench.report.formats import render
from otdabench.results.format1 import upgraded
from otdabench.results.loading import load_results
from otdabench.results.records import Manifest

SAMPLE = Path(__file__).parent / "format-1"


def test_format_1_opens_whole():
    results = load_results([SAMPLE])
    for cell in results.cells:
        stored = json.loads((SAMPLE / "cells" / f"{cell.entry.key}.json").read_text())
        read = cell.record.model_dump(mode="json")
        assert stored.pop("identity").items() <= read["identity"].items()
        assert stored.items() <= read.items()
        assert cell.record.identity.key == cell.entry.key
        if cell.record.accuracy is not None:
            predicted, truth = cell.store.predictions(cell.entry.key)
            assert 100 * (predicted == truth).mean() == pytest.approx(stored["accuracy"])
    statuses = [cell.record.status for cell in results.cells]
    assert statuses == ["ok", "ok", "unconverged", "skipped"]
    assert "fsgd + emd" in render(results, "markdown")


@pytest.mark.parametrize("pattern", ["manifest.json", "cells/*.json"])
def test_a_later_format_is_refused_and_not_taken_for_damage(tmp_path, pattern):
    path = next(shutil.copytree(SAMPLE, tmp_path / "copy").glob(pattern))
    path.write_text('{"format": 3, "shape": "unforeseen"}')
    with pytest.raises(InputError, match="needs a newer otdabench"):
        load_results([tmp_path / "copy"])


def test_a_format_1_backbone_with_a_users_weights_is_older_than_version_1():
    (cell, *_) = load_results([SAMPLE]).cells
    assert cell.record.versions["backbone identity"] == "1"
    parts = cell.record.fingerprint | {"data:backbone:identity:0123": "4567"}
    record = upgraded(cell.record.model_copy(update={"fingerprint": parts}), Manifest())
    assert (record.versions["backbone identity"], record.versions["backbone files"]) == (
        "0",
        "#4567",
    )
