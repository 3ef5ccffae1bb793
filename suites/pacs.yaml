name: pacs
description: The twelve PACS tasks with 0 and 3 shots, on every row and frozen ResNet-18 and DINOv2 features.
datasets:
  art-painting: {use: pacs/art-painting, split: none}
  cartoon: {use: pacs/cartoon, split: none}
  photo: {use: pacs/photo, split: none}
  sketch: {use: pacs/sketch, split: none}
tasks:
  - art-painting -> cartoon
  - art-painting -> photo
  - art-painting -> sketch
  - cartoon -> art-painting
  - cartoon -> photo
  - cartoon -> sketch
  - photo -> art-painting
  - photo -> cartoon
  - photo -> sketch
  - sketch -> art-painting
  - sketch -> cartoon
  - sketch -> photo
backbones: [resnet18, dinov2-small]
shots: [0, 3]
seeds: 3
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean]
  - baseline: {use: linear-probe, fit_on: [target, both]}
  - generator: fsgd
    solver: emd
  - generator: source
    solver: sinkhorn
  - baseline: {use: shot, target_labels: true}
  - baseline: refined-transport
  # The rivals, at the best settings of `rivals-tuning`.
  - baseline:
      - {use: spl, power: 0.5, centre_domains: true}
      - label-propagation
      - {use: shot, steps: 1200, target_labels: true}
      - {use: mcc, batch_size: 96, weight: 3, learning_rate: 0.03, target_labels: true}
