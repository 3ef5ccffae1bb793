name: office-home-uda
description: Unsupervised Office-Home, on every row and frozen ResNet-50 features.
datasets:
  art: {use: office-home/art, split: none}
  clipart: {use: office-home/clipart, split: none}
  product: {use: office-home/product, split: none}
  real-world: {use: office-home/real-world, split: none}
tasks:
  - art -> clipart
  - art -> product
  - art -> real-world
  - clipart -> art
  - clipart -> product
  - clipart -> real-world
  - product -> art
  - product -> clipart
  - product -> real-world
  - real-world -> art
  - real-world -> clipart
  - real-world -> product
backbones: [resnet50]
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
      - {use: spl, dimensions: 1024}
      - {use: spl, power: 0.5, centre_domains: true}
      - label-propagation
      - {use: shot, steps: 1200}
      - {use: mcc, batch_size: 96, weight: 3, learning_rate: 0.03}
      - deepjdot
      - {use: adamatch, batch_norm: per-domain}
