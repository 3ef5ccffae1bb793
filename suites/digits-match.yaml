name: digits-match
description: transport-match on the five digit tasks with a small network, beside FixMatch given the same time.
extends: digits
backbones: [strided-cnn]
shots: [10]
seeds: 3
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - baseline: transport-match
  # Chosen among ten settings under validation. Its steps are cheaper, so it takes more of them.
  - baseline:
      use: fixmatch
      label: fixmatch (tuned, end to end)
      mode: end-to-end
      steps: 2800
      optimiser: adam
      schedule: trapezoid
      learning_rate: 0.003
      backbone_rate: 1
      weight_decay: 0
      batch_norm: joint
      threshold: 0.6
