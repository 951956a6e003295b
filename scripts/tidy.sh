#!/usr/bin/env bash
# Runs clang-tidy on one source file, unless it passed before with the same text, headers and checks.
set -euo pipefail
source=$1
passed=${XDG_CACHE_HOME:-$HOME/.cache}/picket/tidy
mkdir -p "$passed"

mapfile -t inputs < <(g++ -std=c++20 -I. -Ibuild -MM -MG "$source" | tr -s '\\ ' '\n' | tail -n +2)
key=$({
  clang-tidy-19 --version
  for input in .clang-tidy "${inputs[@]}"; do [[ ! -f $input ]] || sha256sum "$input"; done
} | sha256sum | cut -c1-64)
[[ ! -e $passed/$key ]] || exit 0

# Without the two definitions Asio hides its coroutines from clang.
if ! report=$(clang-tidy-19 -p build --quiet --extra-arg=-Wno-error --extra-arg=-DASIO_HAS_CO_AWAIT=1 \
  --extra-arg=-DASIO_HAS_STD_COROUTINE=1 "$source" 2>&1); then
  echo "$report" >&2
  exit 1
fi
touch "$passed/$key"
