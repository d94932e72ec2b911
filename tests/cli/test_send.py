import re
import stat
import subprocess
import sys

import pytest

from tamq_hooks.errors import OverLimit, TamqError
from tamq_hooks.mail import accept
from tamq_hooks.mail.budget import LineBudget
from tamq_hooks.protocol.message import Origin
from tamq_hooks.store.settings import Settings
from tamq_hooks.store.store import Store
from tests.support import post
from tests.support.world import BIN


def test_the_protocols_commands_run_as_written(world):
    for slug in ("audit-core", "flex-auth"):
        world.add_repo(slug)
    printed = world.run("sh", "-c", "tamq send --from audit-core 'To:flex-auth: Direct CLI message.'").stdout
    assert re.fullmatch(r"m-[0-9a-z]+\n", printed)
    message_id = printed.strip()
    assert "flex-auth" in world.tamq("status").stdout
    assert message_id in world.tamq("history", "--repo", "audit-core").stdout
    assert world.tamq("inbox", "--repo", "audit-core").stdout == ""
    assert "From:audit-core: Direct CLI message." in world.tamq("inspect", message_id).stdout
    world.tamq("ack", message_id)
    expected = {"id": message_id, "from": "audit-core", "to": "flex-auth", "origin": "cli", "state": "acknowledged"}
    assert world.inspect(message_id).items() >= {**expected, "reason": None, "attempts": 0, "reply_to": None}.items()


@pytest.mark.parametrize(
    ("text", "body"),
    [
        ("to:b: hi", "hi"),
        ("To:b: hi \n \n\t\n", "hi "),
        ("\x1b[1;32mTo:b:\x1b[0m hi\x1b[K", "hi"),
        ("TO: b: hi\n", "hi"),
        ("To:b:hi", "hi"),
        ("\ufeff\n  To:b: one\r\ntwo\r\n", "one\ntwo"),
        ("To:b:\none\n\n  two  ", "one\n\n  two  "),
        ("To:b: note: a\nTo:a: still the body", "note: a\nTo:a: still the body"),
        ("To:b: \x1b[31m\x00\r\x03\tGrüße 日本語 🙂", "\x1b[31m\x00\r\x03\tGrüße 日本語 🙂"),
    ],
)
def test_bodies_are_stored_exactly(world, text, body):
    world.tamq("send", "--from", "a", "-", stdin=text)
    assert world.bodies() == [body]
    (world.state / "ledger.jsonl").unlink()
    assert world.bodies() == [body]


@pytest.mark.parametrize(
    ("arguments", "code", "hint"),
    [
        (["--from", "a", "hello"], 1, "must start with its address"),
        (["--from", "a", "Cmd: mode=trigger"], 1, "must start with its address"),
        (["--from", "a", "-"], 1, "must start with its address"),
        (["--from", "a", "To:b: \t"], 1, "empty"),
        (["--from", "a", "To:B: hi"], 1, "Did you mean 'b'?"),
        (["--from", "a", "To:../b: hi"], 1, "unknown repo"),
        (["--from", "a", "To:b,c: hi"], 1, "unknown repo 'c'"),
        (["--from", "a", "To:@team: hi"], 1, "unknown group"),
        (["--from", "a", "To:@all: hi"], 1, "reaches no repo"),
        (["--from", "a", b"To:b: \xff"], 1, "UTF-8"),
        (["--from", "a", b"To:\xff: hi"], 1, "unknown repo"),
        (["--from", b"\xff", "To:b: hi"], 1, "unknown repo"),
        (["--from", "", "To:b: hi"], 1, "unknown repo"),
        (["To:b: hi"], 1, "--from"),
        (["--from", "a"], 2, "TEXT"),
        (["--from", "a", "To:b:", "hi"], 2, "--help"),
        (["--from", "a", "--ttl", "soon", "To:b: hi"], 2, "10m"),
        (["--from", "a", "--ttl", "nan", "To:b: hi"], 2, "10m"),
        (["--from", "a", "--ttl", "0", "To:b: hi"], 2, "more than 0"),
        (["--from", "a", "--key", "", "To:b: hi"], 2, "key"),
        (["--from", "a", "--key", "k" * 201, "To:b: hi"], 2, "key"),
    ],
)
def test_bad_input_gets_one_line_and_stores_nothing(inside, arguments, code, hint):
    done = inside.tamq("send", *arguments, code=code)
    assert done.stdout == "" and hint in done.stderr and done.stderr.count("\n") == 1
    assert post.messages() == [] and not list(inside.state.glob("spool/*/*/*"))


