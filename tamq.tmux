#!/bin/sh
# shellcheck disable=SC2093
# TPM runs this file with sh; `source-file` reads it as tmux commands. It works both ways:
# sh ends this comment here, while tmux joins the next line to it \
exec "$(dirname "$0")/scripts/load.sh" "$@"
run-shell 'sh #{q:current_file}'
