name: visda
description: Unsupervised VisDA-2017 by mean class accuracy, on frozen ResNet-50 features.
datasets:
  synthetic: {use: visda/synthetic, split: none}
  real: {use: visda/real, split: none}
tasks:
  - synthetic -> real
backbones: [resnet50]
shots: [0]
seeds: 3
metric: balanced_accuracy
methods:
  - baseline: source-only
  - baseline: {use: [nearest-neighbour, nearest-mean], fit_on: source}
  - baseline: {use: linear-probe, fit_on: both}
  - generator: source
    solver: sinkhorn
  - baseline: [dann, shot, refined-transport]
