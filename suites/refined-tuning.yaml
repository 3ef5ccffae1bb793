name: refined-tuning
description: The defaults of refined-transport beside their neighbours, on held-out training rows of the digits.
extends: digits
evaluation: validation
seeds: [105, 106, 107]
methods:
  - baseline: [source-only, {use: nearest-neighbour, fit_on: both}, {use: linear-probe, fit_on: both}]
  - baseline:
      - refined-transport
      - {use: refined-transport, dimensions: 256}
      - {use: refined-transport, neighbours: [3, 10]}
      - {use: refined-transport, smoothing: [0.3, 0.8]}
      - {use: refined-transport, reg: [0.03, 0.08]}
      - {use: refined-transport, relaxation: [0.1, 1]}
      - {use: refined-transport, rounds: [4, 16]}
