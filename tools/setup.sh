# shellcheck shell=bash disable=SC2034
# What the scripts in this folder share. Sourcing it moves to the root of the repository.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_packages=(g++ cmake ninja-build ccache pkg-config libdnnl-dev llvm-19-dev libeigen3-dev libfmt-dev zlib1g-dev
  libhdf5-dev libzip-dev libutf8proc-dev nlohmann-json3-dev libcli11-dev libjpeg62-turbo-dev libpng-dev libexif-dev)
# Without these, only data-parallel training is left out.
mpi_packages=(libopenmpi-dev openmpi-bin)
data_packages=(dataset-fashion-mnist)
test_packages=(libgtest-dev libgmock-dev gfortran locales libomp5-19)
# CPack asks these what a Debian package depends on.
packaging_packages=(dpkg-dev file)
# The table of examples/penguins.
table_packages=(r-cran-palmerpenguins)
# From version 22 clang-tidy skips other libraries' headers, which makes it several times as fast.
lint_packages=(git clang-format-19 clang-tidy-22 shellcheck python3-venv doxygen)

is_debian_12() {
  [[ -r /etc/os-release ]] && grep -qx 'ID=debian' /etc/os-release && grep -qx 'VERSION_ID="12"' /etc/os-release
}

# need PACKAGE...: on Debian 12, installs those that are missing. Elsewhere it lists them, and the build goes on.
need() {
  if ! is_debian_12; then
    echo "This needs your system's equivalents of these Debian 12 packages: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|[[:space:]])installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing. Run this as root, then try again: apt-get install ${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo)
  fi
  echo "Installing the missing packages with apt-get: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# configure FOLDER [CMAKE_OPTION...]: a new folder gets Ninja, and one that exists keeps its generator.
configure() {
  local folder=$1
  shift
  CMAKE_GENERATOR=Ninja cmake -S . -B "$folder" --log-level=WARNING "$@"
}

# build FOLDER [TARGET]
build() {
  cmake --build "$1" --target "${2:-all}" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}"
}
