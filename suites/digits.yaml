name: digits
description: Five digit tasks on ResNet-18 at 32 px, sized for a laptop.
tasks:
  - mnist -> usps
  - usps -> mnist
  - svhn-gray -> mnist
  - mnist -> mnist-m
  - mnist -> svhn-gray
backbones: [resnet18]
shots: [3, 10]
seeds: 3
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - baseline: {use: shot, target_labels: true}
  - baseline: {use: source-transport, solver: gaussian}
  - solver: [emd, sinkhorn]
  - generator: {use: fsgd, epsilon: 0.45}
    solver: [emd, sinkhorn, sinkhorn-lpl1, sinkhorn-l1l2, otlin, {use: emd, shares: estimated}]
  - baseline: refined-transport
  # The rivals, at the best settings of `rivals-tuning`.
  - baseline: [{use: spl, power: 0.5, centre_domains: true}, label-propagation]
