#!/bin/sh
# Sees to system packages: need.sh COMMAND[=PACKAGE]...
# It installs the missing ones where it may do so without a password, and else prints the command that does.
set -eu

has() {
    PATH=$PATH:/usr/sbin:/sbin command -v "$1" >/dev/null
}

missing=
for wanted; do
    # Homebrew has another name for TPM than Debian.
    if [ "$wanted" = tmux-plugin-manager ] && has brew && ! has apt-get; then
        wanted=tpm
    fi
    name=${wanted%%=*}
    # A shell's or tmux's plugin is a folder, not a command.
    has "$name" || [ -d "/usr/share/$name" ] || [ -d "${HOMEBREW_PREFIX:-/usr/local}/share/$name" ] ||
        missing="$missing ${wanted#*=}"
done
[ -n "$missing" ] || exit 0

sudo="sudo "
[ "$(id -u)" -ne 0 ] || sudo=
if has apt-get; then
    install="${sudo}apt-get update -qq && ${sudo}env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y"
elif has dnf; then
    install="${sudo}dnf install -y"
elif has pacman; then
    install="${sudo}pacman -S --needed --noconfirm"
elif has zypper; then
    install="${sudo}zypper install -y"
elif has apk; then
    install="${sudo}apk add"
elif has brew; then
    install="brew install" sudo=
else
    echo "Install these with your package manager, then try again:$missing" >&2
    exit 1
fi

if [ -z "$sudo" ] || sudo -n true 2>/dev/null; then
    echo "Installing$missing" >&2
    said=$(sh -c "$install$missing" 2>&1 </dev/null) && exit
    echo "$said" | tail -n 5 >&2
fi
printf 'Missing:%s. Run this, then try again:\n    %s\n' "$missing" "$install$missing" >&2
exit 1
