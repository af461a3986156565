# shellcheck shell=bash
# Source this to have cargo build for aarch64, with `cross_cargo`. It installs what is missing.

perigord_tools=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=tools/packages.sh
source "$perigord_tools/packages.sh"
aarch64=$perigord_cache/aarch64

if [[ ! $aarch64/bin/rustc -nt $perigord_tools/install_aarch64.py || ! -e $aarch64/sysroot/$(rustc --version | cut -d' ' -f2) ]]; then
    perigord_install_packages g++-aarch64-linux-gnu python3 >&2
    echo "== installing an emulator and libraries for aarch64 into $aarch64" >&2
    python3 "$perigord_tools/install_aarch64.py" "$aarch64" >&2
fi

# Runs cargo for aarch64, in the checkout.
cross_cargo() {
    (
        cd "$perigord_tools/.." || exit
        CARGO_TARGET_DIR=$aarch64/target CARGO_BUILD_TARGET=aarch64-unknown-linux-gnu \
            CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
            CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS=--sysroot=$aarch64/sysroot \
RUSTDOCFLAGS=--sysroot=$aarch64/sysroot \
            cargo --config "target.aarch64-unknown-linux-gnu.runner=['env', 'PATH=$aarch64/bin:$PATH']" "$@"
    )
}

export QEMU_LD_PREFIX=$aarch64/root
# No pointer authentication and no SVE, which qemu is slow to emulate.
export QEMU_CPU=${QEMU_CPU:-neoverse-n1}
