"""The folded ResNet gives torchvision's features."""

import pytest
import torch
from torch import nn
from torchvision.models import get_model

from otdabench_plugins.backbones import folded


@pytest.mark.parametrize("has_onednn", [True, False])
@pytest.mark.parametrize(("name", "side"), [("resnet18", 32), ("resnet18", 70), ("resnet50", 33)])
def test_features_are_torchvisions(name, side, has_onednn, monkeypatch):
    if not has_onednn:
        monkeypatch.setattr(folded.mkldnn, "is_available", lambda: False)
    torch.manual_seed(0)
    network = get_model(name).requires_grad_(False).eval().to(memory_format=torch.channels_last)
    network.fc = nn.Identity()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.running_mean.normal_(0, 0.1), layer.bias.normal_(0, 0.1)
            layer.running_var.uniform_(0.5, 2), layer.weight.uniform_(0.5, 1)
    quick = folded.FoldedResNet(network, torch.float32)
    for _ in range(2):
        images = torch.randn(3, 3, side, side).to(memory_format=torch.channels_last)
        torch.testing.assert_close(quick(images), network(images), rtol=1e-3, atol=1e-4)
