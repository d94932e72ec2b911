#!/bin/sh
# What a managed pane runs: pane.sh FOLDER COMMAND DEFAULT_SHELL DEFAULT_COMMAND HOOKS_FOLDER
# COMMAND, if not empty, runs once. Then this becomes what a new window would run.

# Tells the watcher that whatever ran here before has ended. tmux does not draw it.
mark_exit() {
    printf '\033Ptamq;exit\033\134\033[?1005l'
}

# This becomes a shell that reads the user's own start-up files and then TAMQ's hook: start_shell SHELL [-l]
start_shell() {
    name=${1##*/}
    # shellcheck disable=SC3013
    [ "$(command -v "$1")" -ef /bin/dash ] && name=dash
    case $name in
        bash)
            [ -z "${2-}" ] || export TAMQ_LOGIN=1
            exec "$1" --rcfile "$hooks/bashrc"
            ;;
        zsh)
            [ -z "${ZDOTDIR+set}" ] || export TAMQ_ZDOTDIR="$ZDOTDIR"
            export ZDOTDIR="$hooks/zsh"
            ;;
        fish)
            export TAMQ_HOOK="$hooks/tamq.fish"
            # shellcheck disable=SC2016
            exec "$@" -C 'source $TAMQ_HOOK; set -e TAMQ_HOOK'
            ;;
        dash) export TAMQ_ENV="${ENV-}" ENV="$hooks/tamq.dash" ;;
    esac
    exec "$@"
}

# If a command only starts a shell, this becomes that shell, with the hook.
start_if_shell() {
    words=${1#exec } login=
    case $words in *' -l' | *' --login') words=${words% *} login=-l ;; esac
    # shellcheck disable=SC2016
    case $words in
        '$SHELL' | '${SHELL}' | '"$SHELL"' | '"${SHELL}"') start_shell "$SHELL" $login ;;
        *[!a-zA-Z0-9_./+-]*) ;;
        bash | zsh | fish | dash | */bash | */zsh | */fish | */dash) start_shell "$words" $login ;;
    esac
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
    (start_if_shell "$1" && exec /bin/sh -c "$1")
    status=$?
    # There is no prompt to go back to yet, so Ctrl-Z would strand it.
    while [ "$status" -gt 128 ] && [ "$(kill -l "$status" 2>/dev/null)" = TSTP ]; do
        fg >/dev/null
        status=$?
    done
    stty "$settings"
    mark_exit
}

# An agent sets these for what it starts. Claude Code, for one, keeps no transcript if it inherits them.
forget_parent_agent() {
    [ -z "${OPENCODE-}" ] || unset AGENT
    [ -z "${CLAUDECODE-}" ] || [ "${GIT_EDITOR-}" != true ] || unset GIT_EDITOR
    unset AI_AGENT CLAUDECODE CLAUDE_PID CLAUDE_EFFORT CLAUDE_CODE_CHILD_SESSION CLAUDE_CODE_CHILD_NOTES_DIR \
        CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_EXECPATH CLAUDE_CODE_MESSAGING_SOCKET CLAUDE_CODE_MESSAGING_TOKEN \
        CLAUDE_CODE_SESSION_ID CLAUDE_CODE_SESSION_ATTENDED CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS \
        CODEX_THREAD_ID CODEX_SESSION_ID CODEX_CI CODEX_SANDBOX CODEX_SANDBOX_NETWORK_DISABLED \
        GEMINI_CLI GEMINI_CLI_NO_RELAUNCH GEMINI_CLI_WORKTREE_HANDLED OPENCODE OPENCODE_PID
}

mark_exit
forget_parent_agent
hooks=$5
cd "$1" || exit
export SHELL="$3"
[ -z "$2" ] || run_command "$2"
# The guide was for that command alone. In a later aider it would replace the user's own `read` setting.
case ${AIDER_READ-} in */tamq-guide/*) unset AIDER_READ ;; esac
if [ -n "$4" ]; then
    start_if_shell "$4"
    # As in tmux, the default shell reads it; sh does, if that one takes no -c.
    "$SHELL" -c "" >/dev/null 2>&1 && exec "$SHELL" -c "$4"
    exec /bin/sh -c "$4"
fi
# On Linux a login shell would throw the caller's PATH away.
[ -d /System/Library ] && start_shell "$SHELL" -l
start_shell "$SHELL"
