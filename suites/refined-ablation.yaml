name: refined-ablation
description: What each part of refined-transport adds, on the two digit tasks of `quickstart`.
extends: quickstart
shots: [0, 3]
seeds: 3
methods:
  - baseline: [source-only, {use: nearest-neighbour, fit_on: both}, {use: linear-probe, fit_on: both}]
  - baseline:
      - refined-transport
      - {use: refined-transport, source_rows: false}
      - {use: refined-transport, whitening: 0}
      - {use: refined-transport, smoothing: 0}
      - {use: refined-transport, rounds: 0}
      - {use: refined-transport, shares: [uniform, free]}
      - {use: refined-transport, relaxation: 0, shares: uniform}
