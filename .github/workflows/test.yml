name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  everything:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        julia: ["1.10", "1.12"]
    env:
      JULIA_NUM_THREADS: "2"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - uses: julia-actions/setup-julia@v2
        with:
          version: ${{ matrix.julia }}
      - name: Install
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          pip install -e ".[test]"
          holohybrid setup-julia
          holohybrid doctor
      - name: Lint and types
        run: |
          ruff check
          ruff format --check
          mypy
      - name: Python and the bridge
        run: pytest
      - name: HoloDirect
        run: julia --project=julia/HoloDirect -e 'using Pkg; Pkg.test()'
      - name: The REPL environment and its examples
        run: |
          julia --project -e 'using Pkg; Pkg.develop(path="julia/HoloDirect")'
          julia --project examples/convergence.jl
          julia --project examples/algorithms.jl
