# What ./run and .ci/run install, and how.

tool_packages=(ninja-build libeigen3-dev libxsimd-dev libboost-dev nlohmann-json3-dev libcli11-dev
  libasio-dev libmodbus-dev libzip-dev libpugixml-dev tzdata)
test_packages=(doctest-dev git python3 python3-pymodbus python3-serial python3-serial-asyncio chromium)
backend_packages=("libxgboost=*=cpu*" "liblightgbm=*=cpu*" libsvm)
python_packages=(scikit-learn pandas optuna pytorch-cpu catboost)
conda_root="${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/boule"

# need_debian PACKAGE..
need_debian() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian. Make sure that you have the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  echo "Installing with apt-get: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need_conda NAME PACKAGE..: conda-forge's builds, in $conda_root/NAME. Fails without micromamba.
need_conda() {
  local prefix="$conda_root/$1"
  shift
  [ ! -e "$prefix/.complete" ] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to install from conda-forge: $*" >&2
    return 1
  fi
  echo "Installing from conda-forge into $prefix: $*" >&2
  rm -rf "$prefix"
  micromamba create -y -q -p "$prefix" -c conda-forge "$@" >&2 && touch "$prefix/.complete"
}

# need_toolchain: GCC 16 and CMake 4.4. Debian 12 has neither, so conda-forge's are used where the PATH lacks them.
need_toolchain() {
  local gcc_version cmake_version
  gcc_version=$("${CXX:-g++}" -dumpversion 2>/dev/null) || gcc_version=0
  cmake_version=$(cmake --version 2>/dev/null | sed -n 's/^cmake version //p') || cmake_version=0
  if printf '16\n%s\n' "$gcc_version" | sort -CV && printf '4.4\n%s\n' "$cmake_version" | sort -CV; then
    return
  fi
  echo "GCC 16 and CMake 4.4 are required; found GCC $gcc_version and CMake $cmake_version." >&2
  need_debian libc6-dev
  need_conda toolchain "gxx_impl_linux-64>=16" "cmake>=4.4"
  local prefix=$conda_root/toolchain
  mkdir -p "$prefix/path"
  ln -sf -t "$prefix/path" "$prefix"/bin/{cmake,ctest,cpack}
  # The system root is Debian's, which has the libraries.
  printf '#!/bin/sh\nexec "%s" --sysroot=/ "$@"\n' "$prefix/bin/x86_64-conda-linux-gnu-g++" >"$prefix/path/g++"
  chmod +x "$prefix/path/g++"
  export PATH="$prefix/path:$PATH" CXX="$prefix/path/g++" LDFLAGS="${LDFLAGS:-} -static-libstdc++ -static-libgcc"
}

# Prints the flags that make Clang use GCC 16's standard library, and accept the __COUNTER__ and <ciso646> of Debian's
# doctest and Google Benchmark.
get_clang_flags() {
  echo "--gcc-install-dir=$(dirname "$(g++ -print-libgcc-file-name)") -Wno-c2y-extensions -Wno-cpp"
}
