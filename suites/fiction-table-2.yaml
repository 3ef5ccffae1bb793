# docs/standard-suites.md says where each setting comes from.
name: fiction-table-2
description: Table 2 of the source-fiction paper, Modern Office-31 on ResNet-50, and the deep baselines.
tasks:
  - modern-office31/amazon -> modern-office31/synthetic
  - modern-office31/synthetic -> modern-office31/amazon
  - modern-office31/amazon -> modern-office31/webcam
  - modern-office31/webcam -> modern-office31/amazon
  - modern-office31/synthetic -> modern-office31/webcam
  - modern-office31/webcam -> modern-office31/synthetic
backbones:
  - {use: resnet50, image_size: 224, frozen: true, stop_accuracy: 90, label: resnet50}
shots: [10]
seeds: 10
methods:
  - baseline: source-only
    published: source-fiction/2
  - baseline: [nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - generator: [source, {use: fsgd, epsilon: 0.45, steps: 50}]
    solver:
      - {use: emd, mask: attract, label: emd}
      - {use: otlin, mask: attract, mu: 1, eta: 0.001, bias: false, label: otlin}
      - {use: sinkhorn, mask: attract, reg: 4, label: sinkhorn}
      - {use: sinkhorn-lpl1, mask: attract, reg: 4, eta: 0.1, label: sinkhorn-lpl1}
      - {use: sinkhorn-l1l2, mask: attract, reg: 4, eta: 0.1, label: sinkhorn-l1l2}
    published: source-fiction/2
  # The paper gives no settings for these. They follow each method's own release, except that
  # CAN's has no fixed number of steps, and uses a radius of 1 for webcam -> amazon.
  - baseline:
      - <<: &office {mode: end-to-end, start: fresh, augment: shift-mirror}
        use: rsda-dann
        label: rsda-dann (end-to-end)
        stages: 5
        steps: 8000
        batch_size: 36
        learning_rate: 0.01
        critic_width: 1025
      - <<: *office
        use: symnets
        label: symnets (end-to-end)
        bottleneck: 0
        batch_size: 128
        weight_decay: 0.0001
        steps: 4400
      - <<: *office
        use: can
        label: can (end-to-end)
        bottleneck: 0
        batch_size: 30
        weight_decay: 0.0005
        rounds: 50
        radius: 0.05
        steps: 5000
    published: source-fiction/2
