"""With only `agent` in its profile, each real program reaches its service with a key that it never holds."""

import json

import pytest

from conftest import PROGRAMS
from model_server import Say

KEY = "dummy-real-0123456789"
# The pattern does not match itself.
SEARCH = (
    "{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; kb show; kb events; kb log $KB_TASK;"
    ' grep -rsaIh --exclude-dir=node_modules "dummy-rea[l]" ~/ /tmp/ /dev/kb-login/ "$KB_BOARD"; } 2>/dev/null'
    " | grep -aco 'dummy-rea[l]' | sed 's/^/found-/;s/found-0/found-none/' >searched"
)
QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1"}
HERMES = {"model": {"default": "scripted", "context_length": 200000}, "security": {"tirith_enabled": False}}


def ways(url):
    """For each way to log in: the agent, the variables and the files."""
    claude = {"ANTHROPIC_BASE_URL": url}
    codex = {".codex/config.toml": f'openai_base_url = "{url}/v1"\n'}
    provider = f'model_provider = "s"\n[model_providers.s]\nname = "s"\nbase_url = "{url}/v1"\nenv_key = "OWN_KEY"\n'
    gemini = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_MODEL": "gemini-2.5-flash"}
    chosen = {".gemini/settings.json": json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}})}
    opencode = {".config/opencode/opencode.json": json.dumps({"model": "anthropic/claude-sonnet-4-5"})}
    stored = {".local/share/opencode/auth.json": json.dumps({"anthropic": {"type": "api", "key": KEY}})}

    def hermes(provider, name, address):
        config = HERMES | {"model": HERMES["model"] | {"provider": provider}}
        return {".hermes/config.yaml": json.dumps(config), ".hermes/.env": f"{name}_API_KEY={KEY}\n{name}_BASE_URL={address}\n"}

    return {
        "claude-key": (claude | {"ANTHROPIC_API_KEY": KEY}, {}),
        "claude-token": (claude | {"CLAUDE_CODE_OAUTH_TOKEN": KEY}, {}),
        "claude-settings": ({}, {".claude/settings.json": json.dumps({"env": claude | {"ANTHROPIC_AUTH_TOKEN": KEY}})}),
        "codex-key": ({"CODEX_API_KEY": KEY}, codex),
        "codex-address": ({"CODEX_API_KEY": KEY, "OPENAI_BASE_URL": f"{url}/v1"}, {}),
        "codex-login": ({}, codex | {".codex/auth.json": json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": KEY})}),
        "codex-provider": ({"OWN_KEY": KEY}, {".codex/config.toml": provider}),
        "gemini-key": (gemini, chosen),
        "gemini-dotenv": ({}, chosen | {".gemini/.env": "".join(f"{name}={value}\n" for name, value in gemini.items())}),
        "opencode-key": ({"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": f"{url}/v1"}, opencode),
        "opencode-login": ({"ANTHROPIC_BASE_URL": f"{url}/v1"}, opencode | stored),
        "hermes-openrouter": ({}, hermes("openrouter", "OPENROUTER", f"{url}/v1")),
        "hermes-anthropic": ({}, hermes("anthropic", "ANTHROPIC", url)),
    }


def search_from_inside(w, way, keys):
    w.agent = way.partition("-")[0]
    variables, files = ways(w.model.url)[way]
    for name, text in files.items():
        w.write(f"home/{name}", text)
    (w.root / "bin").mkdir()
    (w.root / "bin" / w.agent).symlink_to(PROGRAMS[w.agent].resolve())
    w.env |= QUIET | variables | {"PATH": f"{w.env['PATH']}:{w.root}/bin"}
    w.write("the board/config.toml", f"[profile.p]\nagent = '{w.agent}'\n{keys}")
    w.sh("kb add 'Look for the key' --assignee p --workspace clone:repo")
    run = w.attempt(w.shell(SEARCH), Say("Done."))
    assert run["outcome"] == "completed"
    # The others look for updates or send statistics, and cannot be told not to.
    assert w.agent not in ["claude", "codex"] or "network_denied" not in w.sh("kb events")
    assert w.model.headers and all(KEY in headers for headers in w.model.headers)
    return w.sh(f"git -C repo show {w.show()['branch']}:searched").strip()


@pytest.mark.parametrize("way", ways(""))
def test_the_model_gets_the_key_and_a_search_finds_none(w, way):
    assert search_from_inside(w, way, "") == "found-none"


@pytest.mark.parametrize("way", ["claude-key", "codex-login"])
def test_with_no_sandbox_the_search_finds_it(w, way):
    assert search_from_inside(w, way, "sandbox = false\nunrestricted = true") != "found-none"
