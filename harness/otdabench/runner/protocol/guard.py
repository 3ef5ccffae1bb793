"""Noticing when a plugin has changed the model that all cells share."""

from otdabench.api.model import SourceModel
from otdabench.errors import ContractError


class ModelGuard:
    def __init__(self, model: SourceModel) -> None:
        self._model = model
        self._before = self._snapshot()

    def check(self) -> None:
        if self.is_changed():
            raise ContractError("the shared source model was changed; work on `model.copy()`")

    def is_changed(self) -> bool:
        return self._snapshot() != self._before

    def _snapshot(self) -> list[object]:
        marks: list[object] = []
        for module in self._model.modules():
            tensors = (*module._parameters.values(), *module._buffers.values())
            marks.append((id(module), module.training))
            marks += [(t.data_ptr(), t._version, t.requires_grad) for t in tensors if t is not None]
        # A write through `.data` leaves no mark, so the head, which is small, is summed too.
        return marks + [float(tensor.detach().sum()) for tensor in self._model.head.parameters()]
