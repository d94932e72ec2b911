#!/bin/sh
# Loads the plugin: load.sh [PYTHON]. With no PYTHON, a clone uses an environment of its own.
# TPM discards output and tmux shows it over a pane, so trouble goes to the status line.

root=$(cd "$(dirname "$0")/.." && pwd)
hook='client-attached[7411]' # A fixed index neither wipes the user's hooks nor repeats ours.

# The text goes through an option, so tmux expands nothing in it. The space keeps a final semicolon.
notify() {
    tmux set-option -g "$1" "$2 "
    if [ -n "$(tmux list-clients)" ]; then
        tmux display-message -d "$3" "#{$1}"
    else
        # At tmux's start nobody is attached yet.
        tmux set-hook -g "$hook" "display-message -d $3 '#{$1}' ; set-hook -gu $hook"
    fi
}

report() {
    notify @tamq_problem "$1" 0
    return 1
}

last_line() {
    printf '%s\n' "$1" | tail -n 1
}

load() {
    if output=$("$1" -E -P -m tamq_hooks plugin --load 2>&1); then
        tmux set-option -gu @tamq_problem \; set-hook -gu "$hook"
    else
        report "tamq: $(last_line "${output#tamq: }")"
    fi
}

set_up_and_load() {
    output=$("$root/scripts/setup.sh" 2>&1) || report "tamq: set-up failed: $(last_line "$output")" || return
    load "$root/.venv/bin/python" || return
    command -v tamq || notify @tamq_news "tamq is set up. To get the command: make -C $root install" 15000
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
