"""Whole cells of every built-in method and backbone, on a stand-in for each kind of GPU."""

import numpy as np
import pytest
import torch

import otdabench as ob
from otdabench.runner import machine
from otdabench.toolkit.conformance.stand_in import stand_in
from tests.conformance.test_built_ins import REGISTRY, tiny

each_kind = pytest.mark.parametrize("kind", ["cuda", "mps"])


def chosen(kind):
    plugins = [
        each.value for each in REGISTRY.all(kind) if not machine.not_installed(each.value.requires)
    ]
    return [{"use": each.name, **tiny(each).model_dump(exclude_defaults=True)} for each in plugins]


def on_both(lab, kind, suite):
    with stand_in(kind):
        there = lab.run(suite | {"devices": kind, "seeds": 1})
    machine.hardware.cache_clear()
    assert not (failed := there[there.status == "failed"]).size, "\n".join(
        failed.method + ": " + failed.reason
    )
    assert set(there.device) == {kind}
    return there, lab.run(suite | {"seeds": 1})


@each_kind
def test_every_method_scores_as_on_the_cpu(lab, kind):
    methods = [
        {"baseline": chosen("baseline")},
        {"generator": chosen("generator"), "solver": "sinkhorn"},
        {"solver": chosen("solver")},
        {"solver": {"use": "emd", "shares": "estimated"}, "label": "shares"},
        {"solver": {"use": "sinkhorn", "memory_gib": 1e-6}, "label": "in blocks"},
    ]
    there, here = on_both(lab, kind, {"methods": methods, "evaluation": "inductive"})
    assert there.status.tolist() == here.status.tolist()
    assert there.accuracy.tolist() == pytest.approx(here.accuracy.tolist(), abs=7, nan_ok=True)


@each_kind
def test_settings_and_selectors_run(lab, kind):
    selectors = [each.name for each in REGISTRY.all("selector")]
    data = {name: {"use": "arrays", "path": name} for name in ("lab", "field")}
    data["lab"]["classes"] = [0, 1]
    method = {"solver": {"use": "sinkhorn", "reg": [1, 2]}, "select": selectors}
    suite = {"datasets": data, "label_space": "open", "normalise": "standardise", "methods": method}
    there, here = on_both(lab, kind, suite)
    assert there.h_score.tolist() == pytest.approx(here.h_score.tolist())


@each_kind
def test_images_are_trained_on_and_augmented(lab, kind):
    random = np.random.default_rng(0)
    for name in "ab":
        np.savez(
            name,
            images=random.integers(256, size=(24, 8, 8), dtype=np.uint8),
            labels=np.arange(24) % 2,
        )
    small = [
        each
        for each in chosen("backbone")
        if each["use"] in ("small-cnn", "strided-cnn", "picnn", "resnet18")
    ]
    deep = [
        each | {"mode": "end-to-end"}
        for each in chosen("baseline")
        if each["use"] in ("fixmatch", "transport-match")
    ]
    data = {name: {"use": "arrays", "path": f"{name}.npz"} for name in "ab"}
    methods = [{"baseline": "source-only"}, {"baseline": deep, "backbones": small[-1:]}]
    there, _ = on_both(
        lab, kind, {"datasets": data, "tasks": "a -> b", "backbones": small, "methods": methods}
    )
    assert set(there.status) <= {"ok", "unconverged"}


def test_a_cuda_run_is_deterministic_without_tf32_and_puts_the_settings_back(lab):
    def settings():
        return torch.backends.cudnn.allow_tf32, torch.are_deterministic_algorithms_enabled()

    class Look(ob.Baseline):
        name = "look"

        def fit(self, episode):
            assert settings() == (False, True) and episode.source.features.is_cuda
            return lambda rows: episode.labelled.labels.new_zeros(len(rows))

    before = settings()
    with stand_in():
        frame = lab.run({"methods": {"baseline": "look"}, "devices": "auto"}, plugins=Look)
    machine.hardware.cache_clear()
    assert (set(frame.status), set(frame.device), settings()) == ({"ok"}, {"cuda"}, before)


def test_auto_passes_over_a_gpu_that_is_counted_but_cannot_start(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert machine.resolve_device("auto") != "cuda"
