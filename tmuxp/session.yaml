# The managed session, as `tamq REPO...` has tmuxp build it. This is a template, not a profile.
session_name: tamq
windows:
  # One of these for each repo. It only waits: TAMQ then names it, and starts its program and its
  # watcher in one request to tmux, so that no byte of output is missed.
  - window_name: tamq-starting
    window_shell: exec sleep 600
    panes:
      - shell_command: []
