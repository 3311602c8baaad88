#!/usr/bin/env bash
# Compiles each header alone. Run it from the top of the checkout, after .ci/run has installed what it needs.
set -euo pipefail
source .ci/packages.sh
git ls-files -z 'include/*.hpp' | xargs -0 -n 8 -P "$(nproc)" clang++-22 $(get_clang_flags) -std=c++23 -Wall -Wextra -Werror \
  -Wno-pragma-once-outside-header -Wno-unused-const-variable -Wno-unused-function -I include \
  -isystem /usr/include/eigen3 -isystem /usr/include/modbus -idirafter "$conda_root/backends/include" -fsyntax-only -x c++
echo "each header compiles alone"
