"""POT from features to mapped rows, with the iterations to reach a marginal error of 1e-5.

Each function returns the plan. POT's cost has no ½, so its weights are twice ours.
"""

import numpy as np
import ot
import torch

UNLIMITED = 10**9


def stock(solver, case, inner_iterations=None, method="sinkhorn"):
    """The `ot.da` estimator, on NumPy. Its default `method`, `sinkhorn_log`, is far slower."""
    # The simplex casts to float64 by itself. The other estimators miss 1e-5 in float32.
    dtype = np.float32 if solver.name == "emd" else np.float64
    rows, anchors = case.rows.numpy().astype(dtype), case.anchors.points.numpy().astype(dtype)
    labels, classes = case.labels.numpy(), case.anchors.labels.numpy()
    if solver.name == "emd":
        estimator = ot.da.EMDTransport(max_iter=UNLIMITED)
    elif solver.name == "sinkhorn":
        estimator = ot.da.SinkhornTransport(
            2 * solver.reg,
            method=method,
            max_iter=UNLIMITED,
            tol=threshold(anchors),
            out_of_sample_map="ferradans",
        )
    elif solver.name == "otlin":
        estimator = ot.da.MappingTransport(solver.mu, solver.eta, solver.bias)
    else:
        weights = 2 * solver.reg, 2 * solver.eta
        if solver.name == "sinkhorn-lpl1":
            limits = {"max_inner_iter": UNLIMITED, "tol": threshold(rows)}
            estimator = ot.da.SinkhornLpl1Transport(*weights, **limits)
        else:
            estimator = ot.da.SinkhornL1l2Transport(*weights, max_inner_iter=inner_iterations)
        estimator.fit(anchors, classes, rows, labels).inverse_transform(Xt=rows)
        return estimator.coupling_.T
    estimator.fit(rows, labels, anchors, classes).transform(rows)
    return estimator.coupling_


def low_level(solver, case, backend, inner_iterations=None):
    """POT's own function. The cost and the mapping are in float32, and row minima are taken out."""
    array = torch.Tensor.numpy if backend == "numpy" else torch.as_tensor
    rows, anchors = case.rows, case.anchors.points
    if solver.name == "otlin":
        points = array(rows.double()), array(anchors.double())
        plan, _ = ot.mapping.joint_OT_mapping_linear(*points, solver.mu, solver.eta, solver.bias)
    else:
        cost = _cost(case, array, finite=solver.name in ("emd", "sinkhorn-l1l2"))
        a, b = (array(_uniform(points)) for points in (rows, anchors))
        if solver.name == "emd":
            plan = ot.emd(a, b, array(cost), UNLIMITED)
        elif solver.name == "sinkhorn":
            limits = {"numItermax": UNLIMITED, "stopThr": threshold(anchors)}
            plan = ot.sinkhorn(a, b, array(cost), 2 * solver.reg, **limits)
        else:
            turned = array(cost.T.contiguous())
            problem = b, array(case.anchors.labels), a, turned, 2 * solver.reg, 2 * solver.eta
            if solver.name == "sinkhorn-lpl1":
                limits = {"numInnerItermax": UNLIMITED, "stopInnerThr": threshold(rows)}
                plan = ot.da.sinkhorn_lpl1_mm(*problem, **limits).T
            else:
                plan = ot.da.sinkhorn_l1l2_gl(*problem, numInnerItermax=inner_iterations).T
    shares = array(torch.as_tensor(plan / plan.sum(1)[:, None]).float())
    assert (shares @ array(anchors)).shape == rows.shape
    return plan


def threshold(columns):
    """POT stops on the columns' L2 error. This much of it makes sure of an L1 error of 1e-5."""
    return 0.99e-5 / len(columns) ** 0.5


def iterations_needed(case, reg):
    """For L1L2, whose inner threshold of 1e-9 cannot be set: the iterations that reach 1e-5."""
    a, b = _uniform(case.rows), _uniform(case.anchors.points)
    cost = _cost(case, torch.as_tensor, finite=True).T.contiguous()
    limits = {"numItermax": 30_000, "stopThr": threshold(a)}
    return int(1.1 * ot.sinkhorn(b, a, cost, 2 * reg, log=True, **limits)[1]["niter"]) + 10


def _uniform(points):
    return torch.full((len(points),), 1 / len(points), dtype=torch.float64)


def _cost(case, array, finite):
    cost = torch.as_tensor(ot.dist(array(case.rows), array(case.anchors.points)))
    differ = case.labels[case.known, None] != case.anchors.labels
    cost[case.known] = cost[case.known].masked_fill(differ, 10 * cost.max() if finite else np.inf)
    return cost.sub_(cost.amin(dim=1, keepdim=True)).double()
