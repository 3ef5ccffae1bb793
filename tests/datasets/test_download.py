import hashlib
import multiprocessing
import os
import socket
import tarfile
import threading
from pathlib import Path

import pytest

import otdabench as ob
from otdabench import progress
from otdabench.toolkit import download
from otdabench.toolkit.conformance import assert_conforms
from otdabench.toolkit.download import Resource, drive_url, extract, install

CONTENT = bytes(range(256)) * 10_000
CHECKSUM = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"
PAGE = b"\n<!DOCTYPE html><html><body>Quota exceeded</body></html>"


class Toy(ob.Dataset):
    name = "toy/one"

    def is_present(self, data_dir):
        return (data_dir / "toy" / "rows").exists()

    def load(self, data_dir):
        raise NotImplementedError


def copy(files, staged):
    (staged / "rows").write_bytes(b"".join(file.read_bytes() for file in files))


def fetch(data_dir, *urls, archives=(), convert=copy):
    install(Toy(), data_dir, [Resource("toy.bin", urls, CHECKSUM)], convert, archives)


def left_in(data_dir):
    return sorted(path.name for path in data_dir.iterdir() if path.suffix != ".lock")


@pytest.mark.parametrize("answer", [CONTENT, lambda it: it.reply(CONTENT)], ids=["size", "no size"])
def test_a_download_is_installed_once(publisher, tmp_path, answer):
    publisher.files["toy.bin"] = answer
    for _ in range(2):
        fetch(tmp_path, publisher.url("toy.bin"))
    assert (tmp_path / "toy/rows").read_bytes() == CONTENT
    assert (publisher.requests, left_in(tmp_path)) == (["/toy.bin"], ["toy"])


def test_progress_is_reported(publisher, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_UPDATES", -1)
    publisher.files["toy.bin"] = CONTENT
    heard = []
    with progress.listening(lambda *update: heard.append(update)):
        fetch(tmp_path, publisher.url("toy.bin"))
    assert heard == [("downloading toy.bin (MB)", done, 3) for done in range(4)]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, "404"),
        (lambda it: it.reply(CONTENT[:1000], len(CONTENT)), "cut short at 1,000 of 2,560,000"),
        (lambda it: it.reply(CONTENT[:1000]), "checksum"),
        (lambda it: None, "closed connection"),
        (PAGE, "web page"),
        (CONTENT[::-1], "checksum"),
    ],
    ids=["404", "cut short", "cut short unannounced", "hung up", "web page", "other content"],
)
def test_a_bad_download_leaves_nothing_and_says_how_to_import(publisher, tmp_path, answer, cause):
    publisher.files["toy.bin"] = answer
    with pytest.raises(ob.InputError, match=cause) as refusal:
        fetch(tmp_path, publisher.url("toy.bin"))
    assert "otdabench data fetch toy --from toy.bin" in str(refusal.value)
    assert left_in(tmp_path) == []
    publisher.files["toy.bin"] = CONTENT
    fetch(tmp_path, publisher.url("toy.bin"))
    assert Toy().is_present(tmp_path)


@pytest.mark.parametrize(("listens", "cause"), [(False, "refused"), (True, "timed out")])
def test_an_unreachable_or_silent_server_fails(tmp_path, monkeypatch, listens, cause):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(download, "_SECONDS_OF_SILENCE", 0.1)
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        if listens:
            mute.listen()
        with pytest.raises(ob.InputError, match=f"(?s){cause}.*--from toy.bin"):
            fetch(tmp_path, f"http://127.0.0.1:{mute.getsockname()[1]}/toy.bin")


def in_pieces(asked, size, content=CONTENT, tag='"one"'):
    """An answer that honours ranges, and breaks off after `size` bytes."""

    def answer(handler):
        wanted = handler.headers["Range"] if handler.headers["If-Range"] == tag else None
        asked.append(start := int(wanted[len("bytes=") : -1]) if wanted else 0)
        handler.send_response(206 if start else 200)
        handler.send_header("Accept-Ranges", "bytes")
        handler.send_header("ETag", tag)
        handler.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        handler.send_header("Content-Length", str(len(content) - start))
        handler.end_headers()
        handler.wfile.write(content[start : start + size])

    return answer


def test_a_download_goes_on_from_where_it_broke_off(publisher, tmp_path):
    publisher.files["toy.bin"] = in_pieces(asked := [], 500_000)
    fetch(tmp_path, publisher.url("toy.bin"))
    assert asked == list(range(0, len(CONTENT), 500_000))
    assert ((tmp_path / "toy/rows").read_bytes(), left_in(tmp_path)) == (CONTENT, ["toy"])


@pytest.mark.parametrize(
    ("earlier", "tag", "starts"),
    [
        (CONTENT, '"one"', [1000]),
        (CONTENT[::-1], '"old"', [0]),
        (CONTENT[::-1], '"one"', [1000, 0]),
    ],
    ids=["same", "changed", "changed unannounced"],
)
def test_a_later_run_keeps_what_is_still_good(publisher, tmp_path, earlier, tag, starts):
    answers = iter([in_pieces([], 1000, earlier, tag)])
    publisher.files["toy.bin"] = lambda it: next(answers, lambda it: it.send_error(503))(it)
    with pytest.raises(ob.InputError, match="503"):
        fetch(tmp_path, publisher.url("toy.bin"))
    publisher.files["toy.bin"] = in_pieces(asked := [], len(CONTENT))
    fetch(tmp_path, publisher.url("toy.bin"))
    assert (asked, (tmp_path / "toy/rows").read_bytes()) == (starts, CONTENT)


