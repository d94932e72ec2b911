"""Completes a half-written address, for the popup and for the shell."""

from tamq_hooks.store import registry


def addresses(start: str) -> list[str]:
    """What `start`, the text after `To:`, can become. In a list with commas, the last name is completed."""
    names = [*sorted(registry.repos()), *(f"@{group}" for group in sorted({*registry.groups(), "all"}))]
    head = start[: len(start) - len(start.rpartition(",")[2].lstrip())]
    chosen = {name.strip() for name in head.split(",")}
    is_list = head and chosen <= {*names, ""}  # A comma in the message's text makes no list.
    found = [*names, *(head + name for name in names if is_list and name not in chosen)]
    return [address for address in found if address.startswith(start)]
