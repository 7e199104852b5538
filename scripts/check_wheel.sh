#!/usr/bin/env bash
# usage: check_wheel.sh BINARY. Builds the wheel round that binary, and installs and tests it outside the checkout.
set -euo pipefail
binary=$(realpath "$1")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
source scripts/toolchain.sh
conda_environment .ci/python.yml "$toolchain/python"
python=$toolchain/python/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset ASSAY_BINARY PYTHONPATH

ASSAY_BINARY=$binary "$python" -m pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$scratch" .
cd "$scratch"
install_in() {
  "$python" -m venv --without-pip "$@"
  "$python" -m pip --python "$1/bin/python" install --quiet --no-index --no-deps ./assay_gpu-*.whl
}

# With nothing else installed, everything but timing and data frames must work.
install_in bare
cp "$root/tests/traces/train.json.gz" .
bare/bin/assay roofline --gpu h100 train.json.gz | grep 'roof would save' >/dev/null
bare/bin/python -c '
import assay
assert assay.roofline("train.json.gz", gpu="h100")["kernels"][0]["saving_s"] > 0
assert assay.predict("qwen3-8b", "h100").ok'

install_in full --system-site-packages
OMP_NUM_THREADS=1 full/bin/python -B -m pytest --quiet -p no:cacheprovider "$root/python/tests"
