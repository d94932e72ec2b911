"""How a message looks to its recipient. Nothing made here can be taken for an address."""

from tamq_hooks.protocol.address import addressed_in_markdown, is_routable
from tamq_hooks.protocol.message import Message, Origin, Policy

MORE_MAY_FOLLOW = "More may follow: the sender's text went on after this, and that part was not sent."
FROM_TAMQ = "From:tamq: "

_PICTURES = {
    **{code: chr(0x2400 + code) for code in range(0x20) if chr(code) != "\t"},
    0x7F: "␡",
    **{code: f"\\x{code:02x}" for code in range(0x80, 0xA0)},
    # These break a line, or turn the rest of it round, in some programs.
    **{code: f"\\u{code:04x}" for code in (*range(0x2028, 0x202F), *range(0x2066, 0x206A))},
}


def visible(text: str) -> str:
    """One line of text, with everything that a terminal would act on shown as a symbol."""
    return text if text.isprintable() else text.translate(_PICTURES)


def inert(text: str) -> str:
    """Text of any number of lines, made safe to print in a watched pane."""
    lines = map(visible, text.split("\n"))
    return "\n".join(f"> {line}" if is_routable(line) or addressed_in_markdown(line) else line for line in lines)


def wants_ack(message: Message, policy: Policy) -> bool:
    # If a reply wanted one too, two repos would acknowledge each other for ever.
    return policy is Policy.ACKNOWLEDGED and message.reply_to is None


def prefix(message: Message) -> str:
    return f"From:{visible(message.sender)}{'/o' if message.origin is Origin.OPERATOR else ''}: "


def envelope(message: Message, policy: Policy = Policy.TERMINAL_WRITE, for_agent: bool = False) -> list[str]:
    lines = message.body.split("\n")
    if message.more_may_follow:
        lines.append(f"({MORE_MAY_FOLLOW})")
    reply = f"a line that starts with To:{message.sender}: and names {message.id}"
    if message.asks and for_agent:
        lines.append(f"(The sender is waiting. Your last text in this turn is sent as the answer, or use {reply}.)")
    elif message.asks:
        lines.append(f"(The sender is waiting. Answer with {reply}, then an empty line.)")
    elif wants_ack(message, policy):
        lines.append(f"(Acknowledge with {reply}, then an empty line.)")
    start = prefix(message)
    return [start + visible(line) for line in lines]


def pointer(message: Message) -> Message:
    """A stand-in for a message that a program cannot take whole."""
    return message._replace(body=f"This message is too long to place here. Read it with: tamq inspect {message.id}")


def note(text: str) -> str:
    """A line from TAMQ itself."""
    return f"tamq: {visible(text)}"
