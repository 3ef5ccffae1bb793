"""The head, the controls and `otlin` at DomainNet's size, on made-up features."""

import time

import pytest
import torch

import otdabench as ob
from otdabench.toolkit.logistic import fit_logistic
from otdabench.toolkit.neighbours import nearest

SOURCE, SCORED, DIMENSIONS, SHOTS = 70_000, 18_000, 512, 3


def domain(rows, classes, seed, shift):
    """Overlapping classes, with a falling spectrum and a ReLU. A head gets about 80% right."""
    generator = torch.Generator().manual_seed(0)
    scales = torch.arange(1.0, DIMENSIONS + 1) ** -0.5
    rotation = torch.linalg.qr(torch.randn(DIMENSIONS, DIMENSIONS, generator=generator)).Q
    means = 0.13 * scales.sqrt() * torch.randn(classes, DIMENSIONS, generator=generator)
    generator.manual_seed(seed)
    means += shift * scales * torch.randn(classes, DIMENSIONS, generator=generator)
    labels = torch.arange(rows) % classes
    noise = scales**0.7 * torch.randn(rows, DIMENSIONS, generator=generator)
    return ((means[labels] + noise) @ rotation + 0.1).relu(), labels


def timed(report, work, solve, labels):
    started = time.perf_counter()
    predictions = solve()
    seconds = time.perf_counter() - started
    accuracy = float((predictions == labels).double().mean())
    assert accuracy > 5 / len(labels.unique())
    report("Many rows", {"Work": work, "Seconds": f"{seconds:.2f}", "Accuracy": f"{accuracy:.3%}"})


@pytest.mark.parametrize("rows", [SOURCE // 10, SOURCE])
def test_head(report, rows):
    source, (scored, labels) = domain(rows, 126, 101, 0), domain(SCORED, 126, 102, 0.05)
    work = f"Source head, {rows:,} rows"
    timed(report, work, lambda: fit_logistic(*source, 126)(scored).argmax(dim=1), labels)


def test_controls(report):
    known = 126 * SHOTS
    (source, classes), (target, labels) = (
        domain(SOURCE, 126, 101, 0),
        domain(SCORED, 126, 102, 0.05),
    )
    both, classes = torch.cat([target[:known], source]), torch.cat([labels[:known], classes])
    weights = torch.cat([torch.full((count,), 1 / count) for count in (known, SOURCE)])

    def probe():
        return fit_logistic(both, classes, 126, weights=weights / weights.mean())(target).argmax(1)

    timed(report, "`linear-probe(fit_on=both)`", probe, labels)
    timed(
        report, "`nearest-neighbour(fit_on=both)`", lambda: classes[nearest(target, both)], labels
    )


@pytest.mark.parametrize("classes", [126, 345])
def test_otlin(report, classes):
    rows, labels = domain(SCORED, classes, 102, 0.05)
    anchors = ob.Anchors(*domain(classes * SHOTS, classes, 103, 0))
    known = torch.arange(SCORED) < classes * SHOTS

    def solve():
        mapped = ob.couple("otlin", rows, anchors, labels, known).mapped
        return anchors.labels[nearest(mapped, anchors.points)]

    ob.couple("emd", rows[:9], anchors).mapped  # noqa: B018  # The first call imports POT.
    timed(report, f"`otlin`, {classes} classes", solve, labels)


def test_refined_transport(report):
    (source, classes), (target, labels) = (
        domain(100_000, 345, seed, shift) for seed, shift in [(101, 0), (102, 0.05)]
    )
    rows, given = torch.cat([source, target]), torch.cat([classes, torch.full_like(labels, -1)])

    def adapt():
        return torch.from_numpy(ob.Adapter().fit(rows, given).transduction_)

    timed(report, "`refined-transport` and its source head, 100,000 rows", adapt, labels)
