name: rivals-tuning-partial
description: The rivals' settings for a partial label space, on the scored rows of two Office-31 tasks.
extends: office31-partial
tasks: [amazon -> webcam-10, dslr -> amazon-10]
seeds: [100]
methods:
  - baseline: source-only
  - baseline: {use: nearest-neighbour, fit_on: source}
  - baseline: {use: linear-probe, fit_on: both}
  - baseline:
      - {use: iwan, entropy_weight: [0, 0.1, 0.3, 1]}
      - {use: iwan, weight: 1}
      - {use: iwan, entropy_weight: 0.3, learning_rate: 0.003}
      - {use: spl, power: [1, 0.5]}
      - {use: label-propagation, class_mass: false, smoothing: [0.9, 0.97]}
      - {use: shot, weight: [0.3, 1]}
