name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  ci:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.12" }
          - { os: ubuntu-latest, python: "3.13" }
          - { os: ubuntu-latest, python: "3.12", part: lowest }
          - { os: windows-latest, python: "3.12", part: tests }
          - { os: macos-latest, python: "3.12", part: tests }
          - { os: macos-15-intel, python: "3.12", part: tests }
    env:
      UV_PYTHON: ${{ matrix.python }}
      # The tests download the openly licensed studies to this folder, and fit them.
      VNM_BAYES_EXAMPLES: ${{ github.workspace }}/.cache/examples
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/cache@v4
        with:
          path: .cache/examples
          key: examples-${{ hashFiles('vnm_bayes/data/examples.txt') }}
      - run: bash .ci/run ${{ matrix.part }}
        shell: bash
