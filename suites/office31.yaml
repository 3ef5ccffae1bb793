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
seeds: 5
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: source-transport, solver: [emd, gaussian]}
  - generator: [source, {use: fsgd, epsilon: 0.45}]
    solver: [emd, sinkhorn, sinkhorn-lpl1, sinkhorn-l1l2, otlin]
  # Classic OT with no labelled rows, which would use up the anchors that suit the target best.
  - solver: {use: emd, mask: none}
  - generator: {use: fsgd, epsilon: 0.45}
    solver: {use: emd, shares: estimated}
  - baseline: refined-transport
