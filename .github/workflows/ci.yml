name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    # Debian has Chromium as an ordinary package, and Ubuntu only as a snap.
    container: python:${{ matrix.python }}-bookworm
    env:
      # The runner has no GPU, and torch's CUDA build is several gigabytes.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v3
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run

  quickstart:
    uses: ./.github/workflows/leaderboard.yml
    with:
      suite: quickstart
      install: .
      against: reports/quickstart
      # The stored results are from another processor, which trains a slightly different model.
      tolerance: 4
