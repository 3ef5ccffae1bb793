name: beside
datasets:
  small: {use: mnist-5k, subsample: 100}
tasks: [uci-digits -> small]
backbones: [{use: identity, image_size: 8}]
shots: 3
seeds: 2
devices: cpu
methods:
  - baseline: [mine, nearest-mean, source-only]
