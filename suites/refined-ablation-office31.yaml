name: refined-ablation-office31
description: What each part of refined-transport adds, on the tasks of `office31`.
extends: refined-ablation
tasks:
  - office31/amazon -> office31/webcam
  - office31/amazon -> office31/dslr
  - office31/webcam -> office31/amazon
  - office31/webcam -> office31/dslr
  - office31/dslr -> office31/amazon
  - office31/dslr -> office31/webcam
backbones: [resnet50]
shots: [3, 10]
