# shellcheck shell=bash
# Sourced by each example's `run [FOLDER]`. It builds numtrace unless that is on PATH, and enters the
# folder, by default build/examples/<name>, with a copy of the example's programs.

EXAMPLE=$(cd "$(dirname "$0")" && pwd)
source "$EXAMPLE/../../scripts/common.sh"

if ! command -v numtrace >/dev/null; then
  configure
  build --target numtrace_cli numtrace_library
  PATH=$BUILD/bin:$PATH
fi

folder=${1:-$BUILD/examples/$(basename "$EXAMPLE")}
mkdir -p "$folder"
cd "$folder" || exit
say "working in $PWD"
[[ $PWD -ef $EXAMPLE ]] || find "$EXAMPLE" -maxdepth 1 \( -name '*.py' -o -name '*.c' \) -exec cp {} . \;
export NUMTRACE_FORCE=1 TORCHINDUCTOR_CACHE_DIR=$PWD/inductor

# Makes ./torch-VERSION an environment with that torch: a CUDA build if there is a GPU to use.
use_torch() {
  local name=$1 prefix
  if [[ ${CUDA_VISIBLE_DEVICES-0} ]] && nvidia-smi -L &>/dev/null; then name=pypi-$1; fi
  prefix=$("$ROOT/scripts/torch-env" "$name")
  ln -sfn "$prefix" "torch-$1"
  export CONDA_PREFIX=$prefix  # Where Inductor 2.6 looks for its headers.
}

# Prints a command as it could be typed, and runs it.
show() {
  echo "\$ $*"
  "$@"
}

# compare A B: writes the report to B's name with .json too. A finding is no failure here.
compare() {
  echo "\$ numtrace diff $1 $2"
  numtrace diff "$1" "$2" --json "${2%.h5}.json" || (($? == 1))
}
