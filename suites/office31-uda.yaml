name: office31-uda
description: Unsupervised Office-31, on every row and frozen ResNet-50 and DINOv2 features.
datasets:
  amazon: {use: office31/amazon, split: none}
  dslr: {use: office31/dslr, split: none}
  webcam: {use: office31/webcam, split: none}
tasks:
  - amazon -> webcam
  - dslr -> webcam
  - webcam -> dslr
  - amazon -> dslr
  - dslr -> amazon
  - webcam -> amazon
backbones: [resnet50, dinov2-small]
shots: [0]
seeds: 3
methods:
  - baseline: source-only
  - baseline: {use: [nearest-neighbour, nearest-mean], fit_on: source}
  - baseline: {use: linear-probe, fit_on: both}
  - baseline: {use: source-transport, solver: emd}
  - generator: source
    solver: [emd, sinkhorn]
  - baseline: [dann, shot]
  - baseline: refined-transport
  # The rivals, at the best settings of `rivals-tuning`.
  - baseline:
      - spl
      - {use: spl, power: 0.5, centre_domains: true}
      - label-propagation
      - {use: shot, steps: 1200}
      - {use: mcc, batch_size: 96, weight: 3, learning_rate: 0.03}
      - deepjdot
      - {use: adamatch, batch_norm: per-domain}
