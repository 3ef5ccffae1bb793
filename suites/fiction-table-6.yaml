# docs/standard-suites.md says where each setting comes from.
name: fiction-table-6
description: Table 6 of the source-fiction paper, Modern Office-31 on ResNet-18.
tasks:
  - modern-office31/amazon -> modern-office31/dslr
  - modern-office31/dslr -> modern-office31/amazon
  - modern-office31/amazon -> modern-office31/synthetic
  - modern-office31/synthetic -> modern-office31/amazon
  - modern-office31/amazon -> modern-office31/webcam
  - modern-office31/webcam -> modern-office31/amazon
  - modern-office31/dslr -> modern-office31/synthetic
  - modern-office31/synthetic -> modern-office31/dslr
  - modern-office31/dslr -> modern-office31/webcam
  - modern-office31/synthetic -> modern-office31/webcam
  - modern-office31/webcam -> modern-office31/synthetic
backbones:
  - {use: resnet18, image_size: 224, frozen: true, stop_accuracy: 90, label: resnet18}
shots: [10]
seeds: 10
methods:
  - baseline: source-only
    published: source-fiction/6
  - baseline: [nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - generator: [source, {use: fsgd, epsilon: 0.45, steps: 50}]
    solver:
      - {use: emd, mask: attract, label: emd}
      - {use: otlin, mask: attract, mu: 1, eta: 0.001, bias: false, label: otlin}
      - {use: sinkhorn, mask: attract, reg: 4, label: sinkhorn}
      - {use: sinkhorn-lpl1, mask: attract, reg: 4, eta: 0.1, label: sinkhorn-lpl1}
      - {use: sinkhorn-l1l2, mask: attract, reg: 4, eta: 0.1, label: sinkhorn-l1l2}
    published: source-fiction/6
