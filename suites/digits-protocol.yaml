name: digits-protocol
description: Whether the fiction's lead on the digits depends on the evaluation or the source model's seed.
extends: digits
shots: [10]
source_seeds: 3
evaluation: [transductive, labelled-only]
methods:
  - baseline: [source-only, nearest-neighbour, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - generator: [source, {use: fsgd, epsilon: 0.45}]
    solver: emd
