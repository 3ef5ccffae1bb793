name: pacs-multi-source
description: Unsupervised PACS from three domains to the fourth, on frozen ResNet-18 features.
extends: pacs
tasks:
  - cartoon + photo + sketch -> art-painting
  - art-painting + photo + sketch -> cartoon
  - art-painting + cartoon + sketch -> photo
  - art-painting + cartoon + photo -> sketch
shots: [0]
methods:
  - baseline: source-only
  - baseline: {use: [nearest-neighbour, nearest-mean], fit_on: source}
  - baseline: {use: linear-probe, fit_on: both}
  - baseline: {use: source-transport, solver: emd}
  - generator: source
    solver: [emd, sinkhorn]
  - baseline: [dann, shot, refined-transport]
  # The rivals, at the best settings of `rivals-tuning`.
  - baseline:
      - {use: spl, power: 0.5, centre_domains: true}
      - label-propagation
      - {use: shot, steps: 1200}
      - {use: mcc, batch_size: 96, weight: 3, learning_rate: 0.03}
