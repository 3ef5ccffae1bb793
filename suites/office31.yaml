name: office31
description: The six Office-31 tasks on frozen ResNet-50 features, sized for a laptop.
tasks:
  - office31/amazon -> office31/webcam
  - office31/amazon -> office31/dslr
  - office31/webcam -> office31/amazon
  - office31/webcam -> office31/dslr
  - office31/dslr -> office31/amazon
  - office31/dslr -> office31/webcam
backbones: [resnet50]
shots: [3, 10]
seeds: 3
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - baseline: {use: shot, target_labels: true}
  - baseline: {use: source-transport, solver: [emd, gaussian]}
  - generator: [source, {use: fsgd, epsilon: 0.45}]
    solver: [emd, sinkhorn, sinkhorn-lpl1, sinkhorn-l1l2, otlin]
  # Classic OT with no labelled rows, which would use up the anchors that suit the target best.
  - solver: {use: emd, mask: none}
  - generator: {use: fsgd, epsilon: 0.45}
    solver: {use: emd, shares: estimated}
  - baseline: refined-transport
  # The rivals, at the best settings of `rivals-tuning`.
  - baseline:
      - {use: spl, power: 0.5, centre_domains: true}
      - label-propagation
      - {use: mcc, batch_size: 96, weight: 3, learning_rate: 0.03, target_labels: true}
