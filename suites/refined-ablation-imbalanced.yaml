name: refined-ablation-imbalanced
description: What each part of refined-transport adds, where Amazon's class shares run from 50 to 1.
extends: refined-ablation-office31
datasets:
  amazon-skewed:
    use: office31/amazon
    split: none
    shares: [50, 10.5, 2.19, 26.1, 5.45, 1.14, 13.6, 2.84, 33.8, 7.07, 1.48, 17.6, 3.68,
             43.9, 9.18, 1.92, 22.9, 4.78, 1, 11.9, 2.49, 29.7, 6.21, 1.3, 15.5,
             3.23, 38.5, 8.06, 1.68, 20.1, 4.2]
tasks: [dslr -> amazon-skewed, webcam -> amazon-skewed]
