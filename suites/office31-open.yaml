name: office31-open
description: Office-31 with 20 known classes and 11 unknown, as in Transfer-Learning-Library.
extends: office31-uda
backbones: [resnet50]
label_space: open
metric: h_score
datasets:
  amazon-20:
    use: office31/amazon
    split: none
    classes: [back_pack, bike, bike_helmet, bookcase, bottle, calculator, desk_chair, desk_lamp,
              desktop_computer, file_cabinet, headphones, keyboard, laptop_computer, letter_tray,
              mobile_phone, monitor, mouse, mug, paper_notebook, pen]
  dslr-20:
    use: office31/dslr
    split: none
    classes: [back_pack, bike, bike_helmet, bookcase, bottle, calculator, desk_chair, desk_lamp,
              desktop_computer, file_cabinet, headphones, keyboard, laptop_computer, letter_tray,
              mobile_phone, monitor, mouse, mug, paper_notebook, pen]
  webcam-20:
    use: office31/webcam
    split: none
    classes: [back_pack, bike, bike_helmet, bookcase, bottle, calculator, desk_chair, desk_lamp,
              desktop_computer, file_cabinet, headphones, keyboard, laptop_computer, letter_tray,
              mobile_phone, monitor, mouse, mug, paper_notebook, pen]
tasks:
  - amazon-20 -> webcam
  - dslr-20 -> webcam
  - webcam-20 -> dslr
  - amazon-20 -> dslr
  - dslr-20 -> amazon
  - webcam-20 -> amazon
methods:
  - baseline: source-only
  - baseline: {use: [nearest-neighbour, nearest-mean], fit_on: source}
  - baseline: {use: linear-probe, fit_on: both}
  - baseline: {use: source-transport, solver: emd}
  - generator: source
    solver: [emd, sinkhorn]
  - baseline: [dann, shot]
  - baseline: refined-transport
  # The rivals, at the best settings of `rivals-tuning` and `rivals-tuning-open`.
  - baseline:
      - {use: spl, power: 0.5, centre_domains: true}
      - label-propagation
      - {use: mcc, batch_size: 96, weight: 3, learning_rate: 0.03}
      - osbp
