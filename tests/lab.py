"""A user's working folder, for tests that run suites."""

import subprocess
import sys
import textwrap

import numpy as np
import yaml

SUITE = {
    "name": "trial",
    "datasets": {
        "lab": {"use": "arrays", "path": "lab"},
        "field": {"use": "arrays", "path": "field"},
    },
    "tasks": ["lab -> field"],
    "backbones": ["identity"],
    "shots": [3],
    "seeds": 2,
    "devices": ["cpu"],
    "methods": [{"baseline": "nearest-mean"}, {"generator": "fsgd", "solver": "sinkhorn"}],
}


def blobs(seed, rows_a_class=20, shift=0.0, classes=3, dimensions=4):
    """Overlapping Gaussian classes, sorted by class."""
    labels = np.repeat(np.arange(classes), rows_a_class)
    noise = np.random.default_rng(seed).normal(size=(len(labels), dimensions))
    features = 2.5 * np.eye(classes, dimensions)[labels] + noise + shift * np.arange(dimensions)
    return features.astype(np.float32), labels


class Lab:
    def __init__(self, folder):
        self.folder = folder
        for number, (name, shift) in enumerate([("lab", 0.0), ("field", 0.8)]):
            self.save(f"{name}/train", *blobs(2 * number, shift=shift))
            self.save(f"{name}/test", *blobs(2 * number + 1, shift=shift))

    def save(self, name, features, labels):
        path = self.folder / f"{name}.npz"
        path.parent.mkdir(exist_ok=True)
        np.savez(path, features=features, labels=labels)

    def load(self, name):
        with np.load(self.folder / f"{name}.npz") as stored:
            return stored["features"], stored["labels"]

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text), encoding="utf-8")
        return self.folder / name

    def suite(self, **changes):
        return self.write("suite.yaml", yaml.safe_dump(SUITE | changes, sort_keys=False))

    def run(self, suite=None, **options):
        """Run in this process unless told otherwise. `suite` holds changes to the usual one."""
        import otdabench

        return otdabench.run(self.suite(**suite or {}), **{"jobs": 0, "output": "out"} | options)

    def results(self, *folders):
        from otdabench.results.loading import load_results

        return load_results(self.folder / name for name in folders or ["out"]).cells

    def predictions(self, folder="out"):
        """Each cell's predicted classes, by its key."""
        cells = self.results(folder)
        return {cell.entry.identity.key: cell.predictions().predicted.tolist() for cell in cells}

    def stamps(self):
        """Which writing of each cell's file this is."""
        return {path.stem: path.stat().st_mtime_ns for path in self.folder.glob("out/cells/*.json")}

    def rerun(self, suite=None, **options):
        """Run, and return the results of the cells that were computed."""
        before = self.stamps()
        self.run(suite, **options)
        written = {key for key, stamp in self.stamps().items() if before.get(key) != stamp}
        return [cell for cell in self.results() if cell.entry.key in written]

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "otdabench", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=self.folder, text=True, **pipes | options)
