"""The built-in backbones."""

import otdabench as ob
from otdabench_plugins.backbones.identity import Identity
from otdabench_plugins.backbones.picnn import Picnn
from otdabench_plugins.backbones.resnet import ResNet18, ResNet34, ResNet50
from otdabench_plugins.backbones.small_cnn import SmallCnn
from otdabench_plugins.backbones.strided_cnn import StridedCnn
from otdabench_plugins.backbones.timm_model import Dinov2Base, Dinov2Large, Dinov2Small, Timm


@ob.hookimpl
def otdabench_backbones() -> list[type[ob.Backbone]]:
    return [
        *(Identity, SmallCnn, StridedCnn, ResNet18, ResNet34, ResNet50),
        *(Dinov2Small, Dinov2Base, Dinov2Large, Timm, Picnn),
    ]
