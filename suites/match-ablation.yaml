name: match-ablation
description: What each part of transport-match adds, on the two hardest digit tasks at a quarter of its steps.
extends: digits-match
tasks: [mnist -> mnist-m, mnist -> svhn-gray]
methods:
  - baseline: [source-only, nearest-neighbour, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - baseline:
      - &short {use: transport-match, steps: 600}
      - {<<: *short, warm_up: 1, smoothing: 0}
      - {<<: *short, strong_views: false}
      - {<<: *short, smoothing: 0}
      - {<<: *short, allocation: confidence}
      - {<<: *short, equality: 1}
      - {<<: *short, first_coverage: 0.98}
