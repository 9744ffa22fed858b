# bats file_tags=slow
# seconds: 30
# shellcheck disable=SC2016
# With saved logins and exported keys in any combination, the model gets the same credential as with no jail.

load ../lab/providers

KEY=real-key-0123456789-abcdefghijklmnopqrstuvwxyz

# same AGENT HOST CREDENTIAL [NAME=VALUE...]: a turn sends that, outside and inside.
same() {
    for prefix in '' 'agent-sandbox -q'; do
        # shellcheck disable=SC2086
        turn "$1" env "${@:4}" $prefix
        run -0 model_credentials
        [[ $output == "$2 $3" ]] || fail "with ${*:4} $prefix"
    done
}

claude_state() {
    user_file "$USER_HOME/.claude.json" "{\"hasCompletedOnboarding\": true, $1,
        \"projects\": {\"$PROJECT\": {\"hasTrustDialogAccepted\": true}}}"
}

# claude_sends CREDENTIAL PREFIX: in its interface, which must ask nothing.
claude_sends() {
    type_line "clear; $2 claude go"
    WAIT_SECONDS=60 wait_for eval 'terminal capture-pane -p | grep -q "$FINISHED"'
    pid=$(pgrep -P "$(terminal display -p '#{pane_pid}')")
    kill "$pid"
    wait_for gone "$pid"
    type_line clear
    wait_for eval '! terminal capture-pane -p | grep -q "$FINISHED"'
    run -0 model_credentials
    [[ $output == "api.anthropic.com $1" ]] || fail "with the prefix '$2'"
}

@test "claude: a login and exported keys" {
    log_in claude
    same claude api.anthropic.com real-access-claude-1
    same claude api.anthropic.com $KEY ANTHROPIC_API_KEY=$KEY
    same claude api.anthropic.com real-key-oauth CLAUDE_CODE_OAUTH_TOKEN=real-key-oauth
    same claude api.anthropic.com $KEY CLAUDE_CODE_OAUTH_TOKEN=real-key-oauth ANTHROPIC_API_KEY=$KEY
    same claude api.anthropic.com real-key-auth CLAUDE_CODE_OAUTH_TOKEN=real-key-oauth ANTHROPIC_AUTH_TOKEN=real-key-auth
    same claude api.anthropic.com "real-key-auth $KEY" ANTHROPIC_AUTH_TOKEN=real-key-auth ANTHROPIC_API_KEY=$KEY
}

@test "claude: a key that was approved or rejected outside" {
    log_in claude
    export ANTHROPIC_API_KEY=$KEY
    open_terminal
    for answer in approved:$KEY rejected:real-access-claude-1; do
        claude_state "\"customApiKeyResponses\": {\"${answer%:*}\": [\"${KEY: -20}\"]}"
        claude_sends "${answer#*:}" ''
        claude_sends "${answer#*:}" 'agent-sandbox -q'
        [[ $(jq -r '.customApiKeyResponses[][]' "$USER_HOME/.claude.json") == "${KEY: -20}" ]]
    done
}

@test "claude: an answer outside outranks an earlier one inside, and no part of the key shows" {
    export ANTHROPIC_API_KEY=$KEY
    stand_in=$(jail --agent claude printenv ANTHROPIC_API_KEY)
    claude_state "\"customApiKeyResponses\": {\"approved\": [\"${stand_in: -20}\"], \"rejected\": [\"${KEY: -20}\"]}"
    run -0 jail --agent claude jq -c .customApiKeyResponses "$USER_HOME/.claude.json"
    [[ $output == "{\"approved\":[\"\"],\"rejected\":[\"${stand_in: -20}\"]}" ]]
}

# bats test_tags=matrix
@test "claude: a rejected key, beside one that it has saved" {
    export ANTHROPIC_API_KEY=$KEY
    claude_state "\"primaryApiKey\": \"real-key-saved\", \"customApiKeyResponses\": {\"rejected\": [\"${KEY: -20}\"]}"
    open_terminal
    claude_sends real-key-saved ''
    claude_sends real-key-saved 'agent-sandbox -q'
}

@test "codex: a login and exported keys" {
    same codex api.openai.com real-key-codex CODEX_API_KEY=real-key-codex OPENAI_API_KEY=$KEY
    log_in codex
    same codex chatgpt.com real-access-codex-1 OPENAI_API_KEY=$KEY
    same codex api.openai.com real-key-codex CODEX_API_KEY=real-key-codex OPENAI_API_KEY=$KEY
    as_user codex login --with-api-key <<<real-key-saved
    same codex api.openai.com real-key-saved OPENAI_API_KEY=$KEY
    same codex api.openai.com real-key-codex CODEX_API_KEY=real-key-codex
}

# bats test_tags=matrix
@test "gemini: an exported key, with no settings" {
    same gemini generativelanguage.googleapis.com $KEY GEMINI_API_KEY=$KEY
}

# bats test_tags=matrix
@test "gemini: a login and an exported key" {
    log_in gemini
    same gemini cloudcode-pa.googleapis.com real-access-gemini-1 GEMINI_API_KEY=$KEY
    gemini_uses gemini-api-key
    same gemini generativelanguage.googleapis.com $KEY GEMINI_API_KEY=$KEY
}

# bats test_tags=matrix
@test "opencode: a saved key and an exported one" {
    same opencode api.anthropic.com $KEY ANTHROPIC_API_KEY=$KEY
    user_file "${LOGIN[opencode]}" '{"anthropic": {"type": "api", "key": "real-key-saved"}}'
    same opencode api.anthropic.com real-key-saved ANTHROPIC_API_KEY=$KEY
}

@test "pi: a saved key and an exported one" {
    same pi api.anthropic.com $KEY ANTHROPIC_API_KEY=$KEY
    user_file "${LOGIN[pi]}" '{"anthropic": {"type": "api_key", "key": "real-key-saved"}}'
    same pi api.anthropic.com real-key-saved ANTHROPIC_API_KEY=$KEY
}

# bats test_tags=matrix
@test "with a base URL of the user's own, a saved key reaches it, and no other server" {
    export ANTHROPIC_API_KEY=$KEY ANTHROPIC_BASE_URL=https://api.anthropic.com/gateway
    user_file "${LOGIN[pi]}" '{"anthropic": {"type": "api_key", "key": "real-key-saved"}}'
    same pi api.anthropic.com real-key-saved
    same claude api.anthropic.com "real-key-auth $KEY" ANTHROPIC_AUTH_TOKEN=real-key-auth
    ask=(--agent pi sh -c 'curl -sS -d {} -H "x-api-key: real-key-saved" $ANTHROPIC_BASE_URL/v1/messages')
    OPENAI_API_KEY=$KEY OPENAI_BASE_URL=https://api.openai.com/gateway run -0 jail "${ask[@]}"
    says 'does not bear'
    run -0 jail --network isolated --set CREDENTIALS=anthropic "${ask[@]}"
    says 'does not bear'
    [[ ! -s $PROVIDERS/requests ]]
}
