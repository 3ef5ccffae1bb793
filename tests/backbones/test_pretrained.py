import huggingface_hub
import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from torchvision.models import resnet18
from torchvision.transforms.functional import normalize

import otdabench as ob
from otdabench.toolkit.episodes import train_model
from otdabench_plugins.backbones import images
from otdabench_plugins.backbones.resnet import ResNet18, ResNet34, ResNet50
from otdabench_plugins.backbones.timm_model import Dinov2Small, Timm


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """A torchvision ResNet-18 without its classifier, and the file of all its weights."""
    network = resnet18()
    network(torch.rand(8, 3, 64, 64))  # So that batch norm has statistics to be folded.
    network.eval()
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    save_file(network.state_dict(), path)
    network.fc = torch.nn.Identity()
    return network, path


def same_state(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


@pytest.mark.parametrize(("backbone", "side"), [(ResNet18, 32), (ResNet18, 40), (Timm, 32)])
def test_features_are_torchvisions(reference, pictures, backbone, side):
    network, path = reference
    named = {"model": "resnet18.tv_in1k"} if backbone is Timm else {}
    model = backbone(weights=path, image_size=side, bfloat16=False, **named).create(None, 2).eval()
    batch = model.read(pictures.inputs)
    expected = network(normalize(batch, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))
    torch.testing.assert_close(model.features(batch), expected, atol=1e-4, rtol=1e-4)


def test_cached_hub_weights_need_no_network(reference, monkeypatch):
    network, path = reference
    cache = {("timm/resnet18.tv_in1k", "model.safetensors"): str(path)}

    def offline(*_):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *key: cache.get(key))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    assert same_state(ResNet18().create(None, 2).encoder.network, network)
    with pytest.raises(ob.InputError, match="set the backbone's `weights`"):
        ResNet50().create(None, 2)


def test_wrong_weights_are_refused(reference, tmp_path):
    network, _ = reference
    (tmp_path / "pickle.pth").write_bytes(b"\x80\x02not safetensors")
    save_file({"conv1.weight": torch.zeros(1)}, tmp_path / "other")
    deeper = network.state_dict() | {"layer1.2.conv1.weight": torch.zeros(1)}
    save_file(deeper, tmp_path / "deeper")
    for name, cause in [("pickle.pth", "safetensors"), ("other", "conv1"), ("deeper", "layer1.2")]:
        with pytest.raises(ob.InputError, match=cause):
            ResNet18(weights=tmp_path / name).create(None, 2)
    with pytest.raises(ob.InputError, match="safetensors"):
        Timm(weights=tmp_path / "pickle.pth").create(None, 2)


@pytest.mark.parametrize("model", ["resnet19", "resnet18.unknown", "hf-hub:timm/resnet18.tv_in1k"])
def test_unknown_timm_models_are_refused(model):
    with pytest.raises(ob.InputError, match="list_models"):
        Timm(model=model).create(None, 2)


def test_a_transformer_takes_any_image_size(pictures, accuracy):
    model = train_model(Timm(model="test_vit", weights="none", image_size=32), pictures)
    assert accuracy(model, pictures) == 100


def test_a_frozen_encoder_does_not_depend_on_the_source(pictures, digits, accuracy):
    backbone = Timm(model="test_resnet", weights="none", image_size=32)
    model = train_model(backbone, pictures)
    other = train_model(backbone.model_copy(update={"steps": 2}), digits[1])
    assert same_state(model.encoder, other.encoder)
    assert accuracy(model, pictures) == 100


def test_picture_files_are_frozen_and_arrays_fine_tuned(reference, pictures):
    network, path = reference
    backbone = ResNet18(weights=path, image_size=32, steps=1)
    arrays = pictures.inputs.read(ob.ImageFormat(32)).permute(0, 2, 3, 1)
    assert same_state(train_model(backbone, pictures).encoder.network, network)
    tuned = train_model(backbone, ob.Split(ob.Arrays(arrays), pictures.labels))
    assert not torch.equal(tuned.encoder.network.conv1.weight, network.conv1.weight)


@pytest.mark.parametrize(("shape", "side"), [(None, 224), ((1, 16, 16), 32), ((3, 96, 96), 96)])
def test_the_default_image_size(shape, side):
    assert ResNet50().side(shape) == side


def test_feature_vectors_are_skipped():
    with pytest.raises(ob.Skip, match="needs images"):
        ResNet18().create((800,), 2)


@pytest.mark.parametrize(
    ("hardware", "wanted", "reduced"), [(1, True, True), (0, True, False), (1, False, False)]
)
def test_bfloat16_is_used_only_where_the_hardware_has_it(monkeypatch, hardware, wanted, reduced):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": hardware})
    features = images.ImageEncoder(torch.nn.Conv2d(3, 4, 3), [0], [1], wanted)(
        torch.rand(2, 3, 5, 5)
    )
    assert features.dtype == torch.float32
    assert torch.equal(features, features.bfloat16().float()) == reduced


@pytest.fixture(params=[(300, 200), (97, 260), (64, 64)])
def photo(request, tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(24, 24, 3), dtype=np.uint8)
    Image.fromarray(noise).resize(request.param).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def assert_read_as(model, photo, transform):
    """Within two levels, after the encoder's normalisation."""
    ours = (model.read(ob.Pictures([photo]))[0] - model.encoder.mean) / model.encoder.deviation
    with Image.open(photo) as picture:
        torch.testing.assert_close(ours, transform(picture), atol=2.1 / 255 / 0.224, rtol=0)


def test_resnet34_has_torchvisions_preprocessing(photo):
    from torchvision.models import ResNet34_Weights

    model = ResNet34(weights="none").create(None, 2)
    assert_read_as(model, photo, ResNet34_Weights.IMAGENET1K_V1.transforms())


@pytest.mark.parametrize(
    "backbone", [Dinov2Small(weights="none"), Timm(model="test_vit", weights="none")], ids=repr
)
def test_timm_models_have_their_own_preprocessing(photo, backbone):
    import timm

    recipe = timm.get_pretrained_cfg(backbone.timm_name()).to_dict()
    settings = timm.data.resolve_data_config({"input_size": (3, 224, 224)}, recipe)
    assert_read_as(backbone.create(None, 2), photo, timm.data.create_transform(**settings))


def test_the_layout_follows_the_device(monkeypatch):
    assert images._layout(torch.device("mps")) == torch.contiguous_format
    encoder = images.ImageEncoder(torch.nn.Conv2d(3, 4, 3), [0], [1], False)
    assert not encoder.network.weight.is_contiguous()
    monkeypatch.setattr(images, "_layout", lambda _: torch.contiguous_format)
    assert torch.nn.Sequential(encoder).to("cpu")[0].network.weight.is_contiguous()
