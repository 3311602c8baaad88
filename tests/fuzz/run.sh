#!/usr/bin/env bash
# Builds one libFuzzer target with the address and undefined-behaviour sanitizers, and runs it.
# Usage: run.sh TARGET [SECONDS]. The program, its corpus and any input that fails stay in $BOULE_FUZZ_DIR/TARGET.
set -euo pipefail
cd "$(dirname "$0")/../.."
target=${1:-}
if [[ ! -f tests/fuzz/$target.cpp ]]; then
  echo "usage: run.sh TARGET [SECONDS], where TARGET is one of:" $(basename -s .cpp tests/fuzz/*.cpp) >&2
  exit 2
fi
out=${BOULE_FUZZ_DIR:-build/fuzz}/$target
mkdir -p "$out/corpus"

options=()
case $target in
  device_*) options=(-dict=tests/fuzz/devices.dict) ;;
  importers) cp tests/io/imports/* "$out/corpus" ;;
  model_loader) cp tests/io/version_1/*.json "$out/corpus" ;;
  table_reader)
    head -n 4 examples/data/ge.csv >"$out/corpus/plain"
    printf '# log\nt;"a b";c [K]\n03/04/2026 1:02;1,5;12 mm\n13/04/2026 1:03;2.000,5;13 mm\nTotal;2;25\n' >"$out/corpus/mixed"
    ;;
esac

source .ci/packages.sh
clang++-22 $(get_clang_flags) -std=c++23 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  -Iinclude -isystem /usr/include/eigen3 "tests/fuzz/$target.cpp" -o "$out/fuzz"
"$out/fuzz" -max_total_time="${2:-60}" -timeout=10 -print_final_stats=1 -artifact_prefix="$out/" "${options[@]}" "$out/corpus"
