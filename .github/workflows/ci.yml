name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      # PyPI's torch brings gigabytes of CUDA libraries. pip prefers this index's build of the same version, "+cpu".
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Keep the models that the tests download
        uses: actions/cache@v5
        with:
          path: ~/.cache/huggingface/hub
          key: models-${{ hashFiles('constraints.txt') }}
      - run: .ci/run
