name: quickstart
description: Two embedded digit sets in both directions. Needs no download.
tasks: [mnist-5k -> uci-digits, uci-digits -> mnist-5k]
backbones: [{use: small-cnn, width: 32}]
shots: [10]
seeds: 5
methods:
  - baseline: [source-only, nearest-neighbour, nearest-mean, linear-probe]
  - baseline: {use: linear-probe, fit_on: both}
  - generator: [source, identity, fsgd]
    solver: [emd, sinkhorn]
  - baseline: refined-transport
