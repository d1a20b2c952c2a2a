# For .github/workflows/. Each push to main stores the baseline, and pull requests are held to it.
name: numerics
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  numerics:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - uses: actions/cache/restore@v4
        with:
          path: baseline.h5
          key: numtrace-${{ github.event.pull_request.base.sha || github.sha }}
          restore-keys: numtrace-
      # A copy or submodule of numtrace's repository; or name it as OWNER/numtrace@REF.
      - uses: ./numtrace
        with:
          run: python evaluate.py
          baseline: baseline.h5
          update-baseline: ${{ github.event_name == 'push' }}
          accept: accepted.toml
      - if: github.event_name == 'push'
        uses: actions/cache/save@v4
        with:
          path: baseline.h5
          key: numtrace-${{ github.sha }}
