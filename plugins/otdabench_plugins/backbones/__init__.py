"""The built-in backbones."""

import otdabench as ob
from otdabench_plugins.backbones.identity import Identity
from otdabench_plugins.backbones.picnn import Picnn
from otdabench_plugins.backbones.resnet import ResNet18, ResNet50
from otdabench_plugins.backbones.small_cnn import SmallCnn
from otdabench_plugins.backbones.strided_cnn import StridedCnn
from otdabench_plugins.backbones.timm_model import Timm


@ob.hookimpl
def otdabench_backbones() -> list[type[ob.Backbone]]:
    return [Identity, SmallCnn, StridedCnn, ResNet18, ResNet50, Timm, Picnn]
