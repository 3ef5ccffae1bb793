name: digits-match-resnet18
description: transport-match on ResNet-18, cut to the steps that two cores take in a few minutes.
extends: digits-match
tasks: [usps -> mnist, mnist -> mnist-m, mnist -> svhn-gray]
backbones: [resnet18]
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - baseline: {use: shot, target_labels: true}
  - baseline: [refined-transport, {use: transport-match, steps: 400}]
