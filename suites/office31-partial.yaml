name: office31-partial
description: Office-31 from all 31 classes to the ten that Caltech-256 shares.
extends: office31-uda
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
