#!/usr/bin/env bash
# Cross-compiles the models' tests and runs them under qemu-user. Usage: aarch64.sh BUILD_FOLDER
set -euo pipefail
source .ci/packages.sh
folder=$1/aarch64
mkdir -p "$folder/include"
# Only these header-only libraries are taken from the host.
ln -sfn -t "$folder/include" /usr/include/{xsimd,doctest,boost,eigen3/Eigen}
git ls-files tests/core/allocations.cpp 'tests/kernels/*.cpp' 'tests/models/*.cpp' | sed 's/.*/#include "&"/' >"$folder/tests.cpp"
# With a static glibc, this compiler's runtime cannot start threads.
"$conda_root/aarch64/bin/aarch64-conda-linux-gnu-g++" -std=c++23 -O1 -Wno-psabi -static-libstdc++ -static-libgcc -DDOCTEST_CONFIG_SUPER_FAST_ASSERTS -I . -I include -I tests \
  -isystem "$folder/include" tests/main.cpp "$folder/tests.cpp" -o "$folder/tests"
bash tests/misuse/compiler_flags.sh "$conda_root/aarch64/bin/aarch64-conda-linux-gnu-g++"
qemu-aarch64 -L "$conda_root/aarch64/aarch64-conda-linux-gnu/sysroot" "$folder/tests" --test-suite-exclude=slow