def test_input_that_is_not_utf8_or_never_ends(world):
    assert "UTF-8" in world.run("sh", "-c", r"printf 'To:b: \377' | tamq send --from a -", code=1).stderr
    assert "max_bytes" in world.run("sh", "-c", "yes 'To:b: y' | tamq send --from a -", code=1).stderr
    assert "address" in world.run("sh", "-c", "tamq send --from a - <&-", code=1).stderr


def test_a_send_whose_id_cannot_be_printed_says_that_it_was_sent(world):
    error = world.run("sh", "-c", "tamq send --from a 'To:b: hi' >&-", code=1).stderr
    assert f"sent as {world.history()[0]['id']}" in error


@pytest.mark.parametrize(
    ("largest", "extra", "setting"),
    [("я" * 32768, "x", "max_bytes"), ("\n".join("x" * 400), "\nx", "max_lines")],
    ids=["bytes", "lines"],
)
def test_a_message_past_a_limit_is_refused_whole(world, largest, extra, setting):
    world.send(largest)
    assert setting in world.tamq("send", "--from", "a", "-", stdin=f"To:b: {largest}{extra}", code=1).stderr
    assert world.bodies() == [largest]
    assert setting in world.events("limit.blocked")[0]["reason"]


def test_the_line_budget_slides():
    budget = LineBudget()
    budget.spend(6, 10, now=0)
    budget.spend(4, 10, now=30)
    with pytest.raises(OverLimit, match="lines_per_minute"):
        budget.spend(1, 10, now=59)
    budget.spend(6, 10, now=60)
    with pytest.raises(OverLimit):
        budget.spend(1, 10, now=61)


SECRETS = [
    "-----BEGIN OPENSSH " + "PRIVATE KEY-----\n" + "b3Bl" * 10,
    "-----BEGIN PGP " + "PRIVATE KEY BLOCK-----\n" + "lQdG" * 10,
    "AK" + "IA" + "Q7" * 8,
    "gh" + "p_" + "aB3" * 12,
    "github" + "_pat_" + "aB3_" * 20,
    "gl" + "pat-" + "aB3-" * 5,
    "xo" + "xb-" + "1234567890-" + "aB3" * 8,
    "sk-" + "ant-api03-" + "aB3" * 30,
    "sk-" + "proj-" + "aB3" * 30,
    "sk_" + "live_" + "aB3" * 8,
    "AI" + "za" + "aB3-x" * 7,
    "np" + "m_" + "aB3" * 12,
    "py" + "pi-AgE" + "aB3" * 20,
    "h" + "f_" + "aB" * 17,
    ".".join(["ey" + "J" + "aB3" * 6] * 3),
]


@pytest.mark.parametrize("secret", SECRETS, ids=range(len(SECRETS)))
def test_a_credential_is_refused_and_never_repeated(inside, secret):
    for options in (
        {"text": f"use\nTOKEN='{secret}' please"},
        {"text": "hi", "key": secret},
        {"text": "x", "to": secret},
    ):
        with pytest.raises(TamqError, match="looks like") as refusal:
            post.send(**options)
        assert secret[-12:] not in str(refusal.value)
    assert not post.files_holding(inside, secret[-12:])
    assert len(inside.events("message.rejected")) == 3


def test_talk_about_credentials_is_not_refused(inside):
    post.send(f"ghp_ tokens, AKIA ids, the PRIVATE KEY, task-{'a1' * 20}, {'0f' * 32}, -----BEGIN PUBLIC KEY-----")


def test_the_sender_is_the_repo_around_the_folder(world):
    inner = world.add_repo("inner", "a/vendor/inner")
    world.tamq("send", "To:b: one", cwd=world.repos["a"] / "vendor")
    world.tamq("send", "To:b: two", cwd=inner)
    assert [message["from"] for message in world.history()] == ["a", "inner"]


def test_odd_slugs_each_get_their_own_mail(inside):
    slugs = [
        "vue.js",
        "my repo",
        "no",
        "1.10",
        "API",
        "api",
        "x/api",
        ".hid",
        "..",
        "a:b",
        "a,b",
        "@all",
        "%61",
        "Grüße",
    ]
    for number, slug in enumerate(slugs):
        inside.add_repo(slug, f"odd{number}")
    for slug in slugs:
        post.send(f"for {slug}", sender=slug, to=slug)
    assert len({path.name.casefold() for path in (inside.state / "spool").iterdir()}) == len(slugs)
    (inside.state / "ledger.jsonl").unlink()
    assert [status["repo"] for status in inside.json("status")["repos"]] == sorted(slugs)
    assert [post.read(slug) for slug in slugs] == [[f"for {slug}"] for slug in slugs]


