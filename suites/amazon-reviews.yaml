name: amazon-reviews
description: The twelve unsupervised tasks of the Amazon reviews, on hashed words and pairs of words.
datasets:
  books: {use: amazon-reviews/books, split: none}
  dvd: {use: amazon-reviews/dvd, split: none}
  electronics: {use: amazon-reviews/electronics, split: none}
  kitchen: {use: amazon-reviews/kitchen, split: none}
tasks:
  - books -> dvd
  - books -> electronics
  - books -> kitchen
  - dvd -> books
  - dvd -> electronics
  - dvd -> kitchen
  - electronics -> books
  - electronics -> dvd
  - electronics -> kitchen
  - kitchen -> books
  - kitchen -> dvd
  - kitchen -> electronics
backbones: [identity]
shots: [0]
seeds: 3
methods:
  - baseline: source-only
  - baseline: {use: [nearest-neighbour, nearest-mean], fit_on: source}
  - baseline: {use: linear-probe, fit_on: both}
  - generator: source
    solver: [emd, sinkhorn]
  - baseline: [dann, shot]
  - baseline: refined-transport
  # The rivals, at the best settings of `rivals-tuning`.
  - baseline:
      - {use: spl, power: 0.5, centre_domains: true}
      - label-propagation
      - {use: mcc, batch_size: 96, weight: 3, learning_rate: 0.03}
