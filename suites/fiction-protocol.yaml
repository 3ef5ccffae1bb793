name: fiction-protocol
description: The EMD rows of the source-fiction paper's Table 5, under both evaluations.
extends: fiction-table-5
tasks: [mnist -> usps, usps -> mnist, mnist -> mnist-m]
evaluation: [transductive, labelled-only]
methods:
  - baseline: [source-only, nearest-neighbour, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - generator: [source, {use: fsgd, epsilon: 0.45, steps: 50}]
    solver: {use: emd, mask: attract, label: emd}
