#!/usr/bin/env bash
# usage: record_engine.sh PREFIX [ASSAY]. Measures whole models and a real load for results/, as PREFIX.jsonl.
set -euo pipefail
"${2:-build/assay}" measure generation --standard --device 0 --overwrite -o "$1.jsonl"
