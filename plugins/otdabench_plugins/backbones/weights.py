"""Reading a network's weights from the hub or from a file. Only tensors are ever unpickled."""

import pickle
import re
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

import otdabench as ob

State = dict[str, Tensor]

_HUB_FILE = "model.safetensors"
_TORCH_SUFFIXES = (".bin", ".ckpt", ".pt", ".pth", ".tar")
_CHECKPOINT_KEYS = ("state_dict", "model_state_dict", "model")
_WRAPPERS = re.compile(r"^((module|model|_orig_mod)\.)+")
"""What `DataParallel`, Lightning and `torch.compile` put before each key."""


def hub_weights(repository: str) -> Path:
    """The weights of a model on the Hugging Face hub. Once cached, they need no network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, _HUB_FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, _HUB_FILE))
    except Exception as error:  # The hub's errors and its HTTP client's have no common base.
        raise ob.InputError(
            f"cannot download {_HUB_FILE} of {repository} from the Hugging Face hub. Get it on "
            f"another machine and set the backbone's `weights` to its path ({error})"
        ) from error


def read_state(path: Path) -> State:
    """The tensors in a safetensors file, a state dict, or a checkpoint that holds a state dict."""
    try:
        if path.suffix.lower() in _TORCH_SUFFIXES:
            stored = torch.load(path, map_location="cpu", weights_only=True)
        else:
            stored = load_file(path)
    except pickle.UnpicklingError as error:
        raise ob.InputError(
            f"{path} holds more than tensors, and is never unpickled: save `model.state_dict()` "
            "with `torch.save`, or as safetensors"
        ) from error
    except (EOFError, IndexError, KeyError, OSError, RuntimeError, SafetensorError) as error:
        raise ob.InputError(
            f"`weights` must be a safetensors file or a .pt state dict; {path}: {error}"
        ) from error
    if isinstance(stored, dict):
        stored = next((stored[key] for key in _CHECKPOINT_KEYS if key in stored), stored)
    if not isinstance(stored, dict) or not all(map(torch.is_tensor, stored.values())):
        raise ob.InputError(f"{path} is not a state dict: save `model.state_dict()`")
    return {_WRAPPERS.sub("", str(key)): tensor for key, tensor in stored.items()}


def classifier_in(state: State, network: nn.Module, path: Path) -> State:
    """The tensors that `network` has no layer for. Another network's weights are refused."""
    own = network.state_dict()
    for name, tensor in own.items():
        if tensor.is_floating_point() and name not in state:
            raise ob.InputError(f"{path} holds another network's weights: it has no {name}")
    rest = {name: tensor for name, tensor in state.items() if name not in own}
    # timm keeps a classifier and the norm before it in one layer, `head`.
    layers = {name.partition(".")[0] for name in own} - {"head"}
    for name in rest:
        if name.partition(".")[0] in layers:
            raise ob.InputError(f"{path} holds another network's weights: {name} has no place")
    return rest


def load_state(network: nn.Module, state: State, path: Path) -> None:
    for name, own in network.state_dict().items():
        if own.is_floating_point() and (name not in state or state[name].shape != own.shape):
            raise ob.InputError(
                f"{path} holds another network's weights: it has no {name} of shape {[*own.shape]}"
            )
    network.load_state_dict(state, strict=False)
