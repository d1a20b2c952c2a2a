# shellcheck shell=bash
# Shared by the scripts in this folder: where things are, and installing what is missing.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$(realpath -m "${NT_BUILD_DIR:-$ROOT/build}")
CACHE=${NT_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/numtrace}
TOOLS=$CACHE/tools/bin

BUILD_PACKAGES=(ca-certificates cmake g++ ninja-build libboost-program-options-dev libdeflate-dev
  libfmt-dev libhdf5-dev libhwy-dev libtomlplusplus-dev libutfcpp-dev libxxhash-dev
  nlohmann-json3-dev pkg-config python3)
# shellcheck disable=SC2034
TEST_PACKAGES=(bindfs curl hdf5-tools libbenchmark-dev libboost-context-dev libgmock-dev libgtest-dev
  librapidcheck-dev openmpi-bin procps)

say() { echo "== $*" >&2; }

install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "no apt-get here; assuming that these are installed: $*"
    return
  fi
  local package missing=() sudo=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  say "installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

# Prints the path of micromamba, after fetching it into the cache if there is none.
find_micromamba() {
  PATH=$PATH:$CACHE/bin command -v micromamba && return
  install_packages bzip2 ca-certificates curl
  say "fetching micromamba into $CACHE/bin"
  mkdir -p "$CACHE"
  local platform=linux-64
  [[ $(uname -m) == x86_64 ]] || platform=linux-$(uname -m)
  curl -fsSL "https://micro.mamba.pm/api/micromamba/$platform/latest" |
    tar -xj -C "$CACHE" bin/micromamba || {
    say "that failed; put micromamba on PATH and try again"
    return 1
  }
  echo "$CACHE/bin/micromamba"
}

# conda_prefix NAME PACKAGE...: prints the folder of a conda-forge environment, made on first use.
conda_prefix() (
  set -e
  prefix=$CACHE/$1
  shift
  mkdir -p "$CACHE"
  exec 9>"$prefix.lock"
  flock 9
  # The marker outlives an interrupted installation, which then begins again.
  if [[ ! -d $prefix/conda-meta || -e $prefix.partial ]]; then
    micromamba=$(find_micromamba)
    say "installing $* into $prefix"
    touch "$prefix.partial"
    rm -rf "$prefix"
    "$micromamba" create -y -q -p "$prefix" -c conda-forge --override-channels "$@" >&2 || {
      say "micromamba could not install these"
      exit 1
    }
    rm "$prefix.partial"
  fi
  echo "$prefix"
)

# Makes $TOOLS hold the Python tools of scripts/requirements.txt.
install_tools() {
  local wanted=$ROOT/scripts/requirements.txt installed=$CACHE/tools/requirements.txt
  cmp -s "$wanted" "$installed" && return
  install_packages python3-venv
  say "installing the Python tools into $CACHE/tools"
  python3 -m venv "$CACHE/tools"
  "$TOOLS/pip" install -q --disable-pip-version-check -r "$wanted" >&2
  cp "$wanted" "$installed"
}

# configure [CMAKE_OPTION...]
configure() {
  install_packages "${BUILD_PACKAGES[@]}"
  local generator=()
  [[ -e $BUILD/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake -S "$ROOT" -B "$BUILD" "${generator[@]}" --log-level=NOTICE "$@" >&2
}

# build [CMAKE_BUILD_OPTION...]
build() {
  say "building in $BUILD"
  cmake --build "$BUILD" --parallel "$(nproc)" "$@" >&2
}
