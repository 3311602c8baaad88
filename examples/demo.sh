#!/usr/bin/env bash
# A short tour of the tool on simulated data. Usage: demo.sh BOULE OUTPUT_FOLDER
set -euo pipefail
boule=$1
out=$2
data=$(dirname "$0")/data
mkdir -p "$out"

# Prints a command, then runs it.
show() {
  printf '\n$ boule %s\n' "$*"
  "$boule" "$@"
}

echo "All data here is simulated, by boule's own furnace and tail-growth models."

printf '\n== Transfer from silicon to germanium, with 10 trials and 5 folds; the defaults are 50 and 10 ==\n'
show study --source "$data/si.csv" --target "$data/ge.csv" --outputs deflection,v_over_g --trials 10 --folds 5 \
  --report "$out/study.html"

printf '\n== The default model, which blends what cross-validation favours ==\n'
show fit --source "$data/si.csv" --target "$data/ge.csv" --outputs deflection --source-material si --material ge \
  --out "$out/germanium.json" --report "$out/fit.html"

printf '\n== Soft sensors for the tail diameter, each scored on lots that it has not seen ==\n'
rm -f "$out"/lots/lot_*.csv
show simulate tail --lots 4 --period 10 --out "$out/lots"
show sensor compare "$out"/lots/lot_*.csv --output diameter --set rows=600 --set iterations=15 --report "$out/sensor.html"

printf '\nReports:\n'
printf '  %s\n' "$out/study.html" "$out/fit.html" "$out/sensor.html"
