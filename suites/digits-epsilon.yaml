name: digits-epsilon
description: The ablation of the attack's radius, on the source models of `digits`.
extends: digits
shots: [10]
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - generator: {use: fsgd, epsilon: [0.003, 0.01, 0.03, 0.1, 0.2, 0.45, 1, 3, 10, 30]}
    solver: emd
