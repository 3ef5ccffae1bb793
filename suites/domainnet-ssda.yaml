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
  # The rivals, at the best settings of `rivals-tuning`.
  - baseline:
      - {use: spl, power: 0.5, centre_domains: true}
      - {use: label-propagation, source_in_graph: false}
      - {use: mcc, batch_size: 96, weight: 3, learning_rate: 0.03, target_labels: true}
      - {use: adamatch, batch_norm: per-domain, target_labels: true}
