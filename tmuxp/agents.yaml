# Two agents that wake each other with their messages.
session_name: tamq
windows:
  - window_name: flex-auth
    focus: true
    panes:
      - shell: tamq pane flex-auth --command codex --mode trigger
  - window_name: audit-core
    panes:
      - shell: tamq pane audit-core --command claude --mode trigger
