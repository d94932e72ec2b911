# Two shells that can message each other: `tmuxp load shells.yaml` or `tamq --profile shells`.
# `tamq pane SLUG` is all that a pane needs. Its folder comes from gita.
session_name: tamq
windows:
  - window_name: flex-auth
    focus: true
    panes:
      - shell: tamq pane flex-auth
  - window_name: audit-core
    panes:
      - shell: tamq pane audit-core
