#!/bin/bash
# conformance.sh DATA COMMAND...
# Runs COMMAND on the ONNX project's test cases, as Debian's libonnx-testdata has them in DATA.
set -euo pipefail
data=$1
shift

cases=()
for folder in "$data"/{node,pytorch-converted,pytorch-operator,simple}/*; do
  case $folder in
  # These store bfloat16 as uint16, and truncate where braze rounds.
  *test_cast*BFLOAT16*) ;;
  # These align the corners of a fractional length. ONNX 1.24 corrected them to use the whole one.
  *test_resize_downsample_scales_*_align_corners) ;;
  # These expect the draws of NumPy's generator, which ONNX does not prescribe.
  *test_bernoulli*) ;;
  *) cases+=("$folder") ;;
  esac
done

"$@" "${cases[@]}"
