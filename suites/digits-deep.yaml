name: digits-deep
description: The deep baselines of the source-fiction paper's Table 1, shortened to 600 steps.
tasks: [mnist -> usps, mnist -> mnist-m]
backbones: [small-cnn]
shots: [10]
seeds: 3
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - baseline: {use: shot, target_labels: true}
  - baseline:
      - &end-to-end {use: dann, mode: end-to-end, learning_rate: 0.03, backbone_rate: 1}
      - {<<: *end-to-end, use: cdan}
      - {<<: *end-to-end, use: cdan-e}
      - {<<: *end-to-end, use: dan}
      - {<<: *end-to-end, use: jan}
      - {<<: *end-to-end, use: wdgrl}
    published: source-fiction/1
  # The matched controls, and what batch normalisation by domain does with no adaptation loss.
  - baseline:
      - {<<: *end-to-end, use: fine-tune, target_labels: [false, true]}
      - {<<: *end-to-end, use: dan, weight: 0}
  - baseline: refined-transport
