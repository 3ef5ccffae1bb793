name: office-caltech10
description: The twelve Office-Caltech10 tasks on SURF features.
extends: office31
tasks:
  - office-caltech10/caltech -> office-caltech10/amazon
  - office-caltech10/caltech -> office-caltech10/webcam
  - office-caltech10/caltech -> office-caltech10/dslr
  - office-caltech10/amazon -> office-caltech10/caltech
  - office-caltech10/amazon -> office-caltech10/webcam
  - office-caltech10/amazon -> office-caltech10/dslr
  - office-caltech10/webcam -> office-caltech10/caltech
  - office-caltech10/webcam -> office-caltech10/amazon
  - office-caltech10/webcam -> office-caltech10/dslr
  - office-caltech10/dslr -> office-caltech10/caltech
  - office-caltech10/dslr -> office-caltech10/amazon
  - office-caltech10/dslr -> office-caltech10/webcam
backbones: [identity]
shots: [3]
seeds: 3
