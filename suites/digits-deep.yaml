name: digits-deep
description: The deep baselines on two digit tasks with the small CNN, end to end or on its features.
tasks: [mnist -> usps, mnist -> mnist-m]
backbones: [small-cnn]
shots: [10]
seeds: 3
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - baseline: {use: shot, target_labels: true}
  - baseline:
      - &end-to-end {use: dann, mode: end-to-end, learning_rate: 0.03, backbone_rate: 1, augment: shift}
      - {<<: *end-to-end, use: cdan}
      - {<<: *end-to-end, use: cdan-e}
      - {<<: *end-to-end, use: dan}
      - {<<: *end-to-end, use: jan}
      - {<<: *end-to-end, use: wdgrl}
    published: source-fiction/1
  - baseline:
      - {<<: *end-to-end, use: fixmatch}
      - {use: transport-match, steps: 600}
      # FixMatch with the settings of `digits-match`.
      - {use: fixmatch, label: "fixmatch (tuned, end to end)", mode: end-to-end, optimiser: adam,
         schedule: trapezoid, learning_rate: 0.003, backbone_rate: 1, weight_decay: 0,
         batch_norm: joint, threshold: 0.6}
      # The matched controls, and what batch normalisation by domain does with no adaptation loss.
      - {<<: *end-to-end, use: fine-tune, target_labels: [false, true]}
      - {<<: *end-to-end, use: dan, weight: 0}
  # On features, to keep the suite short, each beside its matched control.
  - baseline:
      - {use: rsda-dann, adapt: [true, false]}
      - {use: symnets, adapt: [true, false]}
      - {use: shot, adapt: [true, false]}
      - {use: mme, adapt: [true, false]}
      - {use: fine-tune, target_labels: false}
      - can
      - pt-map
      - refined-transport
