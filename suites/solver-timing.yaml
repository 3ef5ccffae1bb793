name: solver-timing
description: Our solvers beside POT's stock estimators, over rows, anchors and dimensions.
datasets:
  mnist-1000: {use: mnist, subsample: 1000}
  mnist-3000: {use: mnist, subsample: 3000}
tasks: [usps -> mnist-1000, usps -> mnist-3000, usps -> mnist]
backbones:
  - {use: resnet18, frozen: true}
  - {use: resnet50, frozen: true}
shots: [3, 10, 30]
seeds: 1
devices: [cpu, cuda]
warmup: 1
repeats: 3
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - generator: {use: fsgd, epsilon: 0.45}
    solver:
      - emd
      - pot-emd
      - {use: [sinkhorn, pot-sinkhorn, sinkhorn-lpl1, pot-lpl1, sinkhorn-l1l2, pot-l1l2], reg: 4}
      - otlin
      - pot-otlin
