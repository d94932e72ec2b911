#!/bin/sh
# Loads the plugin: load.sh [PYTHON]. With no PYTHON, a clone uses an environment of its own.
# TPM discards output and tmux shows it over a pane, so trouble goes to the status line.

root=$(cd "$(dirname "$0")/.." && pwd)

report() {
    tmux set-option -g @tamq_problem "$1 "
    [ -n "$1" ] || return 0
    # At tmux's start nobody is attached yet.
    show='display-message -d 0 "#{@tamq_problem}"'
    tmux set-hook -g 'client-attached[7411]' "$show ; set-hook -gu client-attached[7411]"
    [ -z "$(tmux list-clients)" ] || tmux run-shell -C 'display-message -d 0 "##{@tamq_problem}"'
}

load() {
    if said=$("$1" -E -P -m tamq_hooks plugin --load 2>&1); then
        tmux set-option -gu @tamq_problem \; set-hook -gu 'client-attached[7411]'
    else
        report "$(printf '%s\n' "$said" | tail -n 1)"
    fi
}

set_up_and_load() {
    if said=$("$root/scripts/setup.sh" 2>&1); then
        load "$root/.venv/bin/python"
    else
        report "tamq: set-up failed: $(printf '%s\n' "$said" | tail -n 1)"
    fi
}

exec </dev/null >/dev/null 2>&1
if [ -n "$1" ]; then
    load "$1"
elif [ ! -f "$root/pyproject.toml" ]; then
    report "tamq: an installed package is loaded by the line that \`tamq plugin\` prints"
elif "$root/scripts/setup.sh" --check; then
    load "$root/.venv/bin/python"
else
    set_up_and_load &
fi
exit 0
