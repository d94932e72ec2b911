# TAMQ's hook for fish. docs/architecture.md describes the marks that it prints.

status is-interactive; and set -q TMUX_PANE; and not set -q __tamq_id; or exit 0

set -g __tamq_id $fish_pid.(random)
set -g __tamq_count 0
set -l state (string match -rv '^(/tamq)?$' -- $TAMQ_STATE_DIR $XDG_STATE_HOME/tamq ~/.local/state/tamq)
set -g __tamq_key_file $state[1]/run/keys/(string split , -- $TMUX)[-2].(string sub -s 2 -- $TMUX_PANE)

# This prints one mark, or fails if the pane is not watched. The key is read each time, so it stays in no variable.
function __tamq_mark -a kind text
    set -l key
    test -r $__tamq_key_file; and read key <$__tamq_key_file; or return
    set -g __tamq_count (math $__tamq_count + 1)
    printf '\ePtamq;%s;%s;%d;%s;%d;%s\e\x5c' $key $__tamq_id $__tamq_count $kind (string length -- "$text") "$text" >/dev/tty
end

# Each piece fits in one write, so the output of a background job cannot land inside it.
function __tamq_hand_over -a kind line
    set -l pieces (string escape --style=url -- $line | string match -ra '.{1,800}')
    for piece in $pieces
        __tamq_mark piece $piece; or return
    end
    __tamq_mark $kind (count $pieces)
end

function __tamq_enter
    set -q __tamq_is_prompting; and not commandline --paging-mode; or return 0
    set -l line (commandline | string collect)
    string match -qri '^\s*(cmd:|to:(\S.*:|[ \t]+[^:\s][^:\n]*:(\s|$)))' -- "$line"; or return 0
    commandline -r ''
    if string match -q '3.*' $version
        set -g __tamq_last_line $line # fish 3 cannot add to its history, so the Up key remembers the line.
    else
        builtin history append -- $line
    end
    __tamq_hand_over line $line; or set -g __tamq_was_refused
end

function __tamq_recall
    set -q __tamq_last_line; and not string length -q -- (commandline); or return
    commandline -r -- $__tamq_last_line
end

# This puts a command in front of whatever a key does in one mode. After `||`, the rest runs only if it fails.
function __tamq_wrap -a mode key hook joiner
    set -l words
    for level in --user --preset
        bind $level -M $mode $key 2>/dev/null | read -at words; and break
    end
    set -q words[3]; and not string match -q '*__tamq_*' -- $words; or return 0
    argparse preset user s M= m= k -- $words[2..]; or return 0
    set -l input_functions (bind --function-names)
    set -l steps
    for step in $argv[2..]
        contains -- $step $input_functions; and set step "commandline -f $step"
        set -a steps $step
    end
    set -l usual (string join '; ' -- $steps | string collect)
    bind -M $mode -m$_flag_m $key "$hook $joiner begin; $usual"\n"end"
end

function __tamq_bind
    # fish 3 would drop each tab in a paste.
    string match -q '3.*' $version; and bind -M paste \t 'commandline -i \t'
    for mode in (bind --list-modes | string match -v paste)
        if string match -q '3.*' $version
            __tamq_wrap $mode \r __tamq_enter ';'
            __tamq_wrap $mode \n __tamq_enter ';'
            __tamq_wrap $mode \e\[A __tamq_recall '||'
            __tamq_wrap $mode \eOA __tamq_recall '||'
        else
            for key in enter ctrl-j ctrl-m ctrl-enter
                __tamq_wrap $mode $key __tamq_enter ';'
            end
        end
    end
end

function __tamq_prompt --on-event fish_prompt
    # The user may have bound Enter anew, or changed to other key bindings, since the last prompt.
    set -l bindings $fish_key_bindings (bind --user)
    if test "$bindings" != "$__tamq_bindings"
        __tamq_bind
        set -g __tamq_bindings $fish_key_bindings (bind --user)
    end
    if set -qg __tamq_was_refused
        set -e __tamq_was_refused
        echo 'tamq: not sent: this pane is not watched. Up brings the line back' >&2
    end
    set -g __tamq_is_prompting
    __tamq_mark prompt
    printf '\e[?1005h' >/dev/tty
end

function __tamq_runs --on-event fish_preexec -a line
    test -n "$line"; or return 0
    set -e __tamq_is_prompting
    set -e __tamq_last_line
    set -l word (string split -m 1 ' ' -- $line)
    set -l aliased (functions --details --verbose -- $word[1] | string replace -rf '^alias [^= ]+[= ]' '')
    set -q aliased[1]; and set line "$aliased $word[2]"
    __tamq_hand_over command $line
    printf '\ePtamq;runs\e\x5c\e[?1005l' >/dev/tty
end

# fish 4 takes a paste for code: it drops tabs and indents, and escapes quotes. A message goes in as it is.
if functions -q __fish_paste
    functions -c __fish_paste __tamq_paste_code
    function __fish_paste -a text
        if string match -qri '^\s*to:' -- (commandline -c | string collect -a)$text
            commandline -i -- (string replace -a \r \n -- $text | string replace -ra '[^\P{Cc}\t\n]' '' | string collect)
        else
            __tamq_paste_code $argv
        end
    end
end
