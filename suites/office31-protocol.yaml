name: office31-protocol
description: Whether the fiction's lead on Office-31 depends on the evaluation.
extends: office31
shots: [10]
# The source model is a linear head that is fitted to convergence, so its seed changes nothing.
evaluation: [transductive, labelled-only]
methods:
  - baseline: [source-only, nearest-neighbour, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - generator: [source, {use: fsgd, epsilon: 0.45}]
    solver: emd
