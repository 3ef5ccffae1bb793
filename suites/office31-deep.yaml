name: office31-deep
description: The deep baselines on the six Office-31 tasks, through a bottleneck on frozen ResNet-50 features.
extends: office31
shots: [3]
seeds: 3
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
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
  # The rivals, at the best settings of `rivals-tuning`.
  - baseline:
      - {use: mcc, batch_size: 96, weight: 3, learning_rate: 0.03}
      - deepjdot
      - {use: adamatch, batch_norm: per-domain}
