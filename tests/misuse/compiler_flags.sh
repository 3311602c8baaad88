#!/usr/bin/env bash
# Checks the guards of core/config.hpp. Usage: compiler_flags.sh COMPILER [FLAG..], with flags for every command.
set -euo pipefail
compiler=("$@" -std=c++23 -I "$(cd "$(dirname "$0")/../../include" && pwd)" -include boule/core/config.hpp)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
echo 'int get_status(); int main() { return get_status(); }' >main.cpp
echo 'int get_status() { return 0; }' >status.cpp

# expect_failure MESSAGE COMMAND..
expect_failure() {
  if "${@:2}" >output.txt 2>&1 || ! grep -qF "$1" output.txt; then
    echo "expected a failure with \"$1\" from: ${*:2}" >&2
    cat output.txt >&2
    exit 1
  fi
}

for flag in -ffast-math -ffinite-math-only; do
  expect_failure "boule requires IEEE arithmetic" "${compiler[@]}" $flag -fsyntax-only status.cpp
done

case $("$@" -dumpmachine) in
  x86_64-*) architectures=(x86-64 sandybridge x86-64-v3 x86-64-v4) ;;
  aarch64-*) architectures=(armv8-a armv8.2-a+sve "armv8.2-a+sve -msve-vector-bits="{256,512}) ;;
  *) exit 77 ;; # skipped
esac
for architecture in "${architectures[@]}"; do
  for name in main status; do
    "${compiler[@]}" -march=$architecture -c $name.cpp -o "$name-$architecture.o"
  done
done
for first in "${architectures[@]}"; do
  for second in "${architectures[@]}"; do
    link=("$@" "main-$first.o" "status-$second.o" -o program)
    if [ "$first" = "$second" ]; then
      "${link[@]}"
    else
      expect_failure boule_requires_the_same_march_flag_in_every_source_file "${link[@]}"
    fi
  done
done
