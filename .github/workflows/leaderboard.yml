# Runs a suite, gates it against stored results, writes the job summary and uploads the report.
# Any repository can call it: see docs/gate.md.
name: Leaderboard

on:
  workflow_call:
    inputs:
      suite:
        description: A registered name, or a YAML file of the calling repository.
        type: string
        required: true
      install:
        description: What pip installs, as paths or git URLs between spaces. It must include otdabench.
        type: string
        required: true
      arguments:
        description: More arguments for `otdabench run`, between spaces.
        type: string
        default: ""
      against:
        description: A pack or a folder of results in the calling repository. Without it, nothing is gated.
        type: string
        default: ""
      tolerance:
        description: How many points accuracy may fall.
        type: number
        default: 1
      artifact:
        description: The upload's name, which must differ between the calls of one run.
        type: string
        default: leaderboard

permissions:
  contents: read

jobs:
  leaderboard:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash
    env:
      # The runner has no GPU, and torch's CUDA build is several gigabytes.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
      SUITE: ${{ inputs.suite }}
      INSTALL: ${{ inputs.install }}
      ARGUMENTS: ${{ inputs.arguments }}
      AGAINST: ${{ inputs.against }}
      TOLERANCE: ${{ inputs.tolerance }}
      REPORT: ${{ github.workspace }}/otdabench-report
      OTDABENCH_DATA_DIR: ${{ github.workspace }}/otdabench-kept/data
      OTDABENCH_CACHE_DIR: ${{ github.workspace }}/otdabench-kept/cache
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Keep datasets and source models
        uses: actions/cache@v5
        with:
          path: otdabench-kept
          key: otdabench-${{ inputs.artifact }}-${{ github.sha }}
          restore-keys: otdabench-${{ inputs.artifact }}-
      - name: Install
        run: |
          read -ra requirements <<< "$INSTALL"
          python -m pip install "${requirements[@]}"
      - name: Run
        id: run
        run: |
          read -ra arguments <<< "$ARGUMENTS"
          otdabench run "$SUITE" --output "$REPORT/results" "${arguments[@]}"
      - name: Gate
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' && inputs.against != '' }}
        run: |
          otdabench compare "$REPORT/results" --against "$AGAINST" --tolerance "$TOLERANCE" |
            tee -a "$GITHUB_STEP_SUMMARY" "$REPORT/gate.md"
      - name: Report
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' }}
        run: |
          cd "$REPORT"
          for file in leaderboard.md leaderboard.html leaderboard.tex cells.csv; do
            otdabench report results --output "$file"
          done
          otdabench pack results --output results.tar.xz
          otdabench compare results --published --output published.md
          { echo; cat leaderboard.md; echo; cat published.md; } >> "$GITHUB_STEP_SUMMARY"
          otdabench report results --figures figures > /dev/null
      - name: Upload
        if: ${{ !cancelled() && steps.run.outcome != 'skipped' }}
        uses: actions/upload-artifact@v7
        with:
          name: ${{ inputs.artifact }}
          path: ${{ github.workspace }}/otdabench-report
