name: refined-ablation-surf
description: What each part of refined-transport adds, on Office-Caltech10's SURF features without labels.
extends: refined-ablation-office31
datasets:
  amazon: {use: office-caltech10/amazon, split: none}
  caltech: {use: office-caltech10/caltech, split: none}
  webcam: {use: office-caltech10/webcam, split: none}
tasks:
  - amazon -> caltech
  - amazon -> webcam
  - caltech -> amazon
  - caltech -> webcam
  - webcam -> amazon
  - webcam -> caltech
backbones: [identity]
