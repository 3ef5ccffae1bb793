"""A user's trained torch module as a backbone."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from otdabench.api.backbone import Backbone
from otdabench.api.inputs import RowShape
from otdabench.api.model import SourceModel
from otdabench.api.rows import LabelledRows
from otdabench.errors import InputError

_ROWS_TO_CHECK = 8


class OwnModel(Backbone):
    """A copy of the module, with its own head. Nothing is trained."""

    name = "own-model"

    module: Any
    row_shape: tuple[int, ...] | None
    """That of a row as the module takes it, if rows were flattened on the way."""

    labels: tuple[Any, ...]
    """The source's classes, in order."""

    example: Any
    """Some source rows, as `Inputs`."""

    def build(self, shape: RowShape, classes: int) -> SourceModel:
        module = copy.deepcopy(self.module).cpu().float().eval()
        unflatten = nn.Unflatten(1, self.row_shape) if self.row_shape else nn.Identity()
        image_format = module.image_format if isinstance(module, SourceModel) else None
        rows = self.example.take(slice(_ROWS_TO_CHECK)).read(image_format)
        batch = unflatten(rows / 255 if rows.dtype == torch.uint8 else rows)
        try:
            with torch.no_grad():
                encoder, head = (
                    (module.encoder, module.head)
                    if isinstance(module, SourceModel)
                    else _split(module, batch)
                )
                outputs = head(encoder(batch)).shape[1]
        except RuntimeError as error:
            raise InputError(
                f"the module does not take rows of shape {tuple(batch.shape[1:])}: {error}"
            ) from error
        return SourceModel(
            nn.Sequential(unflatten, encoder), self._for_labels(head, outputs), image_format
        )

    def fit(self, model: SourceModel, source: LabelledRows) -> None:
        """The module is trained already."""

    def _for_labels(self, head: nn.Module, outputs: int) -> nn.Module:
        """Outputs follow the sorted classes or, if there are more, labels are outputs' numbers."""
        if outputs == len(self.labels):
            return head
        is_two_class = outputs == 1 and len(self.labels) == 2
        are_numbers = all(isinstance(each, int) and 0 <= each < outputs for each in self.labels)
        if not isinstance(head, nn.Linear) or not (is_two_class or are_numbers):
            raise InputError(
                f"the module's head has {outputs} outputs, but the source has {len(self.labels)} "
                "classes: label the rows by their outputs' numbers, from 0"
            )
        # One logit is the second class's lead over the first.
        mixing = (
            torch.tensor([[-0.5], [0.5]]) if is_two_class else torch.eye(outputs)[list(self.labels)]
        )
        chosen = nn.Linear(head.in_features, len(self.labels), bias=head.bias is not None)
        chosen.load_state_dict({name: mixing @ each for name, each in head.state_dict().items()})
        return chosen


class _UpTo(nn.Module):
    """Gives what one layer of a module is handed."""

    def __init__(self, module: nn.Module, layer: str) -> None:
        super().__init__()
        self.module, self._layer = module, layer

    def forward(self, batch: Tensor) -> Tensor:
        handed: list[Tensor] = []
        layer = self.module.get_submodule(self._layer)
        with layer.register_forward_pre_hook(lambda _, given: handed.append(given[0])):
            self.module(batch)
        return handed[-1]


def _split(module: nn.Module, batch: Tensor) -> tuple[nn.Module, nn.Module]:
    """The head is the last linear layer that runs, if the module's output is that layer's."""
    ran: list[tuple[str, Tensor]] = []
    hooks = [
        layer.register_forward_hook(lambda _, __, out, name=name: ran.append((name, out.clone())))
        for name, layer in module.named_modules()
        if isinstance(layer, nn.Linear)
    ]
    output = module(batch)
    for hook in hooks:
        hook.remove()
    output = getattr(output, "logits", output)
    if ran and isinstance(output, Tensor) and (logits := ran[-1][1]).ndim == 2:
        forms = logits, logits.softmax(dim=1), logits.log_softmax(dim=1), logits.sigmoid()
        if output.numel() == logits.numel() and any(
            torch.allclose(output.view_as(each), each, atol=1e-5) for each in forms
        ):
            return _UpTo(module, ran[-1][0]), copy.deepcopy(module.get_submodule(ran[-1][0]))
    raise InputError(
        "the module does not end in a linear layer that gives its logits: say where its head "
        "starts, as `ob.SourceModel(encoder, head)`"
    )