@pytest.mark.parametrize(("status", "requests"), [(503, 3), (429, 3), (404, 1)])
def test_only_passing_failures_are_retried(publisher, tmp_path, status, requests):
    publisher.files["toy.bin"] = lambda it: it.send_error(status)
    with pytest.raises(ob.InputError, match=str(status)):
        fetch(tmp_path, publisher.url("toy.bin"))
    assert len(publisher.requests) == requests


def test_a_mirror_stands_in(publisher, tmp_path):
    publisher.files.update(page=PAGE, mirror=CONTENT)
    fetch(tmp_path, *map(publisher.url, ["gone", "page", "mirror"]))
    assert (tmp_path / "toy/rows").read_bytes() == CONTENT


def test_files_are_imported_in_any_order_under_any_name(write_files, tmp_path):
    folder = write_files({"b (1)": b"second", "a (1)": b"first"})
    resources = [
        Resource(name, (), f"md5:{hashlib.md5(name.encode()).hexdigest()}")
        for name in ("first", "second")
    ]
    with pytest.raises(ob.InputError, match="none of the files given is second"):
        install(Toy(), tmp_path, resources, copy, [folder / "a (1)"])
    install(Toy(), tmp_path, resources, copy, [folder / "b (1)", folder / "a (1)"])
    assert (tmp_path / "toy/rows").read_bytes() == b"firstsecond"
    assert (folder / "a (1)").exists()


@pytest.mark.parametrize(
    ("name", "cause"), [("short", "checksum"), ("page", "web page"), ("absent", "not a file")]
)
def test_a_bad_import_is_refused(write_files, tmp_path, name, cause):
    write_files({"short": CONTENT[:-1], "page": PAGE})
    with pytest.raises(ob.InputError, match=cause):
        fetch(tmp_path / "data", archives=[tmp_path / name])


def test_an_interrupted_or_killed_fetch_leaves_nothing_that_is_trusted(write_files, tmp_path):
    def interrupted(files, staged):
        copy(files, staged)
        raise KeyboardInterrupt

    def killed(files, staged):
        (staged / "rows").write_bytes(b"half")
        os._exit(9)

    data, given = tmp_path / "data", [write_files({"toy.bin": CONTENT}) / "toy.bin"]
    with pytest.raises(KeyboardInterrupt):
        fetch(data, archives=given, convert=interrupted)
    assert left_in(data) == []
    child = multiprocessing.get_context("fork").Process(
        target=fetch, args=(data,), kwargs={"archives": given, "convert": killed}
    )
    child.start()
    child.join()
    assert (child.exitcode, Toy().is_present(data)) == (9, False)
    fetch(data, archives=given)
    assert ((data / "toy/rows").read_bytes(), left_in(data)) == (CONTENT, ["toy"])


def test_two_processes_download_once(publisher, tmp_path):
    second_request = threading.Event()

    def slowly(handler):
        if len(publisher.requests) > 1:
            second_request.set()
        second_request.wait(0.3)
        handler.reply(CONTENT, len(CONTENT))

    publisher.files["toy.bin"] = slowly
    context = multiprocessing.get_context("fork")
    arguments = (tmp_path, publisher.url("toy.bin"))
    children = [context.Process(target=fetch, args=arguments) for _ in range(2)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0]
    assert (len(publisher.requests), (tmp_path / "toy/rows").read_bytes()) == (1, CONTENT)


def test_a_folder_of_other_files_is_left_alone(write_files, tmp_path):
    write_files({"toy/notes.txt": b"mine"})
    with pytest.raises(ob.InputError, match="move it away"):
        fetch(tmp_path)
    assert (tmp_path / "toy/notes.txt").read_bytes() == b"mine"


def test_an_unwritable_data_folder_names_the_option(write_files):
    with pytest.raises(ob.InputError, match="--data-dir"):
        fetch(write_files({"file": b""}) / "file" / "data")


def test_an_archive_cannot_write_outside_its_folder(archive, write_files, tmp_path):
    members = {"../outside": b"!", "inside": b"ok"}
    write_files({"in/a.zip": archive("zip", members), "in/a.tgz": archive("tar", members)})
    extract(tmp_path / "in/a.zip", tmp_path / "zip")
    with pytest.raises(tarfile.OutsideDestinationError):
        extract(tmp_path / "in/a.tgz", tmp_path / "tar")
    assert (tmp_path / "zip/inside").exists()
    assert not (tmp_path / "outside").exists()


def test_links_are_not_unpacked(tmp_path):
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(link)
        tar.addfile(tarfile.TarInfo("plain"))
    extract(tmp_path / "a.tar", tmp_path / "out")
    assert left_in(tmp_path / "out") == ["plain"]


def test_a_drive_address_keeps_its_resource_key():
    assert drive_url("ID", "0-KEY").endswith("?id=ID&export=download&confirm=t&resourcekey=0-KEY")


def test_the_manuals_dataset(publisher, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "datasets.md").read_text(encoding="utf-8")
    table = publisher.files["leaves.txt"] = b"1.5 2 0\n3 4.5 1\n"
    code = manual.partition("```python\n")[2].partition("```")[0]
    code = code.replace("https://example.org/", publisher.url(""))
    assert "https:" not in code
    namespace = {"__name__": __name__}
    exec(code.replace("DIGEST", hashlib.sha256(table).hexdigest()), namespace)
    leaves = namespace["Leaves"]()
    leaves.fetch(tmp_path)
    assert leaves.load(tmp_path).train.inputs.read().tolist() == [[1.5, 2], [3, 4.5]]
    assert_conforms(leaves, data_dir=tmp_path)
