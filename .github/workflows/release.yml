name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUST_VERSION: 1.96.0

jobs:
  site:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the version
        run: |
          grep -qx "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml
          grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: mamba-org/setup-micromamba@v2
      - run: make site
      - run: cd dist && zip -qr ../episcope-site.zip .
      - uses: actions/upload-artifact@v4
        with:
          name: release-site
          path: episcope-site.zip

  program:
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, platform: linux-x86_64, file: episcope }
          - { os: macos-latest, platform: macos-arm64, file: episcope }
          - { os: windows-latest, platform: windows-x86_64, file: episcope.exe }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUST_VERSION" --profile minimal && rustup default "$RUST_VERSION"
      - run: cargo build --locked --release --package episcope
      - run: target/release/episcope eval public/examples/ppo_CartPole-v1.zip --episodes 100
      - run: tar -czf episcope-${{ matrix.platform }}.tar.gz LICENSE -C target/release ${{ matrix.file }}
      - uses: actions/upload-artifact@v4
        with:
          name: release-program-${{ matrix.platform }}
          path: episcope-${{ matrix.platform }}.tar.gz

  wheel:
    needs: site
    strategy:
      matrix:
        include:
          - { os: ubuntu-latest, build: cp310-manylinux_x86_64, library: libepiscope_python.so }
          - { os: macos-latest, build: cp310-macosx_arm64, library: libepiscope_python.dylib }
          - { os: windows-latest, build: cp310-win_amd64, library: episcope_python.dll }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: release-site
      - run: unzip -q episcope-site.zip -d dist
      - if: runner.os != 'Linux'
        run: rustup toolchain install "$RUST_VERSION" --profile minimal && rustup default "$RUST_VERSION"
      - name: Build the wheel, install it in a new environment and test it
        run: pipx run --spec 'cibuildwheel>=3,<4' cibuildwheel
        env:
          CIBW_BUILD: ${{ matrix.build }}
          # On Linux it builds in a container with an old C library, as clusters have.
          CIBW_BEFORE_ALL_LINUX: >-
            curl --proto =https -sSf https://sh.rustup.rs |
            sh -s -- -y --profile minimal --default-toolchain ${{ env.RUST_VERSION }}
          CIBW_ENVIRONMENT_LINUX: PATH=$HOME/.cargo/bin:$PATH
          CIBW_ENVIRONMENT_PASS_LINUX: EPISCOPE_EXTENSION
          CIBW_BEFORE_BUILD: cargo build --locked --release --package episcope-python
          CIBW_TEST_REQUIRES: pytest
          CIBW_TEST_COMMAND: pytest {project}/tests/python/test_wheel.py
          EPISCOPE_EXTENSION: target/release/${{ matrix.library }}
          MACOSX_DEPLOYMENT_TARGET: "11.0"
      - uses: actions/upload-artifact@v4
        with:
          name: release-wheel-${{ matrix.build }}
          path: wheelhouse/*.whl

  publish:
    needs: [site, program, wheel]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: release-*
          path: files
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" files/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
