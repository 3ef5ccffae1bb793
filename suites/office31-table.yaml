name: office31-table
description: Unsupervised Office-31 as a paper's table, below published rivals.
extends: office31-uda
backbones: [resnet50]
methods:
  - baseline: [source-only, dann, shot, refined-transport]
  - baseline: {use: nearest-neighbour, fit_on: source}
  - baseline: {use: linear-probe, fit_on: both}
  - generator: source
    solver: emd
tables:
  - name: office31
    caption: Accuracy (%) on Office-31 without target labels, with ResNet-50.
    label: tab:office31
    methods: [source-only, source + emd, dann, shot, refined-transport]
    quote: [source-only (TLlib 2024), DANN, CDAN, MDD, MCC, SHOT, RSDA-MSTN, SPL]
    rename:
      source-only: Source only
      source-only (TLlib 2024): Source only
      source + emd: Classic OT
      dann: DANN
      shot: SHOT
      refined-transport: {latex: '\textsc{Refined transport}', text: Refined transport}
      Measured: "Measured: resnet50, frozen"
      Average: Avg.
    hide: [labels, rank, groups]
    underline_second: true
    wide: true
