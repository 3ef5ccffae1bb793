name: office31-partial
description: Office-31 from all 31 classes to the ten that Caltech-256 shares.
extends: office31-uda
backbones: [resnet50]
label_space: partial
datasets:
  amazon-10:
    use: office31/amazon
    split: none
    classes: [back_pack, bike, calculator, headphones, keyboard,
              laptop_computer, monitor, mouse, mug, projector]
  dslr-10:
    use: office31/dslr
    split: none
    classes: [back_pack, bike, calculator, headphones, keyboard,
              laptop_computer, monitor, mouse, mug, projector]
  webcam-10:
    use: office31/webcam
    split: none
    classes: [back_pack, bike, calculator, headphones, keyboard,
              laptop_computer, monitor, mouse, mug, projector]
tasks:
  - amazon -> webcam-10
  - dslr -> webcam-10
  - webcam -> dslr-10
  - amazon -> dslr-10
  - dslr -> amazon-10
  - webcam -> amazon-10
methods:
  - baseline: source-only
  - baseline: {use: [nearest-neighbour, nearest-mean], fit_on: source}
  - baseline: {use: linear-probe, fit_on: both}
  - baseline: {use: source-transport, solver: emd}
  - generator: source
    solver: [emd, sinkhorn]
  - baseline: [dann, shot]
  - baseline: refined-transport
  # The rivals, at the best settings of `rivals-tuning-partial`.
  - baseline:
      - {use: spl, power: 0.5}
      - {use: label-propagation, class_mass: false, smoothing: 0.97}
      - {use: iwan, entropy_weight: 0.3}
