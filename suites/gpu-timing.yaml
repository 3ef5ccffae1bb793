name: gpu-timing
description: Sinkhorn and EMD beside POT's estimators on one card.
datasets:
  mnist-1000: {use: mnist, subsample: 1000}
tasks: [usps -> mnist-1000, usps -> mnist]
backbones: [{use: resnet18, frozen: true}]
shots: [10]
seeds: 1
warmup: 1
repeats: 3
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - generator: fsgd
    solver: [emd, pot-emd, sinkhorn, pot-sinkhorn]
  - generator: source
    solver: [sinkhorn, pot-sinkhorn]
