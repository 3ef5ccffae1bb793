# The part of `solver-timing` that two cores finish in minutes. `pot-otlin` alone would take hours.
name: solver-timing
extends: solver-timing
backbones: [{use: resnet50, frozen: true}]
shots: [10]
devices: [cpu]
warmup: 0
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - generator: fsgd
    solver:
      - emd
      - pot-emd
      - {use: [sinkhorn, pot-sinkhorn, sinkhorn-lpl1, pot-lpl1, sinkhorn-l1l2, pot-l1l2], reg: 4}
      - otlin
