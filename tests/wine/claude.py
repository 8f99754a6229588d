"""Stands in for `claude plugin ...`, as the real Claude Code does not run under Wine."""

import json
import os
import sys
from pathlib import Path

STATE = Path(os.environ["CLAUDE_CONFIG_DIR"], "plugins", "stand-in.json")
state = json.loads(STATE.read_text()) if STATE.exists() else {"marketplaces": [], "plugins": []}
match sys.argv[1:]:
    case ["plugin", "list", "--json"]:
        print(json.dumps(state["plugins"]))
    case ["plugin", "marketplace", "list", "--json"]:
        print(json.dumps(state["marketplaces"]))
    case ["plugin", "marketplace", "add", folder]:
        state["marketplaces"] = [{"name": "pull2push", "installLocation": os.path.abspath(folder)}]
    case ["plugin", "marketplace", "remove", "pull2push"]:
        state["marketplaces"] = []
    case ["plugin", "install", "--scope", scope, name]:
        manifest = Path(state["marketplaces"][0]["installLocation"], ".claude-plugin", "plugin.json")
        version = json.loads(manifest.read_bytes())["version"]
        state["plugins"] = [{"id": name, "scope": scope, "version": version, "enabled": True}]
    case ["plugin", "uninstall", "--scope", _, _]:
        state["plugins"] = []
    case words:
        sys.exit(f"the stand-in does not know {words}")
STATE.parent.mkdir(exist_ok=True)
STATE.write_text(json.dumps(state))
