#!/usr/bin/env bash
# Builds and runs a transfer fit outside the checkout by each way of getting boule. Needs a finished ./run build.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r "$root/tests/package" "$scratch/consumer"
cd "$scratch"

# consume NAME CMAKE_OPTION..
consume() {
  cmake -S consumer -B "$1-build" -G Ninja "${@:2}" >/dev/null
  cmake --build "$1-build" >/dev/null
  "$1-build/consumer"
  if readelf -d "$1-build/consumer" | grep NEEDED | grep -Ev 'lib(stdc\+\+|m|gcc_s|c)\.so|ld-linux'; then
    echo "$1: the consumer links another library" >&2
    exit 1
  fi
  echo "$1: passed"
}

cmake --install "$root/build" --prefix installed >/dev/null
installed/bin/boule --version
consume installed -DCMAKE_PREFIX_PATH="$scratch/installed"

consume fetched -DBOULE_GIT="file://$root" -DBOULE_COMMIT="$(git -C "$root" rev-parse HEAD)"
test -z "$(find fetched-build -name 'boule_t*')"

cpack --config "$root/build/CPackConfig.cmake" -B packages >/dev/null
mkdir archive
tar -xzf packages/boule-*.tar.gz -C archive --strip-components=1
consume archive -DCMAKE_PREFIX_PATH="$scratch/archive"
dpkg-deb -x packages/boule_*.deb debian
debian/usr/bin/boule --version
if readelf -d debian/usr/bin/boule | grep NEEDED | grep -E 'lib(stdc\+\+|gcc_s|atomic)'; then
  echo "the packaged tool links GCC 16's runtime, which Debian 12 lacks" >&2
  exit 1
fi
consume debian -DCMAKE_PREFIX_PATH="$scratch/debian/usr"

# With all of boule in both translation units, linking shows any definition that is not inline.
g++ -std=c++23 -Wall -Wextra -Werror -include boule/boule.hpp -I "$root/include" -I /usr/include/eigen3 consumer/*.cpp -o plain
./plain
echo "plain -I flags: passed"
