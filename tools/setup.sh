# shellcheck shell=bash
# Source this to get the compilers and linters that the tests and benchmarks need onto PATH.
# What is already there is left alone. What apt lacks goes into a cache folder outside the checkout.

# shellcheck source=tools/packages.sh
source "$(dirname "${BASH_SOURCE[0]}")/packages.sh"

perigord_setup() {
    local packages=(g++ libc++-19-dev libc++abi-19-dev libgc-dev zlib1g-dev clang-14 clang-19 clang-22 llvm-14 llvm-19 llvm-22 csmith libcsmith-dev lcov luajit patch shellcheck time) unpack_swift=false
    perigord_has node || packages+=(nodejs)
    perigord_has npm || packages+=(npm)
    if ! perigord_has ruff || ! perigord_has mypy; then
        packages+=(python3-venv)
    fi
    if ! perigord_has swiftc; then
        if [[ $(</etc/debian_version) == 12.* ]]; then
            unpack_swift=true
            packages+=(python3 patchelf libcurl4 libncurses6 libsqlite3-0 libuuid1 libxml2)
        else
            packages+=(swiftlang)
        fi
    fi
    perigord_install_packages "${packages[@]}" || return

    local folder libraries
    for folder in tests/npm tools; do
        libraries=$(dirname "${BASH_SOURCE[0]}")/../$folder
        if [[ ! $libraries/node_modules/.package-lock.json -nt $libraries/package.json ]]; then
            echo "== installing the packages of $folder" >&2
            (cd "$libraries" && npm install --silent --ignore-scripts --no-package-lock --no-audit) || return
        fi
    done
    if $unpack_swift; then
        echo "== installing Swift into $perigord_cache/swift" >&2
        python3 "$(dirname "${BASH_SOURCE[0]}")/install_swift.py" "$perigord_cache/swift" || return
    fi
    if ! perigord_has ruff || ! perigord_has mypy; then
        echo "== installing ruff and mypy into $perigord_cache/linters" >&2
        /usr/bin/python3 -m venv "$perigord_cache/python" || return
        "$perigord_cache/python/bin/pip" install --quiet 'ruff==0.14.*' 'mypy==1.18.*' || return
        mkdir -p "$perigord_cache/linters/bin"
        ln -sf "$perigord_cache"/python/bin/{ruff,mypy} "$perigord_cache/linters/bin"
    fi
}

perigord_setup
