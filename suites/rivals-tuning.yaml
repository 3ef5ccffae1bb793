name: rivals-tuning
description: The rivals' best settings beside their neighbours, on the scored rows of two Office-31 tasks.
extends: office31-uda
tasks: [amazon -> webcam, dslr -> amazon]
seeds: [100]
methods:
  - baseline: source-only
  - baseline: {use: nearest-neighbour, fit_on: source}
  - baseline: {use: linear-probe, fit_on: both}
  - baseline:
      - {use: spl, power: [1, 0.5]}
      - &spl {use: spl, power: 0.5, centre_domains: true}
      - {<<: *spl, penalty: [0.3, 3]}
      - {<<: *spl, width: [64, 256]}
      - {<<: *spl, rounds: 20}
      - {<<: *spl, dimensions: 256}
  - baseline:
      - {use: label-propagation, neighbours: [5, 10, 20]}
      - {use: label-propagation, power: 0.5}
      - {use: label-propagation, centre_domains: true}
      - {use: label-propagation, source_in_graph: false}
      - {use: label-propagation, smoothing: [0.7, 0.97]}
      - {use: label-propagation, class_mass: false}
      - {use: label-propagation, c: 0.01}
  - baseline:
      - {use: shot, steps: [600, 1200]}
      - {use: shot, learning_rate: [0.003, 0.03]}
      - {use: shot, weight: [0.1, 1]}
      - {use: shot, batch_size: 64}
      - {use: shot, weight_decay: 0.01}
  - baseline:
      - {use: mcc, batch_size: [32, 96]}
      - &mcc {use: mcc, batch_size: 96, weight: 3}
      - {<<: *mcc, temperature: [1.5, 4]}
      - {<<: *mcc, learning_rate: [0.003, 0.03, 0.1]}
      - {<<: *mcc, learning_rate: 0.03, weight: 6}
      - {<<: *mcc, learning_rate: 0.03, temperature: 1.8}
  - baseline:
      - deepjdot
      - {use: deepjdot, feature_weight: [0.001, 0.01], label_weight: 0.5}
      - {use: adamatch, batch_norm: [joint, per-domain]}
