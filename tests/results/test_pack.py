"""`pack-1.tar.xz` is a pack that every later release must read. Never regenerate it."""

import io
import json
import lzma
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from otdabench.cli import app
from otdabench.errors import InputError
from otdabench.report.formats import render
from otdabench.results import archive
from otdabench.results.loading import load_results
from otdabench.results.packing import pack_results
from otdabench.results.records import SuiteRun
from otdabench.results.store import Store
from tests.report.conftest import cell, draws, hostile_results, save

HERE = Path(__file__).parent
SAMPLE = HERE / "pack-1.tar.xz"


def call(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def noisy(result):
    random = np.random.default_rng([result.entry.identity.seed, int(result.record.accuracy)])
    true = np.arange(200) % 10
    return np.stack([np.where(random.random(200) < result.record.accuracy / 100, true, 10), true])


def tar_of(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:xz", preset=0) as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def test_pack_1_opens_whole():
    cells = load_results([SAMPLE]).cells
    loose = load_results([HERE / "format-1"]).cells
    for packed, each in zip(cells[:4], loose, strict=True):
        assert (packed.entry, packed.record) == (each.entry, each.record)
        key = each.entry.key
        np.testing.assert_equal(packed.store.predictions(key), each.store.predictions(key))
    drawn, missing = cells[4:]
    assert drawn.store.scene(drawn.entry.key)["rows"].tolist() == [[0, 1], [2, 3]]
    assert (drawn.record.accuracy, missing.status) == (75, "missing")


@pytest.mark.parametrize(
    "command",
    [
        ["report", "--format", "json"],
        ["compare", "--published"],
        ["compare", "--against", "old"],
        ["compare", "old", "--against"],
    ],
)
def test_a_pack_and_a_folder_that_holds_one_give_the_folders_bytes(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    rivals = draws("source-only", [50, 52, "failed"])
    save(Path("old"), draws("fsgd + emd", [90, 91, 92]), rivals)
    groups = draws("fsgd + emd", [70, 75, 72]), rivals, hostile_results().cells
    save(Path("new"), *groups, predictions=noisy)
    Path("kept").mkdir()
    assert "27 cells, 8 without a score" in call("pack", "new", "--output", "kept").stderr
    loose, *packed = (call(*command, path) for path in ("new", "kept", "kept/results.tar.xz"))
    assert "fsgd" in loose.stdout and "needs two draws" not in loose.stdout
    assert {(r.exit_code, r.stdout_bytes) for r in packed} == {
        (loose.exit_code, loose.stdout_bytes)
    }


CELLS = st.lists(st.sampled_from([60, 70, "failed", "missing"]), min_size=1, max_size=3)
VERSION = st.sampled_from(["1", "2", "#a"])
DIGESTS = st.fixed_dictionaries({"solver x": VERSION, "protocol": VERSION})


@settings(max_examples=10)
@given(st.lists(st.tuples(CELLS, DIGESTS, st.sampled_from(["s", "t"])), min_size=2, max_size=3))
def test_runs_merge_in_a_pack_and_with_a_pack_as_their_folders_do(tmp_path_factory, runs):
    root = tmp_path_factory.mktemp("runs")
    folders = [root / str(number) for number in range(len(runs))]
    for folder, (scores, digests, suite) in zip(folders, runs, strict=True):
        cells = [
            each
            for seed, score in enumerate(scores)
            for each in draws("a", [score], first_seed=seed, label=folder.name, versions=digests)
        ]
        save(folder, cells, suite=suite)
    pack_results(folders[::-1], root / "all")
    pack_results(folders[:1], root / "first")
    expected = render(load_results(folders), "json")
    assert render(load_results([root / "all"]), "json") == expected
    assert render(load_results([*folders[1:], root / "first"]), "json") == expected


def test_a_pack_is_a_plain_tar_of_current_files_and_repeats_its_bytes(tmp_path):
    save(tmp_path / "run", draws("gone", [1]), predictions=noisy)
    kept = save(tmp_path / "run", draws("a", [80]), predictions=noisy).cells[0].entry.key
    pack_results([tmp_path / "run"], tmp_path / "one")
    with tarfile.open(tmp_path / "one") as tar:
        cells = [f"run-1/cells/{kept}.{suffix}" for suffix in ("json", "npy")]
        assert tar.getnames() == ["pack.json", "run-1/manifest.json", *cells, tar.getnames()[-1]]
        assert tar.getnames()[-1].startswith("run-1/rows/")
        assert {(member.mtime, member.uid, member.uname) for member in tar} == {(0, 0, "")}
        tar.extractall(tmp_path / "out", filter="data")
    for source in ("out/run-1", "one"):
        pack_results([tmp_path / source], tmp_path / "two")
        assert (tmp_path / "two").read_bytes() == (tmp_path / "one").read_bytes()


def test_a_folder_is_read_with_the_pack_that_lies_in_it(tmp_path):
    shutil.copy(SAMPLE, tmp_path / archive.PACK_NAME)
    assert len(save(tmp_path, draws("a", [1])).cells) == 6 + 1


@given(st.data())
def test_any_cut_or_flipped_bit_is_refused(tmp_path_factory, data):
    content = bytearray(SAMPLE.read_bytes())
    position = data.draw(st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[position:]
    else:
        content[position] ^= 1 << data.draw(st.integers(0, 7))
    path = tmp_path_factory.mktemp("damaged") / "pack"
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"damaged|not a file that `otdabench pack` wrote"):
        load_results([path])


INDEX = json.dumps({"format": 1, "folders": ["a"]}).encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
        (b"source,target\n", "is not a file that `otdabench pack` wrote"),
        (lzma.compress(b"some text", preset=0), "is not a file that"),
        (tar_of({"notes.txt": b""}), "is not a file that"),
        (tar_of({"pack.json": b'{"format": 2}'}), "format 2, which needs a newer otdabench"),
        (tar_of({"pack.json": INDEX, "a/manifest.json": b'{"format": 3}'}), "needs a newer"),
        (tar_of({"pack.json": INDEX}), "no readable manifest"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, content, message):
    (tmp_path / archive.PACK_NAME).write_bytes(content)
    with pytest.raises(InputError, match=f"results.tar.xz.*{message}"):
        load_results([tmp_path])


def test_the_size_is_bounded_both_ways_and_a_refusal_leaves_the_old_file(tmp_path, monkeypatch):
    path = Path(shutil.copy(SAMPLE, tmp_path))
    monkeypatch.setattr(archive, "_MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        load_results([path])
    with pytest.raises(InputError, match="pack fewer suites"):
        pack_results([HERE / "format-1"], path)
    assert path.read_bytes() == SAMPLE.read_bytes()


def test_no_local_folder_reaches_a_pack_or_a_report(tmp_path):
    texts = {"warnings": ["see /home/someone/a.log"], "data_notes": ["from /home/someone/data/"]}
    failed = cell(status="failed", reason="no file '/home/someone/x y/rows.npz'", **texts)
    save(tmp_path, [failed])
    command = "otdabench run /home/someone/mine.yaml --plugin /home/someone/code/mine.py"
    run = SuiteRun(command=command, entries=[failed.entry])
    Store(tmp_path).update_manifest({}, lambda _: {"mine": run})
    assert "warning" not in call("pack", tmp_path, "--output", tmp_path / "pack.xz").stderr
    report = render(load_results([tmp_path]), "json")
    assert "otdabench run mine.yaml --plugin mine.py" in report and "no file 'rows.npz'" in report
    assert "someone" not in report
    assert b"someone" not in lzma.decompress((tmp_path / "pack.xz").read_bytes())


def test_a_pack_replaces_no_other_file_and_joins_no_other_results(tmp_path):
    notes, old = tmp_path / "notes.md", tmp_path / "old"
    notes.write_text("mine")
    shutil.copytree(HERE / "format-1", old)
    for output, cause in (notes, "must end in .xz"), (old, "holds other results"):
        with pytest.raises(InputError, match=cause):
            call("pack", HERE / "format-1", "--output", output)
    assert notes.read_text() == "mine" and not (old / "results.tar.xz").exists()
    call("pack", old, "--output", tmp_path / "new")
    assert (tmp_path / "new/results.tar.xz").is_file()


def test_an_absolute_path_in_an_identity_is_warned_of(tmp_path):
    data = {"source_data": ("arrays", {"path": "/srv/lab"}), "target_data": ("x", {"path": "a/b"})}
    save(tmp_path, [cell(**data)])
    _, warning = call("pack", tmp_path, "--output", tmp_path).stderr.splitlines()
    assert "the local path /srv/lab," in warning


@pytest.mark.parametrize("confidence", [True, False])
def test_a_pack_may_leave_the_confidences_out(tmp_path, confidence):
    save(tmp_path / "run", draws("a", [80]), predictions=noisy)
    (saved,) = load_results([tmp_path / "run"]).cells
    np.save(
        tmp_path / "run/cells" / f"{saved.entry.key}.confidence.npy", np.full(200, 51, np.uint8)
    )
    pack_results([tmp_path / "run"], tmp_path / "pack.tar.xz", confidence=confidence)
    (packed,) = load_results([tmp_path / "pack.tar.xz"]).cells
    found = packed.predictions()
    assert np.array_equal(found.predicted, noisy(saved)[0])
    assert np.allclose(found.confidence, 0.2) if confidence else found.confidence is None
