name: office31-deep
description: The deep baselines on the six Office-31 tasks, through a bottleneck on frozen ResNet-50 features.
extends: office31
shots: [3]
seeds: 3
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  # The matched controls: each network, trained for the same steps on labelled rows alone.
  - baseline:
      - {use: fine-tune, target_labels: [false, true]}
      - {use: rsda-dann, adapt: false}
      - {use: symnets, adapt: false}
      - {use: shot, adapt: false}
      - {use: mme, adapt: false, target_labels: [false, true]}
  # What batch normalisation by domain does with no adaptation loss.
  - baseline: {use: dan, weight: 0}
  - baseline: [dann, cdan, cdan-e, dan, jan, wdgrl, shot, mme, fixmatch, pt-map]
  - baseline: [rsda-dann, symnets, can]
    published: source-fiction/2
  - baseline:
      - {use: dann, target_labels: true}
      - {use: can, target_labels: true}
      - {use: shot, target_labels: true}
      - {use: transport-match, mode: features, steps: 600}
      - refined-transport
