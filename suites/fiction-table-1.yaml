# docs/standard-suites.md says where each setting comes from.
name: fiction-table-1
description: Table 1 of the source-fiction paper, digits on ResNet-50 with 10 shots, and the deep baselines.
tasks:
  - mnist -> svhn
  - svhn -> mnist
  - mnist -> usps
  - mnist -> mnist-m
backbones:
  - {use: resnet50, image_size: 224, frozen: false, stop_accuracy: 90, label: resnet50}
shots: [10]
seeds: 10
methods:
  - baseline: source-only
    published: source-fiction/1
  - baseline: [nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - solver: [w2gn, mm-r]
    published: source-fiction/1
  - generator: [source, {use: fsgd, epsilon: 0.45, steps: 50}]
    solver:
      - {use: emd, mask: attract, label: emd}
      - {use: otlin, mask: attract, mu: 1, eta: 0.001, bias: false, label: otlin}
      - {use: sinkhorn, mask: attract, reg: 4, label: sinkhorn}
      - {use: sinkhorn-lpl1, mask: attract, reg: 4, eta: 0.1, label: sinkhorn-lpl1}
      - {use: sinkhorn-l1l2, mask: attract, reg: 4, eta: 0.1, label: sinkhorn-l1l2}
    published: source-fiction/1
  # The paper's rows for these are pytorch-ada's, from a small network without target labels.
  - baseline:
      - <<: &ada
          mode: end-to-end
          start: fresh
          bottleneck: 0
          backbone_rate: 1
          learning_rate: 0.001
          weight_decay: 0.0005
          batch_size: 150
          steps: 40000
        use: dann
        critic: [100]
        label: dann (end-to-end)
      - {<<: *ada, use: cdan, critic: [100], label: cdan (end-to-end)}
      - {<<: *ada, use: cdan-e, critic: [100], label: cdan-e (end-to-end)}
      - {<<: *ada, use: dan, estimator: linear, label: dan (end-to-end)}
      - {<<: *ada, use: jan, estimator: linear, label: jan (end-to-end)}
      - {<<: *ada, use: wdgrl, weight: 1, label: wdgrl (end-to-end)}
    backbones: [small-cnn]
    published: source-fiction/1
  - baseline: {<<: *ada, use: fine-tune, target_labels: false, label: source rows alone (end-to-end)}
    backbones: [small-cnn]
