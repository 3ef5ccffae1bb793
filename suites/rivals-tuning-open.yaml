name: rivals-tuning-open
description: The rivals' settings for an open label space, on the scored rows of two Office-31 tasks.
extends: office31-open
tasks: [amazon-20 -> webcam, dslr-20 -> amazon]
seeds: [100]
methods:
  - baseline: source-only
  - baseline: {use: nearest-neighbour, fit_on: source}
  - baseline: {use: linear-probe, fit_on: both}
  - baseline:
      - {use: osbp, boundary: [0.3, 0.5, 0.7]}
      - {use: osbp, learning_rate: [0.003, 0.03]}
      - {use: osbp, weight: 0.3}
      - {use: osbp, steps: 1200}
      - {use: spl, power: 0.5, centre_domains: [false, true]}
