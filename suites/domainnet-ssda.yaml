name: domainnet-ssda
description: The seven DomainNet-126 tasks with the published few-shot lists, on frozen ResNet-34 features.
datasets:
  clipart: {use: domainnet-126/clipart, split: ssda}
  painting: {use: domainnet-126/painting, split: ssda}
  real: {use: domainnet-126/real, split: ssda}
  sketch: {use: domainnet-126/sketch, split: ssda}
tasks:
  - real -> clipart
  - real -> painting
  - painting -> clipart
  - clipart -> sketch
  - sketch -> painting
  - real -> sketch
  - painting -> real
backbones: [resnet34]
shots: [1, 3]
seeds: 3
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean]
  - baseline: {use: linear-probe, fit_on: [target, both]}
  - generator: fsgd
    solver: sinkhorn
  # `fine-tune` with labels is the papers' S+T.
  - baseline: {use: [fine-tune, mme, shot], target_labels: true}
  - baseline: refined-transport
