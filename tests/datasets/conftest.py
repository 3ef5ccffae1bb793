import hashlib
import io
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from otdabench.toolkit import download


class Publisher(ThreadingHTTPServer):
    """Serves `files` on loopback. A value is the body, or a function that answers the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = {}
        self.requests = []

    def url(self, name):
        return f"http://127.0.0.1:{self.server_port}/{name}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        answer = self.server.files.get(self.path[1:])
        if answer is None:
            self.send_error(404)
        elif callable(answer):
            answer(self)
        else:
            self.reply(answer, len(answer))

    def reply(self, body, stated_size=None):
        self.send_response(200)
        if stated_size is not None:
            self.send_header("Content-Length", str(stated_size))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(download, "_SECONDS_BEFORE_RETRIES", (0, 0))


@pytest.fixture
def publisher(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Publisher() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def publish(publisher, monkeypatch):
    """Point a dataset at the loopback publisher, which serves `contents` as its resources."""

    def publish(dataset_class, *contents, official=False):
        resources = []
        for resource, content in zip(dataset_class.resources, contents, strict=True):
            publisher.files[resource.file_name] = content
            checksum = resource.checksum
            if checksum and not official:
                checksum = f"sha256:{hashlib.sha256(content).hexdigest()}"
            urls = (publisher.url(resource.file_name),)
            resources.append(replace(resource, urls=urls, checksum=checksum))
        monkeypatch.setattr(dataset_class, "resources", tuple(resources))
        return dataset_class()

    return publish


@pytest.fixture
def archive():
    def archive(kind, members):
        packed = io.BytesIO()
        if kind == "zip":
            with zipfile.ZipFile(packed, "w") as zipped:
                for name, content in members.items():
                    zipped.writestr(name, content)
        else:
            with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as tar:
                for name, content in members.items():
                    member = tarfile.TarInfo(name)
                    member.size = len(content)
                    tar.addfile(member, io.BytesIO(content))
        return packed.getvalue()

    return archive


@pytest.fixture
def picture():
    def picture(colour="red", size=(8, 8), mode="RGB", kind="PNG"):
        content = io.BytesIO()
        Image.new(mode, size, colour).save(content, kind)
        return content.getvalue()

    return picture


@pytest.fixture
def write_files(tmp_path):
    def write_files(contents):
        for name, content in contents.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content)
        return tmp_path

    return write_files
