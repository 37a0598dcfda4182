# shellcheck shell=bash
# Functions for the scripts that install programs.

die() {
    echo "error: $*" >&2
    exit 2
}

# Sets os, arch and exe (the suffix of programs) as release archives name them.
# shellcheck disable=SC2034 # The callers read them.
detect_platform() {
    exe=
    case $(uname -s) in
    Darwin) os=darwin ;;
    MINGW* | MSYS*) os=windows exe=.exe ;;
    *) os=$(uname -s | tr '[:upper:]' '[:lower:]') ;;
    esac
    case $(uname -m) in
    x86_64) arch=amd64 ;;
    aarch64) arch=arm64 ;;
    *) arch=$(uname -m) ;;
    esac
}

# download URL FILE
download() {
    curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 --output "$2" "$1"
}

sha256() {
    if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# install_release ARCHIVE_URL CHECKSUMS_URL MEMBER FOLDER
# Puts one program of an archive into FOLDER. Returns 1 if the archive cannot be had, and 2 if it cannot be trusted.
install_release() (
    name=${1##*/}
    scratch=$(mktemp -d) || exit 2
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch" || exit 2
    download "$1" "$name" || exit 1
    download "$2" checksums || die "cannot download the checksum of $name"
    expected=$(awk -v name="$name" '$2 == name || $2 == "*" name { print $1 }' checksums)
    [[ $expected == "$(sha256 <"$name")" ]] || die "$name does not match its published checksum"
    case $name in
    *.zip) unzip -q "$name" "$3" ;;
    *) tar -xzf "$name" "$3" ;;
    esac || die "cannot unpack $3 from $name"
    mv -f "$3" "$4/" || exit 2
)
