# TAMQ's hook for bash 4.4 and later. docs/architecture.md describes the marks that it prints.
# shellcheck shell=bash disable=SC2016

[[ $- == *i* && -n ${TMUX_PANE-} && -z ${__tamq_id-} && -z ${BLE_VERSION-} ]] || return 0
((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) || return 0

__tamq_id=$$.$RANDOM __tamq_count=0 __tamq_first_line=''
__tamq_key_file=${TMUX%,*}
__tamq_key_file=${TAMQ_STATE_DIR:-${XDG_STATE_HOME:-$HOME/.local/state}/tamq}/run/keys/${__tamq_key_file##*,}.${TMUX_PANE#%}

# These two use their caller's `key` and `marks`. The key is read each time, so it stays in no variable.
__tamq_is_watched() {
    [[ -r $__tamq_key_file ]] && IFS= builtin read -r key <"$__tamq_key_file"
}

__tamq_add_mark() {
    local text=${2-}
    text=${text//%/%25} text=${text//$'\e'/%1B} text=${text//$'\n'/%0A} text=${text//$'\r'/%0D} text=${text//$'\t'/%09}
    builtin printf -v marks '%s\ePtamq;%s;%s;%d;%s;%d;%s\e\134' "$marks" "$key" "$__tamq_id" $((++__tamq_count)) "$1" ${#text} "$text"
}

# Each piece fits in one write, so the output of a background job cannot land inside it.
__tamq_hand_over() {
    local key='' marks='' start
    __tamq_is_watched || return
    for ((start = 0; start < ${#2}; start += 200)); do
        builtin printf %s "$marks"
        marks=''
        __tamq_add_mark piece "${2:start:200}"
    done
    __tamq_add_mark "$1" $((start / 200))
    builtin printf %s "$marks"
} >/dev/tty

__tamq_enter() {
    local - line=$READLINE_LINE word
    set +ex
    local address=$'^[ \t\n]*([Cc][Mm][Dd]:|[Tt][Oo]:([^ \t\n][^\n]*:|[ \t]+[^: \t\n][^:\n]*:([ \t\n]|$)))'
    if [[ -z $__tamq_first_line ]]; then
        return 0 # This line belongs to a here-document, a quotation or `read -e`.
    elif [[ $line == *:* && $line =~ $address ]]; then
        READLINE_LINE='' READLINE_POINT=0
        builtin history -s -- "$line"
        __tamq_hand_over line "$line" || builtin echo 'tamq: not sent: this pane is not watched. Up brings the line back' >&2
    else
        word=${line%% *} __tamq_first_line=''
        [[ -z $word ]] || line=${BASH_ALIASES[$word]-$word}${line:${#word}}
        __tamq_hand_over command "${line:0:4000}"
    fi
    return 0
}

__tamq_prompt() {
    local status=$? key='' marks='' runs='\ePtamq;runs\e\\\e[?1005l' -
    set +ex
    if [[ -o emacs || -o vi ]]; then
        __tamq_first_line=1
        [[ ${PS0-} == *"$runs"* ]] || PS0=${PS0-}$runs
        ! __tamq_is_watched || __tamq_add_mark prompt
        builtin printf '%s\e[?1005h' "$marks" >/dev/tty
    fi
    return $status
}

# Each key that accepts a line becomes a macro: first the hook, and then whatever the user had bound to it.
__tamq_bind() {
    local keymap option binding key number=7411
    while IFS=' ' builtin read -r keymap option binding; do
        key=${binding%%\"[: ]*}\"
        binding="\"\\e[$((++number))~\": ${binding#*\"[: ]}"
        if [[ $option == -X ]]; then
            builtin bind -m "$keymap" -x "$binding"
        else
            builtin bind -m "$keymap" "$binding"
        fi
        builtin bind -m "$keymap" "$key: \"\\e[7411~\\e[$number~\""
        builtin bind -m "$keymap" -x '"\e[7411~": __tamq_enter "$_"'
    done <<<"$(__tamq_accepting_keys)"
}

__tamq_accepting_keys() {
    local keymap option
    for keymap in emacs vi-insert vi-command; do
        for option in -p -s -X; do
            builtin echo "keymap $keymap $option"
            builtin bind -m $keymap $option
        done
    done | LC_ALL=C command awk '/^keymap / { place = $2 " " $3 }
        /^"\\C-m"|^".*": (accept-line|operate-and-get-next)$/ { print place, $0 }'
}

__tamq_bind 2>/dev/null
if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
    PROMPT_COMMAND[7411]=__tamq_prompt # An element of its own outlives a later `PROMPT_COMMAND=...`.
else
    # shellcheck disable=SC2128,SC2178
    PROMPT_COMMAND=${PROMPT_COMMAND-}$'\n'__tamq_prompt
fi
