name: refined-ablation
description: What each part of refined-transport adds, on the tasks of `digits`.
extends: digits
shots: [10]
seeds: 3
methods:
  - baseline: [source-only, nearest-neighbour, linear-probe]
  - baseline:
      - refined-transport
      - {use: refined-transport, whitening: 0}
      - {use: refined-transport, walk_steps: 0, smoothing: 0}
      - {use: refined-transport, source_beliefs: false}
      - {use: refined-transport, relaxation: 0, shares: uniform}
      - {use: refined-transport, shares: uniform}
      - {use: refined-transport, doubt: 0}
      - {use: refined-transport, rounds: 0}
