"""The only code that calls tmux, touches a tty or looks at processes."""
