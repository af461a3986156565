# shellcheck shell=bash
# Source this for the cache folder, and for a way to install Debian's packages.

perigord_cache=${XDG_CACHE_HOME:-$HOME/.cache}/perigord
PATH=$PATH:$perigord_cache/swift/bin:$perigord_cache/linters/bin

perigord_has() {
    command -v "$1" >/dev/null
}

perigord_apt() {
    local elevate=(env DEBIAN_FRONTEND=noninteractive)
    if ((EUID != 0)); then
        elevate=(sudo "${elevate[@]}")
    fi
    "${elevate[@]}" apt-get -qq "$@"
}

perigord_install_packages() {
    local package missing=()
    for package in "$@"; do
        if [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} > 0)); then
        echo "== installing ${missing[*]}" >&2
        perigord_apt update && perigord_apt install -y --no-install-recommends "${missing[@]}"
    fi
}
