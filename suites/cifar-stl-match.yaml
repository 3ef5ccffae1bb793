name: cifar-stl-match
description: transport-match, as tuned on digits, on CIFAR-10 and STL-10 with a small network trained from scratch.
extends: digits-match
tasks: [stl10 -> cifar10, cifar10 -> stl10]
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - baseline: {use: shot, target_labels: true}
  - baseline: transport-match
  # The same views and steps, without the unlabelled rows.
  - baseline: {use: transport-match, warm_up: 1, smoothing: 0}
