import warnings

import pytest
import timm
import torch
from safetensors.torch import save_file
from torchvision.models import resnet18

import otdabench as ob
from otdabench.toolkit.episodes import train_model
from otdabench_plugins.backbones.resnet import ResNet18
from otdabench_plugins.backbones.timm_model import Timm

OPTIONS = {"image_size": 32, "bfloat16": False}


@pytest.fixture(scope="module")
def state():
    torch.manual_seed(0)
    return resnet18(num_classes=2).state_dict()


def prefixed(prefix, state):
    return {prefix + key: value for key, value in state.items()}


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.safetensors", save_file),
        ("a.safetensors", lambda state, path: save_file(prefixed("module.", state), path)),
        ("a.pt", torch.save),
        ("a.pth", lambda state, path: torch.save(prefixed("module._orig_mod.", state), path)),
        ("a.ckpt", lambda state, path: torch.save({"epoch": 3, "state_dict": state}, path)),
    ],
)
def test_weights_load_with_their_head_as_people_save_them(state, tmp_path, name, save):
    save(state, tmp_path / name)
    model = ResNet18(weights=tmp_path / name).create(None, 2)
    assert torch.equal(model.encoder.network.conv1.weight, state["conv1.weight"])
    assert torch.equal(model.head.weight, state["fc.weight"])


@pytest.mark.parametrize("name", ["test_resnet", "test_vit", "test_convnext"])
def test_a_timm_model_keeps_its_logits(tmp_path, name):
    network = timm.create_model(name, num_classes=3).eval()
    torch.save(prefixed("module.", network.state_dict()), tmp_path / "a.pt")
    backbone = Timm(model=name, weights=tmp_path / "a.pt", image_size=160, bfloat16=False)
    model, batch = backbone.create(None, 3).eval(), torch.rand(2, 3, 160, 160)
    expected = network((batch - model.encoder.mean) / model.encoder.deviation)
    torch.testing.assert_close(model(batch), expected, atol=1e-4, rtol=1e-4)


def test_timm_refuses_weights_that_leave_layers_random(tmp_path):
    torch.save(prefixed("net.", timm.create_model("test_resnet").state_dict()), tmp_path / "a.pt")
    with pytest.raises(ob.InputError, match="another network's weights"):
        Timm(model="test_resnet", weights=tmp_path / "a.pt").create(None, 2)


def test_a_pickled_module_is_refused(tmp_path):
    torch.save(torch.nn.Linear(2, 2), tmp_path / "a.pt")
    with pytest.raises(ob.InputError, match=r"save `model\.state_dict\(\)`"):
        ResNet18(weights=tmp_path / "a.pt").create(None, 2)


def test_a_head_that_fits_is_not_trained_again(state, tmp_path, pictures, accuracy):
    constant = {"fc.weight": torch.zeros(2, 512), "fc.bias": torch.tensor([1.0, 0.0])}
    save_file(state | constant, path := tmp_path / "a.safetensors")
    with warnings.catch_warnings(action="error"):
        assert accuracy(train_model(ResNet18(weights=path, **OPTIONS), pictures), pictures) == 50
        replaced = train_model(ResNet18(weights=path, keep_head=False, **OPTIONS), pictures)
    assert accuracy(replaced, pictures) == 100


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        ({"fc.weight": (5, 512), "fc.bias": (5,)}, "5 outputs for the 2 classes"),
        ({"fc.0.weight": (512, 512), "fc.2.weight": (2, 512)}, "not one linear layer"),
    ],
)
def test_the_run_says_why_a_head_is_not_used(state, tmp_path, pictures, accuracy, head, cause):
    body = {key: value for key, value in state.items() if not key.startswith("fc.")}
    torch.save(body | {key: torch.zeros(shape) for key, shape in head.items()}, tmp_path / "a.pt")
    with pytest.warns(UserWarning, match=cause):
        model = train_model(ResNet18(weights=tmp_path / "a.pt", **OPTIONS), pictures)
    assert accuracy(model, pictures) == 100


def test_outputs_in_another_order_are_matched_to_the_classes(state, tmp_path, pictures, accuracy):
    torch.save(state, path := tmp_path / "a.pt")
    head = train_model(ResNet18(weights=path, keep_head=False, **OPTIONS), pictures).head
    torch.save(state | {"fc.weight": head.weight.flip(0), "fc.bias": head.bias.flip(0)}, path)
    with pytest.warns(UserWarning, match="another order"):
        model = train_model(ResNet18(weights=path, **OPTIONS), pictures)
    assert torch.equal(model.head.weight, head.weight)
