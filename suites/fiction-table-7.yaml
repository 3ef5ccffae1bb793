# docs/standard-suites.md says where each setting comes from.
name: fiction-table-7
description: Table 7 of the source-fiction paper, CIFAR-10 and STL-10 on ResNet-18.
tasks:
  - stl10 -> cifar10
  - cifar10 -> stl10
backbones:
  - {use: resnet18, image_size: 224, frozen: false, stop_accuracy: 90, label: resnet18}
shots: [10]
seeds: 10
methods:
  - baseline: source-only
    published: source-fiction/7
  - baseline: [nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - generator: [source, {use: fsgd, epsilon: 0.45, steps: 50}]
    solver:
      - {use: emd, mask: attract, label: emd}
      - {use: otlin, mask: attract, mu: 1, eta: 0.001, bias: false, label: otlin}
      - {use: sinkhorn, mask: attract, reg: 4, label: sinkhorn}
      - {use: sinkhorn-lpl1, mask: attract, reg: 4, eta: 0.1, label: sinkhorn-lpl1}
      - {use: sinkhorn-l1l2, mask: attract, reg: 4, eta: 0.1, label: sinkhorn-l1l2}
    published: source-fiction/7
