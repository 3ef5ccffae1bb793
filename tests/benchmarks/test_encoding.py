"""Encoding picture files, beside the quickest plain loop."""

import time

import numpy as np
import pytest
import torch
from PIL import Image
from torch.fx.experimental.optimization import fuse
from torchvision.models import get_model
from torchvision.transforms.v2 import functional as transforms

import otdabench as ob
from otdabench.toolkit.precision import has_bfloat16
from tests.benchmarks.cases import plugin


@pytest.mark.parametrize(("name", "count"), [("resnet18", 320), ("resnet50", 160)])
def test_encoding(benchmark, report, real_data, name, count):
    """The rival has batch norm folded, channels last, any bfloat16, and its best batch size."""
    files = sorted(real_data.glob("office31/amazon/images/*/*"))[:count]
    dtype = torch.bfloat16 if has_bfloat16(torch.device("cpu")) else torch.float32
    network = fuse(get_model(name).eval()).to(dtype=dtype, memory_format=torch.channels_last)
    model = plugin("backbone", name, weights="none").create(None, 31).requires_grad_(False).eval()

    def read(file):
        picture = transforms.pil_to_tensor(Image.open(file).convert("RGB"))
        return transforms.resize(picture, [224, 224])

    @torch.inference_mode()
    def loop(size):
        for start in range(0, len(files), size):
            images = torch.stack([read(file) for file in files[start : start + size]]) / 255
            images = transforms.normalize(images, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
            network(images.to(dtype, memory_format=torch.channels_last)).float()

    works = {size: lambda size=size: loop(size) for size in (8, 16, 32)}
    works["ours"] = lambda: model.encode(ob.Pictures(files))
    times = {key: [] for key in works}
    benchmark.pedantic(works["ours"])
    for _ in range(3):
        for key, work in works.items():
            started = time.perf_counter()
            work()
            times[key].append(time.perf_counter() - started)
    ours, theirs = np.median(times.pop("ours")), min(map(np.median, times.values()))
    rates = {"Ours a second": f"{count / ours:.0f}", "The loop": f"{count / theirs:.0f}"}
    report("Encoding pictures", {"Network": name, **rates, "Ratio": f"{theirs / ours:.2f}"})
