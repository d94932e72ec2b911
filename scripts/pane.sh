#!/bin/sh
# What a managed pane runs: pane.sh FOLDER COMMAND DEFAULT_SHELL DEFAULT_COMMAND
# COMMAND, if not empty, runs once. Then this becomes what a new window would run.

# Tells the watcher that whatever ran here before has ended. tmux does not draw it.
mark_exit() {
    printf '\033Ptamq;exit\033%s' "\\"
}

run_command() {
    settings=$(stty -g)
    # Job control puts the command alone in front, where tmux and the watcher look for it.
    set -m
    trap : INT QUIT
    # dash would stay in front of even a plain command, and tmux would take that for the pane's program.
    case $1 in
        *[\;\&\|\(]* | *[[:cntrl:]]*) ;;
        *) case $(command -v "${1%% *}") in /*) set -- "exec $1" ;; esac ;;
    esac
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
export SHELL="$3"
[ -z "$2" ] || run_command "$2"
if [ -n "$4" ]; then
    # As in tmux, the default shell reads it; sh does, if that one takes no -c.
    "$SHELL" -c "" >/dev/null 2>&1 && exec "$SHELL" -c "$4"
    exec /bin/sh -c "$4"
fi
# On Linux a login shell would throw the caller's PATH away.
[ -d /System/Library ] && exec "$SHELL" -l
exec "$SHELL"