def test_a_slug_that_cannot_be_addressed_is_refused_with_the_fix(world):
    world.add_repo("tab\there", "tabbed")
    assert "gita rename" in world.tamq("send", "--from", "tab\there", "To:b: hi", code=1).stderr


@pytest.mark.parametrize("locale", [{"LC_ALL": "C"}, {"LANG": ""}], ids=["C", "unset"])
def test_the_locale_makes_no_difference(world, locale):
    world.add_repo("größe")
    world.tamq("send", "--from", "a", "To:größe: Grüße 日本語", env=locale)
    assert "Grüße 日本語" in world.tamq("history", env=locale).stdout
    assert "Grüße 日本語" in world.tamq("capture", env=locale).stdout
    assert world.tamq("inbox", "--repo", "größe", env=locale).stdout == "From:a: Grüße 日本語\n"


def test_groups_of_the_real_gita(world):
    for slug in ("c", "d"):
        subprocess.run(["git", "init", "-q", world.root / slug], check=True, env=world.env)
        world.run("gita", "add", str(world.root / slug))
    for slug in ("a", "b"):
        subprocess.run(["git", "init", "-q", world.repos[slug]], check=True, env=world.env)
    world.run("gita", "rename", "d", "my repo")
    world.run("gita", "group", "add", "a", "b", "c", "-n", "team")
    ids = world.send("one", to="@team").split()
    world.send("two", to="my repo, @team,b")
    assert [(message["to"], message["body"]) for message in world.history()] == [
        ("b", "one"), ("c", "one"), ("my repo", "two"), ("b", "two"), ("c", "two"),
    ]  # fmt: skip
    world.tamq("inbox", "--repo", "b")
    assert [world.inspect(message_id)["state"] for message_id in ids] == ["injected", "pending"]
    assert "Did you mean '@team'" in world.tamq("send", "--from", "a", "To:b,@tema: x", code=1).stderr
    assert len(world.history()) == 5


def test_a_key_sends_once_for_each_pair_of_repos(inside):
    inside.add_repo("c")
    first = inside.send("deploy", "--key", "k")
    post.read()
    assert inside.send("deploy", "--key", "k") == first
    both = inside.send("deploy", "--key", "k", to="b,c").split()
    assert both[0] == first != post.send("deploy", sender="c", key="k")
    assert first in inside.tamq("send", "--from", "a", "--key", "k", "To:b: other", code=1).stderr
    inside.tamq("purge", first)
    assert inside.send("deploy", "--key", "k") == first
    assert [(message.sender, message.to) for message in post.messages()] == [("a", "b"), ("a", "c"), ("c", "b")]
    assert not list(inside.state.glob("spool/*/tmp/*"))


def test_racing_repeats_of_a_key_send_once(world):
    racers = [world.spawn("send", "--from", "a", "--key", "k", "To:b: deploy") for _ in range(8)]
    results = {(*racer.communicate(), racer.returncode) for racer in racers}
    assert results == {(world.history()[0]["id"] + "\n", "", 0)}
    assert world.bodies() == ["deploy"]


def test_one_bad_spool_refuses_only_its_own_mail(inside):
    store = Store()
    (inside.state / "spool").mkdir()
    (inside.state / "spool/a").write_text("in the way")
    drafts = [accept.Draft("a", f"{to}: hi", Origin.WORKER) for to in "ab"]
    refused, (sent,) = accept.accept(store, Settings(), drafts)
    assert isinstance(refused, TamqError) and [message.id for message in post.messages()] == [sent.id]


def test_everything_is_owner_only_whatever_the_umask(world):
    world.state.mkdir(parents=True, mode=0o755)
    commands = "tamq ask --from a --timeout 0 'To:b: q'; tamq inbox --repo b; tamq purge --older-than 0"
    world.run("sh", "-c", f"umask 0; {commands}; tamq send --from a 'To:b: hi'")
    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in [world.state, *world.state.rglob("*")]}
    assert len(modes) > 10 and not [path for path, mode in modes.items() if mode & 0o77]


def test_a_shared_folder_keeps_its_mode(world):
    world.home.chmod(0o755)
    world.tamq("send", "--from", "a", "To:b: hi", env={"TAMQ_STATE_DIR": str(world.home)})
    assert stat.S_IMODE(world.home.stat().st_mode) == 0o755


def test_a_send_imports_nothing_heavy(world):
    world.send("the settings are parsed once")
    log = world.run(sys.executable, "-X", "importtime", str(BIN / "tamq"), "send", "--from", "a", "To:b: hi").stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "tamq_hooks.mail.accept" in imported
    assert not imported & {"yaml", "sqlite3", "filelock", "rich", "email", "subprocess", "dataclasses", "shutil"}
