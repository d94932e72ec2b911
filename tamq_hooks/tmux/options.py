"""The options in which TAMQ keeps state in tmux. Those that a user sets start with `@tamq-`; see docs/install.md."""

from enum import StrEnum

PREFIX = "@tamq_"


class _Option(StrEnum):
    @property
    def ref(self) -> str:
        """The format that expands to this option's value."""
        return f"#{{{self}}}"


class PaneOption(_Option):
    # What the pane is
    REPO = "@tamq_repo"  # the repo's slug, for the user's own formats
    ID = "@tamq_id"  # the slug in a form that every tmux prints unchanged; a pane that has it is managed
    MODE = "@tamq_mode"  # the delivery mode
    POLICY = "@tamq_policy"  # the acknowledgement policy
    COMMAND = "@tamq_command"  # the window's --command
    ALLOWED = "@tamq_allowed"  # the program that `tamq allow` chose to get mail as input
    SIDE = "@tamq_side"  # set by `tamq pane --side`, so that a profile's start stops waiting for the pane
    ERROR = "@tamq_error"  # why `tamq pane` failed, for a profile's start to report
    # Shell commands that tmux runs
    WATCH = "@tamq_watch"  # starts the watcher, for pipe-pane
    ENTER = "@tamq_enter"  # asks the watcher whether an Enter may pass
    POKE = "@tamq_poke"  # tells the watcher that FED has grown
    # What the bindings and the watcher tell each other
    AGENT = "@tamq_agent"  # set while a known agent is in front, so that the bindings leave its keys alone
    HINT = "@tamq_hint"  # "viewer NAME" or "program NAME", for the program in front
    TYPED = "@tamq_typed"  # set if a colon was typed since the last Enter
    DEALT = "@tamq_dealt"  # set when the watcher has dealt with an Enter, so that it is neither passed nor held
    FED = "@tamq_fed"  # the send-keys arguments of addressed lines that the watcher has yet to take
    FEEDING = "@tamq_feeding"  # 1 while such a line still lacks its Enter
    TAKEN = "@tamq_taken"  # a copy of what was last taken from FED, in case the watcher is killed
    STEP = "@tamq_step"  # how far the last delivery got; it is set in the same request as the paste
    # What the status line shows
    COUNT = "@tamq_count"  # the text beside the window's name
    NOTICE = "@tamq_notice"  # the last notice; tmux expands nothing in an option's value


class SessionOption(_Option):
    MANAGED = "@tamq_managed"  # set if TAMQ made the session, so that `tamq cleanup` may end it


class GlobalOption(_Option):
    STATUS = "@tamq_status"  # the totals for the status line
    FOLLOWS = "@tamq_follows"  # the state folder whose counts are shown; set once the plugin is loaded
    REWIRE = "@tamq_rewire"  # the shell command that installs the bindings and hooks again
    SAVED_ENTER = "@tamq_saved_enter"  # the user's own binding of Enter
    SAVED_COLON = "@tamq_saved_colon"  # the user's own binding of the colon
    PROBLEM = "@tamq_problem"  # why the plugin did not load; scripts/load.sh sets it
    NEWS = "@tamq_news"  # the notice that a clone is set up; scripts/load.sh sets it
