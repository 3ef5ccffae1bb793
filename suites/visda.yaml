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
  - baseline: [dann, shot]
  - baseline: refined-transport
  # The rivals, at the best settings of `rivals-tuning`.
  - baseline:
      - {use: spl, power: 0.5, centre_domains: true}
      - {use: label-propagation, source_in_graph: false}
      - {use: shot, steps: 1200}
      - {use: mcc, batch_size: 96, weight: 3, learning_rate: 0.03}
      - deepjdot
      - {use: adamatch, batch_norm: per-domain}
