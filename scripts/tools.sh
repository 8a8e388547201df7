#!/usr/bin/env bash
# Makes sure that the named programs are on PATH or in .tools/bin: tools.sh redis-server chromium
# conda-forge comes first, because it installs into .tools and leaves the system alone.
# One that cannot be had is an error in CI. Elsewhere it is a warning, and the tests that need it skip.
set -uo pipefail
cd "$(dirname "$0")/.."
export PATH="$PWD/.tools/bin:$PATH"

# A program's package on conda-forge and in Debian; "-" where there is none.
packages() {
  case "$1" in
    redis-server) echo redis-server redis-server ;;
    chromium) echo - chromium ;;
    node) echo nodejs nodejs ;;
    h2load) echo - nghttp2-client ;;
    promtool) echo - prometheus ;;
    debootstrap) echo - debootstrap ;;
    kubectl) echo kubernetes-client - ;;
    kube-apiserver) echo kubernetes-server - ;;
    etcd) echo etcd etcd-server ;;
    *) echo "tools.sh: no package is known for $1" >&2; return 1 ;;
  esac
}

from_conda_forge() {
  local conda verb=create
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  [ -d .tools/conda-meta ] && verb=install
  [ "$1" != - ] && "$conda" "$verb" --quiet --yes --prefix "$PWD/.tools" --override-channels -c conda-forge "$1" >/dev/null
}

from_debian() {
  [ "$1" != - ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null && apt-get update -qq &&
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$1" >/dev/null
}

# Debian 12 keeps promtool in the server's package, which would start a daemon. Unpacking it starts nothing.
unpack_promtool() (
  command -v apt-get >/dev/null || exit 1
  [ "$(id -u)" != 0 ] || apt-get update -qq
  bin="$PWD/.tools/bin" scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  # conda installs only into an empty folder or one with this in it.
  mkdir -p "$bin" .tools/conda-meta && touch .tools/conda-meta/history && cd "$scratch" &&
    { apt-get download -qq promtool || apt-get download -qq prometheus; } 2>/dev/null &&
    dpkg-deb --extract ./*.deb . && cp usr/bin/promtool "$bin"
)

for program in "$@"; do
  command -v "$program" >/dev/null && continue
  names=$(packages "$program") || exit 2
  read -r conda_package debian_package <<<"$names"
  echo "Installing $program"
  if [ "$program" = promtool ]; then
    unpack_promtool
  else
    from_conda_forge "$conda_package" || from_debian "$debian_package"
  fi
  command -v "$program" >/dev/null && continue
  echo "WARNING: $program could not be installed, so the tests that need it will be SKIPPED." >&2
  [ "$debian_package" = - ] || echo "  On Debian or Ubuntu: sudo apt-get install $debian_package" >&2
  [ "$conda_package" = - ] || echo "  Anywhere: install micromamba, and run this again" >&2
  [ -z "${CI:-}" ] || exit 1
done
exit 0
