#!/usr/bin/env bash
# Runs clang-tidy on every C++ file. Files are linted in a few large units, so that each header is parsed few times.
# Usage: tidy.sh BUILD_FOLDER [COMPILER_FLAG..]
set -euo pipefail
root=$PWD
units=$1/tidy
shift
rm -rf "$units"
mkdir -p "$units"

# unit NAME FILE..: each file's main gets a name of its own, and so loses its implicit return.
unit() {
  local name=$1 file count=0
  shift
  for file in "$@"; do
    count=$((count + 1))
    printf '#define main main_%d // NOLINT\n#define LLVMFuzzerTestOneInput fuzz_%d // NOLINT\n' $count $count
    printf '#include "%s" // NOLINT\n#undef main\n#undef LLVMFuzzerTestOneInput\n' "$root/$file"
  done >"$units/$name.cpp"
}

mapfile -t tests < <(git ls-files 'tests/*.cpp' 'include/*.hpp' ':!tests/main.cpp' ':!tests/fuzz' ':!tests/package')
mapfile -t programs < <(git ls-files 'examples/*.cpp' 'bench/*.cpp' 'tests/fuzz/*.cpp' 'tests/package/*.cpp')
unit tests "${tests[@]}"
unit programs "${programs[@]}"

printf '%s\0' "$units"/*.cpp tests/main.cpp | xargs -0 -P "$(nproc)" -I '{}' \
  clang-tidy-22 --quiet --config-file=.clang-tidy '{}' -- -std=c++23 -Wall -Wextra -Wpedantic -Wshadow -Werror -Wno-return-type \
  -I "$root/include" -I "$root/tests" -DDOCTEST_CONFIG_SUPER_FAST_ASSERTS \
  -DBOULE_WITH_{SERIAL,MODBUS,XGBOOST,LIGHTGBM,LIBSVM} "$@"
