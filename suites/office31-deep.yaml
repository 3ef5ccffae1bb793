name: office31-deep
description: The other deep baselines on unsupervised Office-31, through a bottleneck on frozen ResNet-50 features.
extends: office31-uda
backbones: [resnet50]
methods:
  - baseline: source-only
  - baseline: {use: nearest-neighbour, fit_on: source}
  - baseline: {use: linear-probe, fit_on: both}
  # The matched control, and what batch normalisation by domain does with no adaptation loss.
  - baseline: [{use: fine-tune, target_labels: false}, {use: dan, weight: 0}]
  - baseline: [cdan, cdan-e, dan, jan, wdgrl]
  - baseline: [rsda-dann, symnets, can]
