#!/bin/bash
# check_supported.sh BRAZE COUNT ARGUMENT...
# Runs `BRAZE check ARGUMENT...` on cases of which some need what braze lacks. Each case must pass
# or be refused for such a lack, and COUNT must pass, so that none is newly refused unnoticed.
set -euo pipefail
braze=$1
count=$2
shift 2

refusals=(
  -e 'uses what braze lacks'
  -e 'model\.onnx": (input|output|initializer) "[^"]*": (is not a tensor|braze lacks)'
)

report=$("$braze" check "$@" 2>&1) || true
if grep -vE -e '^\[' -e '^[0-9]+ passed' "${refusals[@]}" <<<"$report"; then
  exit 1
fi
summary=$(tail -n 1 <<<"$report")
echo "${summary/%failed/refused}; $count must pass"
[[ $summary == "$count passed, "* ]]
