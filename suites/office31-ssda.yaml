name: office31-ssda
description: Office-31 with the published 1- and 3-shot lists, on frozen ResNet-34 features.
datasets:
  amazon: {use: office31/amazon, split: ssda}
  dslr: {use: office31/dslr, split: ssda}
  webcam: {use: office31/webcam, split: ssda}
tasks:
  - amazon -> webcam
  - dslr -> webcam
  - webcam -> dslr
  - amazon -> dslr
  - dslr -> amazon
  - webcam -> amazon
backbones: [resnet34]
shots: [1, 3]
seeds: 3
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean]
  - baseline: {use: linear-probe, fit_on: [target, both]}
  - generator: fsgd
    solver: [emd, sinkhorn]
  # `fine-tune` with labels is the papers' S+T.
  - baseline: {use: [fine-tune, mme, shot], target_labels: true}
  - baseline: refined-transport
  # The rivals, at the best settings of `rivals-tuning`.
  - baseline:
      - {use: spl, power: 0.5, centre_domains: true}
      - label-propagation
      - {use: mcc, batch_size: 96, weight: 3, learning_rate: 0.03, target_labels: true}
      - {use: adamatch, batch_norm: per-domain, target_labels: true}
