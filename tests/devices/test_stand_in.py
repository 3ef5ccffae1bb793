"""The stand-in refuses what a GPU refuses, and nothing else."""

import copy

import pytest
import torch
from torch import nn

import otdabench as ob
from otdabench.toolkit.conformance.stand_in import stand_in


def trained(rows):
    layer = copy.deepcopy(nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)).to(rows.device))
    optimiser = torch.optim.Adam(layer.parameters())
    layer(rows).square().sum().backward()
    optimiser.step()
    return layer(rows) + layer[0].bias.grad


def slope(rows):
    return torch.autograd.grad(rows.requires_grad_().square().sum(), rows)[0] + rows


RIGHT = [
    lambda rows: rows * torch.tensor(2.0),
    lambda rows: rows[torch.randperm(3)],
    lambda rows: rows + torch.ones(2, device=rows.device),
    lambda rows: rows + torch.ones(2).to(rows),
    lambda rows: rows + torch.as_tensor(rows.cpu().numpy(), device=rows.device),
    lambda rows: rows.clone().copy_(torch.ones(3, 2)),
    lambda rows: rows.to_sparse().to_dense(),
    lambda rows: torch.randn(3, 2, device="cuda", generator=torch.Generator("cuda")),
    lambda rows: rows.cpu().cuda(),
    trained,
    slope,
]
WRONG = [
    lambda rows: rows + torch.ones(2),
    lambda rows: rows + rows.cpu(),
    lambda rows: rows.numpy(),
    lambda rows: rows.T[0].detach().double().numpy(),
    lambda rows: torch.ones(3)[rows.argmax(dim=1)],
    lambda rows: torch.cat([rows, torch.ones(1, 2)]),
    lambda rows: nn.Linear(2, 2)(rows),
    lambda rows: rows.index_select(0, torch.arange(2)),
    lambda rows: rows.normal_(generator=torch.Generator()),
]


@pytest.mark.parametrize("work", RIGHT)
def test_code_that_runs_on_a_gpu_runs(work):
    with stand_in():
        result = work(torch.ones(3, 2, device="cuda"))
        assert (result.shape, result.device.type, result.is_cuda) == ((3, 2), "cuda", True)


@pytest.mark.parametrize("work", WRONG)
def test_code_that_fails_on_a_gpu_fails_with_its_line(work):
    with stand_in(), pytest.raises(ob.ContractError, match=r"test_stand_in.py:\d+"):
        work(torch.ones(3, 2, device="cuda"))


def test_a_move_is_a_copy_waits_are_counted_and_mps_has_no_float64():
    here = torch.zeros(3)
    with stand_in("mps") as device:
        there = here.to("mps").add_(1)
        assert (there.sum().item(), len(there[there > 0]), there.cpu().device.type) == (3, 3, "cpu")
        assert here.tolist() == [0, 0, 0] and device.waits.total() == 3
        with pytest.raises(ob.ContractError, match="float64"):
            there.double()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_a_real_gpu_agrees():
    for work in RIGHT:
        assert work(torch.ones(3, 2, device="cuda")).is_cuda
    for work in WRONG:
        with pytest.raises((RuntimeError, TypeError)):
            work(torch.ones(3, 2, device="cuda"))
