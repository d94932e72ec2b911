# TAMQ's hook for zsh. docs/architecture.md describes the marks that it prints.

[[ -o interactive && -n ${TMUX_PANE-} && -z ${__tamq_id-} ]] || return 0

typeset -g __tamq_id=$$.$RANDOM
typeset -gi __tamq_count=0 __tamq_wraps=0
typeset -g __tamq_key_file=${TAMQ_STATE_DIR:-${XDG_STATE_HOME:-$HOME/.local/state}/tamq}
__tamq_key_file+=/run/keys/${${TMUX%,*}##*,}.${TMUX_PANE#\%}

# This prints one mark, or fails if the pane is not watched. The key is read each time, so it stays in no variable.
__tamq_mark() {
    emulate -L zsh
    local key text=${2//\%/%25}
    [[ -r $__tamq_key_file ]] && key=$(<$__tamq_key_file) && [[ -n $key ]] || return
    text=${${${${text//$'\e'/%1B}//$'\n'/%0A}//$'\r'/%0D}//$'\t'/%09}
    builtin print -rn -- $'\ePtamq;'"$key;$__tamq_id;$((++__tamq_count));$1;$#text;$text"$'\e\\' >/dev/tty
}

# Each piece fits in one write, so the output of a background job cannot land inside it.
__tamq_hand_over() {
    emulate -L zsh
    local -i start
    for ((start = 0; start < $#2; start += 200)); do
        __tamq_mark piece "${2[start + 1, start + 200]}" || return
    done
    __tamq_mark $1 $((start / 200))
}

__tamq_enter() {
    emulate -L zsh -o extended_glob
    local line=$BUFFER blank=$' \t' space=$' \t\n' newline=$'\n'
    local address="(#i)[$space]#(cmd:*|to:[^$space][^$newline]#:*|to:[$blank]##[^:$space][^:$newline]#:(|[$space]*))"
    [[ $CONTEXT == start && $line == $~address ]] || return 0
    BUFFER='' POSTDISPLAY=''
    builtin print -rs -- $line
    __tamq_hand_over line $line || typeset -g __tamq_was_refused=1
}

# zsh runs zle-line-finish after any widget that accepts a line. A plugin may replace or wrap it at any time,
# so each wrapper of ours is a new function, with a guard against being called from inside itself.
__tamq_wrap() {
    emulate -L zsh
    [[ $widgets[zle-line-finish] != user:__tamq_finish_* ]] || return 0
    local name=__tamq_finish_$((++__tamq_wraps)) users=:
    if (( $+widgets[zle-line-finish] )); then
        zle -A zle-line-finish $name-users
        users="zle $name-users"
    fi
    functions[$name]="(( \${+$name} )) && return; local $name=1; __tamq_enter; $users"
    zle -N zle-line-finish $name
    [[ $(bindkey '\eOM') != *undefined-key ]] || bindkey -s '\eOM' '^M' # This is the keypad's Enter.
}

__tamq_prompt() {
    [[ -o zle ]] || return 0
    __tamq_wrap
    if [[ -n ${__tamq_was_refused-} ]]; then
        unset __tamq_was_refused
        builtin print -u2 'tamq: not sent: this pane is not watched. Up brings the line back'
    fi
    __tamq_mark prompt || :
    builtin print -n '\e[?1005h' >/dev/tty
}

__tamq_runs() {
    __tamq_hand_over command "${3:0:4000}" || :
    builtin print -n '\ePtamq;runs\e\\\e[?1005l' >/dev/tty
}

typeset -ga precmd_functions preexec_functions
precmd_functions+=(__tamq_prompt)
preexec_functions+=(__tamq_runs)
