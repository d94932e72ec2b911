"""Spots credentials that cannot be anything else. Guessing would refuse ordinary hashes and ids."""

import re

# A plain substring comes first, so that most messages compile no pattern at all.
_FORMATS = (
    ("a private key", "PRIVATE KEY", r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"),
    ("an AWS access key", "IA", r"\bA[KS]IA[A-Z0-9]{16}\b"),
    ("a GitHub token", "gh", r"\bgh[pousr]_[A-Za-z0-9]{36}"),
    ("a GitHub token", "github_pat_", r"\bgithub_pat_\w{50}"),
    ("a GitLab token", "glpat-", r"\bglpat-[\w-]{20}"),
    ("a Slack token", "xox", r"\bxox[abeprs]-\d{6,20}-[\w-]{10}"),
    ("an Anthropic key", "sk-ant-", r"\bsk-ant-[a-z]{3,8}\d\d-[\w-]{20}"),
    ("an OpenAI key", "sk-", r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{32}|[A-Za-z0-9]{40})"),
    ("a Stripe key", "k_live_", r"\b[sr]k_live_[A-Za-z0-9]{20}"),
    ("a Google API key", "AIza", r"\bAIza[\w-]{35}"),
    ("a JSON web token", ".eyJ", r"(?<![\w-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20}"),
    ("an npm token", "npm_", r"\bnpm_[A-Za-z0-9]{36}"),
    ("a PyPI token", "pypi-AgE", r"\bpypi-AgE[\w-]{50}"),
    ("a Hugging Face token", "hf_", r"\bhf_[A-Za-z]{34}\b"),
)


def credential_in(text: str) -> str | None:
    """The kind of credential that the text holds, if any."""
    return next((kind for kind, sign, pattern in _FORMATS if sign in text and re.search(pattern, text)), None)
