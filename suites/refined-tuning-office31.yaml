name: refined-tuning-office31
description: The defaults of refined-transport beside their neighbours, on held-out training rows of Office-31.
extends: refined-tuning
tasks:
  - office31/amazon -> office31/webcam
  - office31/amazon -> office31/dslr
  - office31/webcam -> office31/amazon
  - office31/webcam -> office31/dslr
  - office31/dslr -> office31/amazon
  - office31/dslr -> office31/webcam
backbones: [resnet50]
