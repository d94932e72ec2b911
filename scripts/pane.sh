#!/bin/sh
# What a managed pane runs: pane.sh FOLDER COMMAND SHELL [SHELL_ARGUMENT...]
# COMMAND, if not empty, runs once. Then this becomes the user's shell.

# Tells the watcher that whatever ran here before has ended. tmux does not draw it.
mark_exit() {
    printf '\033Ptamq;exit\033%s' "\\"
}

run_command() {
    settings=$(stty -g)
    # Job control puts the command alone in front, where tmux and the watcher look for it.
    set -m
    trap : INT QUIT
    /bin/sh -c "$1"
    status=$?
    # There is no prompt to go back to yet, so Ctrl-Z would strand it.
    while [ "$status" -gt 128 ] && [ "$(kill -l "$status" 2>/dev/null)" = TSTP ]; do
        fg >/dev/null
        status=$?
    done
    stty "$settings"
    mark_exit
}

mark_exit
cd "$1" || exit
[ -z "$2" ] || run_command "$2"
shift 2
exec "$@"
