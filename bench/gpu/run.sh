#!/usr/bin/env bash
# Checks every kernel against the CPU, also under compute-sanitizer, and times some beside PyTorch
# (whose matmuls are cuBLAS) and Triton. The results go to $OUT, or else to ./results.
#
# With --small, it times tiny sizes, to try this script against the PTX simulator.
# The limits on its parts add up to less than eight minutes.
set -uo pipefail

here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${OUT:=$PWD/results}" && OUT=$(cd "$OUT" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar -C "$work" -xJf "$here/tilejit.tar.xz" && cd "$work/tilejit" || exit 1

node=("$PWD"/system/ld-linux* --library-path "$PWD/system${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$PWD/node")
export TILEJIT_CACHE_DIR=$work/cache
failed=()

# part NAME SECONDS COMMAND...
part() {
  echo "== $1"
  timeout "$2" "${@:3}" 2>&1 | tee "$OUT/$1.txt" || failed+=("$1")
}

command -v nvidia-smi >/dev/null && part gpu 10 nvidia-smi
part check 100 "${node[@]}" bench/gpu/check.js
part tilejit 60 "${node[@]}" bench/gpu/time.js "$OUT" "$@"
part baselines 130 "${PYTHON:-python3}" bench/gpu/baselines.py "$OUT"
if sanitizer=$(PATH=$PATH:/usr/local/cuda/bin command -v compute-sanitizer); then
  for tool in memcheck racecheck; do
    part $tool 80 "$sanitizer" --tool $tool --error-exitcode 1 "${node[@]}" bench/gpu/check.js
  done
else
  echo "== compute-sanitizer is not installed, so its checks did not run"
fi

echo "== failed: ${failed[*]:-nothing}"
[ ${#failed[@]} = 0 ]
