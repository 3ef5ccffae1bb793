name: digits-imbalanced
description: The tasks of `digits`, with each even digit ten times as common in the target as each odd one.
datasets:
  usps-skewed: {use: usps, shares: &even {"0": 10, "2": 10, "4": 10, "6": 10, "8": 10}}
  mnist-skewed: {use: mnist, shares: *even}
  mnist-m-skewed: {use: mnist-m, shares: *even}
  svhn-gray-skewed: {use: svhn-gray, shares: *even}
tasks:
  - mnist -> usps-skewed
  - usps -> mnist-skewed
  - svhn-gray -> mnist-skewed
  - mnist -> mnist-m-skewed
  - mnist -> svhn-gray-skewed
backbones: [resnet18]
shots: [10]
seeds: 3
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - baseline: {use: shot, target_labels: true}
  - generator: {use: fsgd, epsilon: 0.45}
    solver: [emd, sinkhorn, otlin, {use: emd, shares: estimated}]
  - baseline: refined-transport
