"""Optimiser steps, with schedules that follow the share of the run that is done."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from otdabench.progress import track

OptimiserName = Literal["sgd", "adam"]


@dataclass(frozen=True)
class Step:
    number: int
    total: int
    optimiser: torch.optim.Optimizer

    @property
    def progress(self) -> float:
        """From 0 at the first step to 1 at the last."""
        return self.number / max(self.total - 1, 1)

    @property
    def ramp(self) -> float:
        """tanh(5·progress), the usual weight of an adaptation loss."""
        return math.tanh(5 * self.progress)

    def starts_round(self, rounds: int) -> bool:
        """True at the first step of each of `rounds` equal parts of the loop."""
        return self.number * rounds % self.total < rounds

    def descend(self, loss: Tensor) -> None:
        """Update the parameters once."""
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()


def inverse_decay(progress: float) -> float:
    """(1 + 10·progress)^−0.75, the usual schedule of domain adaptation."""
    return math.pow(1 + 10 * progress, -0.75)


def cosine_decay(step: Step) -> float:
    """Half a cosine wave, from 1 at the first step to 0 after the last."""
    return (1 + math.cos(math.pi * step.number / step.total)) / 2


def trapezoid(progress: float) -> float:
    """Up over the first 3% of the steps, level, and down over the last 60%, from and to 0.01."""
    return min(1, 0.01 + min(progress / 0.03, (1 - progress) / 0.6))


def annealed_steps(
    rates: Sequence[tuple[nn.Module, float]],
    total: int,
    optimiser_name: OptimiserName,
    weight_decay: float,
    activity: str,
    schedule: Callable[[float], float] = inverse_decay,
) -> Iterator[Step]:
    """Steps for some modules, each at its rate times `schedule(progress)`."""
    groups = [
        {"params": parameters, "lr": rate, "weight_decay": weight_decay}
        for module, rate in rates
        if (parameters := [p for p in module.parameters() if p.requires_grad])
    ]
    optimiser = torch.optim.Adam(groups, fused=True) if optimiser_name == "adam" else _sgd(groups)
    return scheduled_steps(optimiser, total, activity, lambda step: schedule(step.progress))


def scheduled_steps(
    optimiser: torch.optim.Optimizer, total: int, activity: str, share: Callable[[Step], float]
) -> Iterator[Step]:
    """A training loop with a progress bar. Each step runs at its `share` of the first rates."""
    rates = [group["lr"] for group in optimiser.param_groups]
    for number in track(range(total), activity):
        step = Step(number, total, optimiser)
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * share(step)
        yield step


def _sgd(groups: list[dict[str, object]]) -> torch.optim.Optimizer:
    optimiser = torch.optim.SGD(groups, momentum=0.9, nesterov=True, fused=True)
    # The fused kernel fails if a parameter gets its first gradient later than the others.
    for group in optimiser.param_groups:
        for parameter in group["params"]:
            optimiser.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return optimiser
