#!/bin/sh
# Redraws the pictures that the docs take from the H100's recorded runs. It needs Chromium, and no GPU.
# Usage: scripts/draw_images.sh ASSAY
set -eu

assay=$(realpath "${1:?give the path of the assay program}")
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$assay" roofline results/h100.jsonl -o docs/images/roofline.svg >/dev/null
"$assay" report results/h100-thorough.jsonl --model qwen3-8b --plan single-gpu -o "$scratch/report.html"
# Chromium will not start its sandbox as root, and the page is our own and has no scripts.
chromium --headless --no-sandbox --disable-background-networking --hide-scrollbars --user-data-dir="$scratch/profile" \
  --window-size=1240,1110 --screenshot=docs/images/report.png "file://$scratch/report.html" 2>/dev/null
