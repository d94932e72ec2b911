"""Completes a half-written address, for the popup and for the shell."""

from collections.abc import Collection


def complete_address(start: str, slugs: Collection[str], groups: Collection[str]) -> list[str]:
    """What `start`, the text after `To:`, can become. In a list with commas, the last name is completed."""
    names = [*sorted(slugs), *(f"@{group}" for group in sorted({*groups, "all"}))]
    head = start[: len(start) - len(start.rpartition(",")[2].lstrip())]
    chosen = {name.strip() for name in head.split(",")}
    is_list = head and chosen <= {*names, ""}  # A comma in the message's text makes no list.
    found = [*names, *(head + name for name in names if is_list and name not in chosen)]
    return [address for address in found if address.startswith(start)]
