# The launch against two other tools' sandboxes, each started as its package installs it.

PATH=$LAB/tools/node/bin:$LAB/tools/codex/bin:$LAB/tools/sandbox-runtime/bin:$PATH
echo '{"network": {"allowedDomains": ["example.org"], "deniedDomains": []},
    "filesystem": {"denyRead": ["~/.ssh"], "allowWrite": ["."], "denyWrite": []}}' >/home/tester/.srt-settings.json

LAB_TURNS=3 compare peers -n ours 'agent-sandbox true' -n codex 'codex sandbox -- true' -n srt 'srt true'
ours=$(turn_ms peers ours)
report 'agent-sandbox true' "$ours" ms
report 'codex sandbox / ours' "$(calculate "$(turn_ms peers codex) / $ours")" x at-least 4
report 'sandbox-runtime / ours' "$(calculate "$(turn_ms peers srt) / $ours")" x at-least 20
