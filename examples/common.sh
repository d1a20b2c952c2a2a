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
export NUMTRACE_FORCE=1 HF_HUB_DISABLE_TELEMETRY=1 TORCHINDUCTOR_CACHE_DIR=$PWD/inductor

# use_torch VERSION [PACKAGE]: makes ./torch-VERSION an environment with that torch, a CUDA build if
# there is a GPU to use. A PyPI package goes into a virtual environment on top of it.
use_torch() {
  local name=$1 prefix
  if [[ ${CUDA_VISIBLE_DEVICES-0} ]] && nvidia-smi -L &>/dev/null; then name=pypi-$1; fi
  prefix=$("$ROOT/scripts/torch-env" "$name")
  export CONDA_PREFIX=$prefix  # Where Inductor 2.6 looks for its headers.
  if (($# > 1)); then
    prefix+=-${2/==/-}
    if [[ ! -e $prefix/complete ]]; then
      say "installing $2 into $prefix"
      "$CONDA_PREFIX/bin/python" -m venv --clear --system-site-packages --without-pip "$prefix"
      "$prefix/bin/python" -m pip install -q --disable-pip-version-check --no-compile "$2" >&2
      touch "$prefix/complete"
    fi
  fi
  ln -sfn "$prefix" "torch-$1"
}

# Prints a command as it could be typed, and runs it.
show() {
  echo "\$ $*"
  "$@"
}

# compare ARGUMENT...: runs `diff`, and writes the report to the last trace's name with .json too.
# A finding is no failure here.
compare() {
  local word report
  for word; do
    [[ $word != *.h5 ]] || report=${word%.h5}.json
  done
  echo "\$ numtrace diff $*"
  numtrace diff "$@" --json "$report" || (($? == 1))
}
