#!/usr/bin/env bash
# usage: fuzz.sh [SECONDS] [TARGET...]    Runs the targets side by side. ./dev fuzz builds them first.
# Each one's corpus stays in build/fuzz/corpus, so a run goes on from the last.
set -euo pipefail
fuzzer=build/fuzz/fuzzer
seconds=300
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
  seconds=$1
  shift
fi

listed=$("$fuzzer")
mapfile -t known <<<"$listed"
targets=("${@:-${known[@]}}")
for target in "${targets[@]}"; do
  [[ " ${known[*]} " == *" $target "* ]] || { echo "dev: there is no fuzz target $target: try ${known[*]}" >&2 && exit 2; }
done

declare -A pids
trap 'jobs -p | xargs -r kill' EXIT
mkdir -p build/fuzz/failed
for target in "${targets[@]}"; do
  corpus=build/fuzz/corpus/$target
  mkdir -p "$corpus"
  PICKET_FUZZ_TARGET=$target PICKET_FUZZ_CORPUS=$corpus UBSAN_OPTIONS=print_stacktrace=1 \
    "$fuzzer" "$corpus" -max_total_time="$seconds" -max_len=4096 -timeout=60 -print_funcs=0 \
    -artifact_prefix="build/fuzz/failed/$target-" >"build/fuzz/$target.log" 2>&1 &
  pids[$target]=$!
done

status=0
for target in "${targets[@]}"; do
  log=build/fuzz/$target.log
  if wait "${pids[$target]}"; then
    echo "$target: $(sed -n 's/^Done //p' "$log"), clean"
  else
    echo "$target: FAILED; $log has the whole report"
    grep -E 'this is a bug|runtime error|ERROR:|what\(\)|Test unit written' "$log" | sed 's/^/  /' || true
    status=1
  fi
done
exit "$status"
