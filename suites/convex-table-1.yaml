# docs/methods/generators.md says where each setting comes from.
name: convex-table-1
description: Table 1 of the convex-energy paper, MNIST and USPS pixels on the PICNN with 10 and 100 shots.
tasks: [mnist -> usps, usps -> mnist]
backbones: [picnn]
shots: [10, 100]
seeds: 10
evaluation: labelled-only
methods:
  - baseline: source-only
    published: convex-energy/1
  - baseline: [nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - generator: [source, {use: convex-ebm, step_size: 0.2}]
    solver:
      - emd
      - {use: sinkhorn, mask: none, reg: 0.5, label: sinkhorn}
      - {use: sinkhorn-lpl1, reg: 0.5, label: sinkhorn-lpl1}
      - {use: sinkhorn-l1l2, reg: 0.5, label: sinkhorn-l1l2}
      - {use: otlin, mask: none, eta: 0.001, bias: false, label: otlin}
    published: convex-energy/1
  - generator: source
    solver: {use: sinkhorn, mask: forbid, reg: 0.5, label: sinkhorn-ss}
    published: {table: convex-energy/1, row: source + sinkhorn-ss}
  - generator: {use: convex-ebm, step_size: 0.2}
    solver: {use: sinkhorn, mask: forbid, reg: 0.5, label: sinkhorn-ss}
    published: {table: convex-energy/1, row: convex-ebm + sinkhorn-ss}
