name: fiction-figure-2
description: Figure 2 of the source-fiction paper, accuracy against the attack's radius.
extends: fiction-table-1
tasks: [mnist -> mnist-m, svhn -> mnist, mnist -> usps, usps -> mnist, mnist -> svhn]
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  # The small radii are those that the lemma covers: it bounds a length, and FSGD each coordinate.
  - generator: {use: fsgd, epsilon: [0.003, 0.01, 0.03, 0.1, 0.2, 0.45, 1, 3, 10, 30]}
    solver: {use: emd, mask: attract, label: emd}
