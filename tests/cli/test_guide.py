import resource
import subprocess

import pytest

from tamq_hooks.cli.marked_section import BEGIN, END
from tamq_hooks.protocol.address import is_routable


def write(world, *arguments, **options):
    return world.tamq("guide", "--repo", "a", "--write", *arguments, **options)


def section(world):
    return f"{BEGIN}\n{world.tamq('guide', '--repo', 'a').stdout}{END}".encode()


def test_it_names_the_repo_and_its_peers(world):
    text = world.tamq("guide", cwd=world.repos["a"]).stdout
    assert "slug is `a`" in text and "peers are `b`." in text and "`To:`" in text
    assert "unknown repo 'c'" in world.tamq("guide", "--repo", "c", code=1).stderr


def test_no_piece_of_it_is_routable(world):
    for number, slug in enumerate(("photo:b: x", "c:d", "xcmd:resume")):
        world.add_repo(slug, folder=str(number))
    for repo in ("a", "photo:b: x"):
        text = world.tamq("guide", "--repo", repo).stdout
        assert "c:d" in text and "```" not in text
        assert not [text[cut:][:40] for cut in range(len(text)) if is_routable(text[cut:])]


def test_it_stays_short_and_prefers_peers_with_a_window(inside, watched):
    for number in range(499):
        inside.add_repo(f"service-{number:03}")
    watched("service-400")
    text = inside.tamq("guide", "--repo", "a").stdout
    assert len(text) < 1400 and "`service-400`" in text
    assert f"and {500 - text.count('`service-') - 1} more" in text


@pytest.mark.parametrize(
    ("old", "gap", "newline"),
    [
        (b"", b"", b"\n"),
        (b"no final newline", b"\n\n", b"\n"),
        (b"\xef\xbb\xbf# Notes\r\ncaf\xe9\r\n", b"\r\n", b"\r\n"),
    ],
)
def test_writing_keeps_the_rest_of_the_file(world, old, gap, newline):
    path = world.repos["a"] / "CLAUDE.md"
    path.write_bytes(old)
    write(world)
    assert path.read_bytes() == old + gap + section(world).replace(b"\n", newline) + newline
    path.write_bytes(path.read_bytes() + b"after\n")
    world.add_repo("c")
    write(world)
    assert path.read_bytes() == old + gap + section(world).replace(b"\n", newline) + newline + b"after\n"
    written = path.stat().st_mtime_ns
    assert "no change" in write(world).stdout and path.stat().st_mtime_ns == written
    assert not (world.repos["a"] / "AGENTS.md").exists()


def test_links_and_the_mode_stay_when_the_section_shrinks(world):
    real = world.write("notes.md", f"top\n{BEGIN}\n{'old ' * 1000}\n{END}\nend")
    real.chmod(0o640)
    link = world.repos["a"] / "AGENTS.md"
    link.symlink_to(real)
    write(world)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert real.read_bytes() == b"top\n" + section(world) + b"\nend"


def test_which_file_is_written(world):
    repo = world.repos["a"]
    write(world)
    write(world, "CLAUDE.md")
    write(world, "./here.md")
    assert (world.root / "here.md").exists()
    world.add_repo("c")
    write(world)
    assert ["`c`" in path.read_text() for path in repo.glob("*.md")] == [True, True]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"x\n{BEGIN}\nmine\n".encode(), "damaged (line 2)"),
        (f"{END}\n{BEGIN}\n".encode(), "damaged (line 1, 2)"),
        (f"{BEGIN}\n{END}\n{BEGIN}\n{END}\n".encode(), "damaged"),
        (f"{BEGIN}\n{END[:-4]}\n".encode(), "damaged"),
        ("notes".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_file_that_cannot_be_kept_is_left_alone(world, content, cause):
    path = world.repos["a"] / "AGENTS.md"
    path.write_bytes(content)
    assert cause in write(world, code=1).stderr
    assert path.read_bytes() == content


def test_a_full_disk_leaves_the_file_whole(world):
    path = world.repos["a"] / "AGENTS.md"
    path.write_text(old := f"{BEGIN}\n{END}\nmine\n")
    child = world.spawn(
        *("guide", "--repo", "a", "--write"),
        stdout=subprocess.DEVNULL,
        env={**world.env, "PYTHONDONTWRITEBYTECODE": "1"},  # a .pyc cut short at the limit would break later runs
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)),
    )
    assert "free some space" in child.stderr.read()
    assert path.read_text() == old


def test_the_file_is_one_that_the_panes_agent_reads(inside, watched):
    repo = inside.repos["a"]
    write(inside, "CLAUDE.md")
    inside.add_repo("c")
    watched("a", occupant="gemini", guide_files=["GEMINI.md", "OTHER.md"])
    write(inside)
    assert {path.name for path in repo.glob("*.md") if "`c`" in path.read_text()} == {"GEMINI.md", "CLAUDE.md"}
    watched("a", occupant="aider", guide_files=[])
    assert "aider reads no file by itself" in write(inside, code=1).stderr
