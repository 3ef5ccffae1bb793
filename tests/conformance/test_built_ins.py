"""Every built-in plugin passes the kit. Those that train get tiny settings."""

from importlib.metadata import PackageNotFoundError, version

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.io import savemat

from otdabench.registry import Registry
from otdabench.toolkit.conformance import assert_conforms, check

REGISTRY = Registry()
TINY = {
    "solver": {"steps": 2, "pretraining_steps": 2, "inner_steps": 1, "batch_size": 16},
    "generator": {"steps": 5},
    "baseline": {"steps": 2, "batch_size": 8, "bottleneck": 8, "stages": 1, "critic_steps": 1},
    "backbone": {"steps": 1, "batch_size": 4, "image_size": 32, "weights": "none", "width": 4},
}
# These have the code of `dinov2-small`, and take a minute to build and check.
LARGER_SIZES = ("dinov2-base", "dinov2-large")
ALSO = {
    "pot-sinkhorn": {"max_iterations": 50},
    "pot-lpl1": {"max_iterations": 3},
    "timm": {"model": "test_resnet"},
    "picnn": {"image_size": 8},
    "identity": {"image_size": 8},
}


def built_in(*kinds):
    return [
        pytest.param(each.value, id=f"{kind} {each.name}")
        for kind in kinds
        for each in REGISTRY.all(kind)
        if each.origin.startswith("otdabench_plugins.") and each.name not in LARGER_SIZES
    ]


def tiny(plugin_class):
    for distribution in plugin_class.requires:
        try:
            version(distribution)
        except PackageNotFoundError:
            pytest.skip(f"{distribution} is not installed")
    settings = TINY[plugin_class.kind] | ALSO.get(plugin_class.name, {})
    known = {name: value for name, value in settings.items() if name in plugin_class.model_fields}
    return plugin_class(**known)


def test_every_kind_is_there():
    assert not [origin for origin in REGISTRY.broken if origin.startswith("otdabench_plugins.")]


@pytest.mark.parametrize("plugin_class", built_in(*TINY))
def test_a_method_or_backbone_conforms(plugin_class):
    findings = check(tiny(plugin_class))
    may_stop_early = "steps" in plugin_class.model_fields or plugin_class.name.startswith("pot-")
    barred = {"failed"} if may_stop_early else {"failed", "unconverged"}
    faults = [
        f"{each.status} {each.check}: {each.detail}" for each in findings if each.status in barred
    ]
    assert not faults, "\n".join(faults)
    assert not [each.detail for each in findings if "needs a real GPU" in each.detail]


@pytest.mark.skipif(not torch.accelerator.is_available(), reason="there is no accelerator")
@pytest.mark.parametrize("plugin_class", built_in(*TINY))
def test_it_conforms_on_the_accelerator(plugin_class):
    assert_conforms(tiny(plugin_class), torch.accelerator.current_accelerator().type)


@pytest.mark.parametrize("dataset_class", built_in("dataset"))
def test_a_dataset_conforms(dataset_class, tmp_path):
    random, name = np.random.default_rng(0), dataset_class.name
    folder = tmp_path / name
    folder.mkdir(parents=True)
    for split in ("train", "test"):
        images = random.integers(0, 256, (4, 8, 8), np.uint8)
        np.savez(folder / split, images=images, labels=np.arange(4))
        (folder / f"{split} class").mkdir()
        Image.fromarray(images[0]).save(folder / f"{split} class" / "a.png")
    if name.startswith("office-caltech10/"):
        file = folder.with_name(f"{dataset_class.stem}_SURF_L10.mat")
        savemat(file, {"fts": random.random((4, 3)), "labels": [1, 2, 3, 4]})
    options = {"path": folder} if "path" in dataset_class.model_fields else {}
    if name.startswith("amazon-reviews/"):
        lines = [f"review number {number},{number % 2}" for number in range(8)]
        folder.with_suffix(".csv").write_text("\n".join(["text,label", *lines]))
    if name == "image-list":
        (folder / "list.txt").write_text("train class/a.png 0\ntest class/a.png 1\n")
        options = {"root": folder, "train": folder / "list.txt"}
    if name.startswith("domainnet-126/"):
        pytest.skip("its rows are those of the published lists, on which tests/datasets loads it")
    assert_conforms(dataset_class(**options), data_dir=tmp_path)
