# shellcheck shell=bash disable=SC2034
# Sourced by the other scripts, from the repository's root.

library_packages=(build-essential cmake libedit-dev libffi-dev libjansson-dev libpcre2-dev libsqlite3-dev libxxhash-dev
    ninja-build zlib1g-dev)
test_packages=(libcmocka-dev libopenmpi-dev pkgconf python3)

export CMAKE_GENERATOR=Ninja

# Installs those of the named Debian packages that are missing. Scripts that run side by side take turns.
require_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu; assuming that you have the equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    {
        flock 9
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
    } 9<scripts/common.sh
}

# build FOLDER [CMAKE-OPTION...]
build() {
    cmake -S . -B "$@"
    cmake --build "$1" --parallel "$(nproc)"
}
