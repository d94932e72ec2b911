# zsh reads this because ZDOTDIR points here. It puts ZDOTDIR back, so that zsh goes on to the user's own files.

if (( ${+TAMQ_ZDOTDIR} )); then
    export ZDOTDIR=$TAMQ_ZDOTDIR
    unset TAMQ_ZDOTDIR
else
    unset ZDOTDIR
fi

# The hook does its set-up at the first prompt, which comes after all start-up files.
source ${${(%):-%x}:h:h}/tamq.zsh
[[ ! -r ${ZDOTDIR-$HOME}/.zshenv ]] || source "${ZDOTDIR-$HOME}/.zshenv"
