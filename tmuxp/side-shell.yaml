# An agent with an ordinary shell beside it. Only the agent's pane sends and receives.
session_name: tamq
windows:
  - window_name: flex-auth
    layout: even-horizontal
    panes:
      - shell: tamq pane flex-auth --command codex --mode trigger
        focus: true
      - shell: tamq pane flex-auth --side
