#!/bin/sh
# Puts the clone's tamq on the PATH: link.sh [FOLDER]
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)

is_on_path() {
    case :$PATH: in *:"$1":* | *:"$1"/:*) ;; *) return 1 ;; esac
}

folder=${1:-$HOME/.local/bin}
if [ -z "${1:-}" ] && ! is_on_path "$folder" && is_on_path /usr/local/bin && [ -w /usr/local/bin ]; then
    folder=/usr/local/bin
fi
if [ -e "$folder/tamq" ] && [ ! -L "$folder/tamq" ]; then
    echo "$folder/tamq is another installation's; remove it, or give BINDIR=FOLDER" >&2
    exit 1
fi
mkdir -p "$folder"
ln -sf "$root/.venv/bin/tamq" "$folder/tamq"
echo "Linked $folder/tamq to this clone."
is_on_path "$folder" || echo "Add this to your shell's start-up file: export PATH=\"$folder:\$PATH\""
