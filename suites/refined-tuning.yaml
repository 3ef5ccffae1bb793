name: refined-tuning
description: The defaults of refined-transport beside their neighbours, on held-out training rows of the digits.
extends: refined-ablation
evaluation: validation
shots: [3, 10]
seeds: [105, 106, 107]
extra_methods:
  - baseline:
      - {use: refined-transport, dimensions: 128}
      - {use: refined-transport, neighbours: [6, 24]}
      - {use: refined-transport, walk_steps: [0, 48]}
      - {use: refined-transport, penalty: [0.2, 1.5]}
      - {use: refined-transport, smoothing: [0, 0.7]}
      - {use: refined-transport, doubt: 1}
      - {use: refined-transport, reg: [0.04, 0.16]}
      - {use: refined-transport, relaxation: [0.1, 1]}
      - {use: refined-transport, rounds: [2, 8]}
  - generator: {use: fsgd, epsilon: 0.45}
    solver: [sinkhorn, otlin]
