name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { platform: linux-amd64, target: x86_64-unknown-linux-musl, os: ubuntu-24.04 }
          - { platform: linux-arm64, target: aarch64-unknown-linux-musl, os: ubuntu-24.04-arm }
          - { platform: darwin-amd64, target: x86_64-apple-darwin, os: macos-latest }
          - { platform: darwin-arm64, target: aarch64-apple-darwin, os: macos-latest }
          - { platform: windows-amd64, target: x86_64-pc-windows-msvc, os: windows-latest, exe: .exe }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
      PLATFORM: ${{ matrix.platform }}
      BINARY: target/${{ matrix.target }}/published/kubevet${{ matrix.exe }}
      # `kubevet init` names this repository's action in the workflow that it writes.
      KUBEVET_REPOSITORY: ${{ github.repository }}
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools && echo CC=musl-gcc >>"$GITHUB_ENV"
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET" && rustup default 1.95
      - run: cargo build --locked --profile published --target "$TARGET"
      - name: Check that the binary runs and matches the tag
        if: matrix.platform != 'darwin-amd64'
        run: test "$("$BINARY" --version)" = "kubevet ${GITHUB_REF_NAME#v}"
      - run: scripts/package "$BINARY" "$PLATFORM" dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum --check ./*.sha256
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./kubevet-*
        env:
          GH_TOKEN: ${{ github.token }}
