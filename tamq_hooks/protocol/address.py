"""Lines that mean something to TAMQ: `To:slug: text` and `Cmd: ...`."""

import re
from collections.abc import Callable, Collection, Mapping

from tamq_hooks.errors import TamqError, UnknownName

# Four spaces would make the line a code block in Markdown, and so a quotation. With a space after `To:`, the slug's
# colon needs one too, because `to: host:8080` is a line of YAML. The hooks in shell/ hold the same pattern.
_LINE = re.compile(
    r" {0,3}(?:[Tt][Oo]:(?:(?=\S[^\n]{0,255}?:)|[ \t]+(?=[^:\s][^:\n]{0,255}:(?:\s|$)))|([Cc][Mm][Dd]:)\s*)"
)
LONGEST_ADDRESS = 256


def addressed(text: str) -> str | None:
    """What follows `To:`, if the text starts with an address."""
    match = _LINE.match(text)
    return text[match.end() :] if match and not match[1] else None


def addressed_in_markdown(line: str) -> tuple[str, bool] | None:
    """What follows `To:` once a model's marks are taken off the address, and whether the slug had its colon."""
    # These patterns are compiled at their first use, which a send never makes.
    start = re.match(r" {0,3}(?:#{1,6}[ \t]+)?([*_`]{0,4})[Tt][Oo](?=[*_`]{0,4}:)", line)
    if not start or (rest := _without_closing(start[1][::-1], line[start.end() :])) is None:
        return None
    plain = "To" + re.sub(r"^:([ \t]*)([*_`]{1,3})([^\s:]{1,256}?:?)\2(?=[:\s]|$)", r":\1\3", rest)
    if (text := addressed(plain)) is not None:
        return text, True
    alone = re.fullmatch(r"To:[ \t]*(@?[^\s:,@]+(?:, ?@?[^\s:,@]+)*)\s*", plain)
    return (f"{alone[1]}:", False) if alone and line[0] != " " else None  # An indented `to: b` is YAML.


def _without_closing(mark: str, text: str) -> str | None:
    """None if the mark is a backtick that closes in the middle of the message, as it does round an example."""
    depth = 1
    for found in re.finditer(re.escape(mark), text) if mark else ():
        before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
        if not (before.isalnum() and after.isalnum()):
            depth += 1 if before.isspace() else -1
        if not depth:
            head, tail = text[: found.start()], text[found.end() :]
            return None if "`" in mark and tail.strip() and re.search(r".: +\S", head) else head + tail
    return text


def commanded(text: str) -> str | None:
    """What follows `Cmd:`, if the text starts with it."""
    match = _LINE.match(text)
    return text[match.end() :].strip() if match and match[1] else None


def is_routable(text: str) -> bool:
    return _LINE.match(text) is not None


def split(text: str, slugs: Collection[str]) -> tuple[str, str]:
    """Split what follows `To:` into the address and the body. A slug may hold colons; the longest wins."""
    head = text[: LONGEST_ADDRESS + 1].partition("\n")[0]
    end = head.rfind(":")
    while end > head.find(":") and head[:end] not in slugs:
        end = head.rfind(":", 0, end)
    body = text[end + 1 :]
    first, newline, rest = body.partition("\n")
    return text[:end].rstrip(" \t"), rest if newline and not first.strip() else body.removeprefix(" ")


def recipients(
    address: str,
    sender: str,
    slugs: Collection[str],
    groups: Callable[[], Mapping[str, list[str]]],
) -> list[str]:
    """The repos that `slug`, `@group` or a list of those with commas stands for."""
    if address in slugs:
        return [address]
    found: list[str] = []
    for name in map(str.strip, address.split(",")):
        if name in slugs:
            found.append(name)
        elif not name.startswith("@"):
            raise unknown("repo", name, slugs, "`gita ls` lists the slugs and `gita add PATH` adds one")
        elif name[1:] in (known := groups()):
            found += known[name[1:]]
        else:
            raise unknown("group", name, [f"@{group}" for group in known], "`gita group ll` lists the groups")
    others = [slug for slug in dict.fromkeys(found) if slug != sender]
    if not others:
        raise TamqError(f"'{address}' reaches no repo but the sender; `tamq status` shows which are live")
    return others


def unknown(kind: str, name: str, known: Collection[str], fix: str) -> TamqError:
    """The error for a name that is not in `known`, with the nearest one that is."""
    return UnknownName(kind, name, known, fix)
