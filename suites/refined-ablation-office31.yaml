name: refined-ablation-office31
description: What each part of refined-transport adds, on unsupervised Office-31.
extends: refined-ablation
datasets:
  amazon: {use: office31/amazon, split: none}
  dslr: {use: office31/dslr, split: none}
  webcam: {use: office31/webcam, split: none}
tasks:
  - amazon -> webcam
  - dslr -> webcam
  - webcam -> dslr
  - amazon -> dslr
  - dslr -> amazon
  - webcam -> amazon
backbones: [resnet50]
shots: [0]
