"""How often the host waits for a GPU, counted on the stand-in."""

import pytest

import otdabench as ob
from otdabench.toolkit.conformance.stand_in import stand_in
from otdabench.toolkit.logistic import fit_logistic
from tests.solvers.problems import clouds


@pytest.mark.parametrize(
    ("name", "most", "a_step"), [("emd", 22, 5), ("sinkhorn", 22, 1), ("otlin", 70, 3)]
)
def test_solvers_seldom_wait(name, most, a_step):
    case = clouds(300, 30, dimensions=16)
    with stand_in() as device:
        anchors = ob.Anchors(case.anchors.points.cuda(), case.anchors.labels)
        found = ob.couple(name, case.rows.cuda(), anchors, case.labels, case.known)
    assert found.transport.converged
    assert device.waits.total() <= most + a_step * found.transport.iterations


def test_logistic_regression_seldom_waits():
    case = clouds(300, dimensions=16)
    with stand_in() as device:
        fit_logistic(case.rows.cuda(), case.labels.cuda(), 3)
    assert device.waits.total() <= 50
