name: office31-imbalanced
description: The Office-31 tasks into Amazon, with every second class ten times as common there as the rest.
extends: digits-imbalanced
datasets:
  # DSLR and Webcam are too small: their rare classes would keep a row or none.
  amazon-skewed:
    use: office31/amazon
    shares: [1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 10,
             1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1, 10, 1]
tasks: [office31/webcam -> amazon-skewed, office31/dslr -> amazon-skewed]
backbones: [resnet50]
shots: [3]
