#!/usr/bin/env bash
# Usage: run [--seconds N] [--no-benchmarks] [REPORT_FOLDER]
# Runs Cornu's CUDA tests and benchmarks, and writes report.txt and the logs to the folder (default ./gpu-report).
# It stops what is still running after N seconds (default 570), and exits 1 unless everything passed.
set -uo pipefail

seconds=570
benchmarks=true
out=gpu-report
while (($# > 0)); do
  case $1 in
    --seconds) seconds=${2:-} && shift ;;
    --no-benchmarks) benchmarks=false ;;
    -h | --help) exec sed -n '2,4s/^# //p' "$0" ;;
    -*) echo "Unknown option $1." >&2 && exit 2 ;;
    *) out=$1 ;;
  esac
  shift
done
[[ $seconds =~ ^[1-9][0-9]*$ ]] || { echo "--seconds takes a whole number, got \"$seconds\"." >&2 && exit 2; }

bundle=$(dirname "$(realpath "$0")")
mkdir -p "$out" && out=$(realpath "$out") && cache=$(mktemp -d) && cd "$bundle/tests" || exit 2
trap 'rm -rf "$cache"' EXIT
report=$out/report.txt

# step NAME DEADLINE COMMAND...: runs it until the deadline, in seconds from the start, and adds a line to the report.
step() {
  local name=$1 left=$(($2 - SECONDS)) start=$SECONDS outcome=passed log=$out/$1.log
  shift 2
  : >"$log"
  if ((left <= 0)); then
    outcome="FAILED: no time was left"
  else
    LD_LIBRARY_PATH=$bundle/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} timeout --kill-after=5 "$left" "$@" >"$log" 2>&1
    case $? in
      0) ;;
      124) outcome="FAILED: out of time" ;;
      *) outcome="FAILED: exit status $?" ;;
    esac
  fi
  local count
  count=$(sed -n 's/^\[==========\] \([0-9]* tests\?\) .* ran.*/\1/p' "$log")
  [[ $count == "0 tests" && $outcome == passed ]] && return
  printf '%-32s %4d s %12s  %s\n' "$name" $((SECONDS - start)) "$count" "$outcome" | tee -a "$report"
}

export CORNU_BACKEND=${CORNU_BACKEND:-cuda} CORNU_CACHE_DIR=$cache CORNU_FASHION_MNIST=$bundle/data
export CORNU_TEST_BACKEND=cuda

{
  echo "Cornu $(cat "$bundle/commit"), $(date -u '+%Y-%m-%d %H:%M UTC'), $(nproc) cores"
  nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv,noheader 2>/dev/null
} | tee "$report"
step info "$seconds" "$bundle/bin/cornu" info
tee -a "$report" <"$out/info.log"
# Without a device, tests would be skipped or all fail alike.
step start "$seconds" "$bundle/bin/train_step" tiny --epochs 2
if grep -q FAILED "$report"; then
  tee -a "$report" <"$out/start.log"
  exit 1
fi

# The tests spend their time compiling, so several run at once. A quarter of the time is kept for the benchmarks.
deadline=$seconds
$benchmarks && deadline=$((seconds * 3 / 4))
for program in "$bundle"/bin/test_*; do
  filter='*cuda*:*OnTheBackend*'
  [[ $program == */test_backends_cuda || $program == */test_core_fuzz ]] && filter='*'
  (($(jobs -rp | wc -l) < $(nproc))) || wait -n
  step "${program##*/}" "$deadline" "$program" --gtest_brief=1 --gtest_filter="$filter" &
done
wait

if $benchmarks; then
  step benchmarks "$seconds" "$bundle/bin/train_step"
  tee -a "$report" <"$out/benchmarks.log"
fi

if grep -q FAILED "$report"; then
  echo "Some steps failed, after $SECONDS s. Their logs are in $out." | tee -a "$report"
  exit 1
fi
echo "Everything passed, in $SECONDS s." | tee -a "$report"
