#!/usr/bin/env bash
# Checks the structure of the library's headers without compiling them.
# Usage: layers.sh [DIRECTORY]. The default is include/boule of this checkout.
set -euo pipefail
cd "${1:-$(dirname "$0")/../include/boule}"

# A directory includes only itself and those before it.
order="inference core numerics kernels stats models optimize compose validation transfer calibration design sensing crystal text table
  workflow io report devices backends"
# These headers may not include crystal/: they see the furnace only through process_knowledge.
generic_headers='^(text/|table/|workflow/|io/(csv/|import/|(advice|file|json|read_table|table|task)[.]hpp))'
# The exceptions: the furnace's process_knowledge, the list of loadable model types, and the tables of hot zones.
furnace_headers='^workflow/(furnace_knowledge|detail/furnace_design_mapping|kinds|hot_zone/[a-z_]+)[.]hpp$'

mapfile -t headers < <(find . -name '*.hpp' | sed 's#^[.]/##' | sort)
awk -v order="${order//$'\n'/}" -v generic_headers="$generic_headers" -v furnace_headers="$furnace_headers" '
function report(location, text) { print location ": " text; failed = 1 }
function get_directory(path) { sub(/\/.*/, "", path); return path }

BEGIN { for (i = split(order, names); i > 0; --i) rank[names[i]] = i }

{ location = FILENAME ":" FNR; directory = get_directory(FILENAME) }

# inference/ is freestanding and has no vector code, so it is the same for every architecture.
directory == "inference" && /^namespace boule::inference[ :]/ { opens_namespace[FILENAME] = 1; next }
directory == "inference" && /^ *# *include *</ && !/<(boule\/|stddef[.]h|stdint[.]h)/ { report(location, "includes a hosted header") }
/^namespace boule::inline BOULE_ARCH[ :]/ { opens_namespace[FILENAME] = 1; next }
/^namespace boule[ :]/ && FILENAME != "core/config.hpp" { report(location, "opens namespace boule without BOULE_ARCH") }

/^ *# *include *"/ { report(location, "includes by a relative path; write <boule/...>") }
/^ *# *include *<boule\// && FILENAME != "boule.hpp" {
  included = $0; sub(/^[^<]*<boule\//, "", included); sub(/>.*/, "", included)
  if (!(get_directory(included) in rank) || rank[get_directory(included)] > rank[directory])
    report(location, directory "/ may not include " included)
  else if (included ~ /^crystal\// && FILENAME ~ generic_headers && FILENAME !~ furnace_headers)
    report(location, "includes " included "; use process_knowledge")
}

!/^ *(#|\/\/)/ {
  for (rest = $0; match(rest, /"([^"\\]|\\.)*"/); rest = substr(rest, RSTART + RLENGTH))
    if (substr(rest, RSTART, RLENGTH) ~ /--[a-z]/) report(location, "a string names a command-line flag; use option_ref")
  if ($0 ~ /fail<.*[.]what\(\)/) report(location, "what() loses the options of a rethrown error; pass the error itself")
}

END {
  for (i = 1; i < ARGC; ++i) {
    if (ARGV[i] == "boule.hpp" || ARGV[i] == "core/config.hpp") continue
    if (!(get_directory(ARGV[i]) in rank)) report(ARGV[i], "its directory is not in the order in .ci/layers.sh")
    if (!(ARGV[i] in opens_namespace)) report(ARGV[i], "does not open namespace boule::inline BOULE_ARCH")
  }
  exit failed
}' "${headers[@]}"
echo "${#headers[@]} headers follow the layer rules"
