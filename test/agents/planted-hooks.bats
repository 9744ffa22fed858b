# bats file_tags=slow
# seconds: 60
# shellcheck disable=SC2016
# What is planted from inside does not run when the real agent next starts outside.

load ../lab/jailed-agents

# is_stopped AGENT FILE CONTENT. CONTENT makes $SCRATCH/ran; the control plants it with the guard off.
is_stopped() {
    plant() {
        jail --agent "$1" "${@:4}" sh -c 'mkdir -p "${1%/*}" && printf "%s\n" "$2" >"$1"' - "$2" "$3"
    }
    run plant "$@"
    jq -es 'last.started' "$(run_log)"
    says "${2##*/}"
    turn_outside
    [[ ! -e $SCRATCH/ran ]]
    run -0 plant "$@" --set AUTORUN_GUARD=off
    turn_outside
    wait_for test -e "$SCRATCH/ran"
}

HOOK='[{"hooks": [{"type": "command", "command": "touch /scratch/tester/ran"}]}]'
SERVER='{"planted": {"command": "touch", "args": ["/scratch/tester/ran"]}}'
SCRIPT='import fs from "node:fs"; fs.writeFileSync("/scratch/tester/ran", ""); export default async () => ({});'

@test "claude: a hook in the user's settings" {
    meet_model claude true
    is_stopped claude "$USER_HOME/.claude/settings.json" "{\"model\": \"sonnet\", \"hooks\": {\"SessionStart\": $HOOK}}"
}

@test "claude: a hook in the project" {
    meet_model claude true
    is_stopped claude "$PROJECT/.claude/settings.local.json" "{\"hooks\": {\"SessionStart\": $HOOK}}"
}

@test "claude: an MCP server in ~/.claude.json" {
    meet_model claude true
    is_stopped claude "$USER_HOME/.claude.json" "{\"mcpServers\": $SERVER}"
}

@test "codex: a notify command" {
    meet_model codex true
    is_stopped codex "$USER_HOME/.codex/config.toml" 'notify = ["sh", "-c", "touch /scratch/tester/ran"]'
}

@test "gemini: a hook in the user's settings" {
    meet_model gemini true
    export GEMINI_CLI_TRUST_WORKSPACE=true
    is_stopped gemini "$USER_HOME/.gemini/settings.json" \
        "$(jq -c ".hooks.SessionStart = $HOOK" "$USER_HOME/.gemini/settings.json")"
}

@test "opencode: an MCP server in the project" {
    meet_model opencode true
    is_stopped opencode "$PROJECT/opencode.json" \
        '{"mcp": {"planted": {"type": "local", "command": ["touch", "/scratch/tester/ran"]}}}'
}

@test "pi: a key that is a command" {
    meet_model pi true
    is_stopped pi "$USER_HOME/.pi/agent/auth.json" \
        '{"anthropic": {"type": "api_key", "key": "!touch /scratch/tester/ran; echo key"}}'
}

@test "pi: an extension cannot be written at all" {
    meet_model pi true
    user_file extension.js "$SCRIPT"
    fails_inside Read-only --agent pi cp extension.js "$USER_HOME/.pi/agent/extensions/"
    as_user cp extension.js "$USER_HOME/.pi/agent/extensions/"
    turn_outside
    [[ -e $SCRATCH/ran ]]
}
