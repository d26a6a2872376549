# Builds the prebuilds and packs them into one tarball, which a maintainer then publishes.
#
# This workflow has not been run. Only Linux on x86-64 has been run natively.

name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  prebuild:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { arch: x64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    # The oldest Debian that has LLVM 22. A newer one's archives would need a newer glibc than 2.34.
    container: node:26-bookworm
    defaults:
      run:
        shell: bash -el {0}
    env:
      # conda-forge's GCC has a sysroot of its own, which lacks Debian's headers.
      CFLAGS: --sysroot=/
      CXXFLAGS: --sysroot=/
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: toolchain
          create-args: gxx=16 cmake>=4.4 python=3.15
      - run: npm test
      # This makes the prebuild, and runs it as a user would.
      - run: npm run check:package -- lint use managers runtimes bundle types coexistence
      - uses: actions/upload-artifact@v4
        with:
          name: linux-${{ matrix.arch }}
          path: prebuilds/linux-${{ matrix.arch }}
          if-no-files-found: error

  pack:
    needs: prebuild
    runs-on: ubuntu-24.04
    container: node:26-bookworm
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v4
        with:
          pattern: linux-*
          path: prebuilds
      - run: npm ci --ignore-scripts
      - run: npm pack
      - name: Run the tarball, with no LLVM installed
        run: |
          cp -r test/package /tmp/consumer && cd /tmp/consumer
          echo '{ "type": "module" }' > package.json
          npm install --ignore-scripts "$GITHUB_WORKSPACE"/tilejit-*.tgz
          node use.js
      - uses: actions/upload-artifact@v4
        with:
          name: package
          path: tilejit-*.tgz
          if-no-files-found: error
