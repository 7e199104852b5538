#!/usr/bin/env bash
# usage: test_on_gpu.sh [ASSAY [PART...]]. The tests that need a GPU. The parts are sanitizers (every kernel's check under
# compute-sanitizer), units (test_engine, which `./run test` leaves beside assay), transformers (whole small models
# against that library), ranks (experts split over NCCL, which needs mpirun), faults and selftest.
set -uo pipefail
assay=${1:-build/assay}
parts=${*:2}
parts=${parts:-sanitizers units transformers ranks faults selftest}
for part in $parts; do
  [[ $part =~ ^(sanitizers|units|transformers|ranks|faults|selftest)$ ]] || { echo "there is no part named $part" >&2 && exit 2; }
done
unit_shards=4
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# True when the run ended, some record was shown right, and none was wrong.
is_all_correct() {
  grep -q '^{"type":"end"' "$1" && grep -q '"correct":"pass"' "$1" && ! grep -qE '"status":"(wrong_output|faulted|timed_out)"' "$1"
}

is_clean_under() {
  local name=$folder/$1-$2
  compute-sanitizer --tool "$1" --target-processes all --log-file "$name.log" \
    "$assay" measure "${@:2}" --check-only --device 0 -o "$name.jsonl" >"$name.out" 2>&1
  is_all_correct "$name.jsonl" && grep -qE 'SUMMARY: 0 (errors|hazards)' "$name.log" && return
  head -n 20 "$name.log" "$name.out"
  return 1
}

survives_faults() {
  "$assay" measure faults launch --device 0 --csv -o "$folder/faults.jsonl" >/dev/null 2>&1
  [ "$(grep -oE '"status":"[a-z_]+"' "$folder/faults.jsonl" | cut -d'"' -f4 | xargs)" = "faulted timed_out skipped ok ok" ]
}

# True once the run holds a record, and false if its process ends first.
await_record() {
  until grep -qs '^{"type":"record"' "$1"; do
    kill -0 "$2" 2>/dev/null || return 1
    sleep 0.05
  done
}

resumes_after() {
  local run=$folder/$1.jsonl
  env --default-signal=INT "$assay" measure launch memory.h2d memory.d2h --known-good none --device 0 -o "$run" >/dev/null 2>&1 &
  await_record "$run" $! && kill -s "$1" $!
  wait $! 2>/dev/null
  ! grep -q '^{"type":"end"' "$run" || return 1
  "$assay" measure --resume -o "$run" >/dev/null 2>&1
  is_all_correct "$run" && [ "$(grep '^{"type":"record"' "$run" | grep -vc '"attempt":')" = 18 ]
}

company_is_inconclusive() {
  "$assay" measure vector --device 0 -o "$folder/other.jsonl" >/dev/null 2>&1 &
  await_record "$folder/other.jsonl" $!
  "$assay" measure memory.l2 --device 0 -o "$folder/shared.jsonl" >/dev/null 2>&1
  kill $!
  wait $!
  "$assay" show "$folder/shared.jsonl" --gate >"$folder/shared.out" 2>&1
  [ $? = 3 ] && grep -q 'another process' "$folder/shared.out"
}

catches_injected_faults() {
  "$assay" selftest -o "$folder/selftest" >"$folder/selftest.log" 2>&1 && return
  tail -n 20 "$folder/selftest.log"
  return 1
}

# usage: engine_tests_pass LOG FILTER LAUNCHER... A test that skipped has shown nothing.
engine_tests_pass() {
  local log=$folder/$1.log
  "${@:3}" "$(dirname "$assay")/test_engine" --gtest_filter="$2" >"$log" 2>&1 && ! grep -q SKIPPED "$log" && return
  grep -B 8 -E 'FAILED|SKIPPED' "$log" | head -n 40
  tail -n 20 "$log"
  return 1
}

passes_unit_tests() {
  engine_tests_pass "unit$1" '*OnGpu*' env GTEST_TOTAL_SHARDS=$unit_shards GTEST_SHARD_INDEX="$1"
}

fast_path_is_clean() {
  engine_tests_pass fast 'FastPathOnGpu.Fp8*:FastPathOnGpu.Every*' compute-sanitizer --error-exitcode 1
}

matches() {
  python3 "$(dirname "$0")/compare_$1.py" "$assay" >"$folder/$1.log" 2>&1 && return
  tail -n 20 "$folder/$1.log"
  return 1
}

check() {
  if "$@"; then echo "pass  $* (at $SECONDS s)"; else echo "FAIL  $*" | tee -a "$folder/failures"; fi
}

wants() {
  [[ " $parts " = *" $1 "* ]]
}

# Only the self-test needs the GPU to itself.
if wants sanitizers; then
  for suite in memory vector tensor gemm launch load qknorm layer attention moe projections decode nvfp4; do
    check is_clean_under memcheck "$suite" &
  done
  check fast_path_is_clean &
  for suite in memory tensor qknorm layer attention; do
    check is_clean_under racecheck "$suite" &
  done
fi
if wants units; then
  for ((shard = 0; shard < unit_shards; ++shard)); do
    check passes_unit_tests "$shard" &
  done
fi
if wants transformers; then check matches transformers & fi
if wants ranks; then check matches ranks & fi
if wants faults; then
  check survives_faults &
  check resumes_after INT &
  check resumes_after KILL &
  check company_is_inconclusive &
fi
wait
if wants selftest; then check catches_injected_faults; fi
[ ! -e "$folder/failures" ]
