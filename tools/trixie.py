"""Unpacks packages of Debian 13 without installing them."""

import subprocess
from pathlib import Path


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.check_output(command, cwd=folder, text=True)


def unpack(packages: list[str], scratch: Path, architecture: str | None = None) -> Path:
    """Gives the folder of their files, which come from apt's mirror through a private state."""
    mirrors = output_of("apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise SystemExit("apt lists no Debian mirror. Run `apt-get update`, then try again.")
    for folder in ["lists/partial", "sources"]:
        (scratch / folder).mkdir(parents=True)
    (scratch / "sources/trixie.sources").write_text(
        f"Types: deb\nURIs: {mirrors[0]}\nSuites: trixie\nComponents: main\n"
        "Signed-By: /usr/share/keyrings/debian-archive-keyring.gpg\n"
    )
    private_state: dict[str, str | Path] = {
        "Dir::Etc::SourceList": "/dev/null",
        "Dir::Etc::SourceParts": scratch / "sources",
        "Dir::State::Lists": scratch / "lists",
        "Dir::State::Status": "/dev/null",
        "Dir::Cache": scratch,
        "APT::Sandbox::User": "root",
    }
    if architecture:
        private_state |= {"APT::Architecture": architecture, "APT::Architectures": architecture}
    apt = ["apt-get", "-qq", *(f"--option={key}={value}" for key, value in private_state.items())]
    output_of(*apt, "update")
    output_of(*apt, "download", *packages, folder=scratch)
    for package in scratch.glob("*.deb"):
        output_of("dpkg-deb", "--extract", package, scratch / "files")
    return scratch / "files"
