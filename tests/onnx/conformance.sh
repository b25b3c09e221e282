#!/bin/bash
# Runs `braze check` on the ONNX project's test cases, as Debian's libonnx-testdata has them.
# A case is out of scope if braze refuses it for an operator, a mode or a type that it lacks.
set -euo pipefail
braze=$1
data=$2

# Holding the count keeps a case from leaving the scope unnoticed.
in_scope=679

# The bfloat16 casts are left out: their data is stored as uint16, and truncates where braze rounds.
cases=()
for folder in "$data"/{node,pytorch-converted,pytorch-operator,simple}/*; do
  [[ $folder == *test_cast*BFLOAT16* ]] || cases+=("$folder")
done

report=$("$braze" check "${cases[@]}" 2>&1) || true
refusal='model\.onnx": (uses what braze lacks|(input|output) "[^"]*": (is not a tensor|braze lacks))'
if grep -vE "^\[|^[0-9]+ passed|$refusal" <<<"$report"; then
  exit 1
fi
summary=$(tail -n 1 <<<"$report")
echo "$summary; $in_scope are in scope"
[[ $summary == "$in_scope passed, "* ]]
