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
  - baseline: [dann, shot]
