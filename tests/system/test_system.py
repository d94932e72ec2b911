"""Syncing and installing as macOS does them."""

import errno
import fcntl
import os
import subprocess

import pytest

from tamq_hooks.store import files
from tests.support.world import ROOT


@pytest.fixture
def syncs(monkeypatch):
    calls = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda fd, command: calls.append(command))
    monkeypatch.setattr(os, "fsync", lambda fd: calls.append("fsync"))
    return calls


def failing(code):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    return fail


def test_a_file_and_its_folder_get_the_full_sync(syncs, tmp_path):
    files.replace(str(tmp_path / "file"), b"text", durable=True)
    assert syncs == [51, 51]


def test_a_file_system_without_it_gets_fsync(syncs, tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "fcntl", failing(errno.ENOTSUP))
    files.sync(str(tmp_path))
    assert syncs == ["fsync"]


def test_a_failing_disk_is_not_hidden_by_fsync(syncs, tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "fcntl", failing(errno.EIO))
    with pytest.raises(OSError, match="Input/output"):
        files.sync(str(tmp_path))


def test_homebrew_is_asked_for_tpm_by_its_own_name(tmp_path):
    (tmp_path / "sh").symlink_to("/bin/sh")
    for name, script in {"brew": f'echo "$@" >>{tmp_path}/asked', "id": "echo 501"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": str(tmp_path), "HOMEBREW_PREFIX": str(tmp_path)}
    command = [ROOT / "scripts/need.sh", "tmux-plugin-manager"]
    subprocess.run(command, env=environment, check=True)
    (tmp_path / "share/tpm").mkdir(parents=True)
    subprocess.run(command, env=environment, check=True)
    assert (tmp_path / "asked").read_text() == "install tpm\n"
