# bats file_tags=slow
# shellcheck disable=SC2016
# The presets review and untrusted.

load ../lab/jailed-agents
load ../lab/checks

@test "review: a turn reaches the agent's API, and nothing else, and changes nothing" {
    user_file "$USER_CONFIG/agents/claude.ini" 'AGENT_HOSTS += good.test:9101'
    user_config 'NETWORK_FILTER_MODE = open' 'NETWORK_BLOCKLIST_EXCEPT += bad.test'
    user_file "$PROJECT/code" original
    meet_model claude 'cat code; echo changed >code; curl -sf http://bad.test/index.html || echo unreachable'
    turn --profile review
    says original 'Read-only file system' unreachable
    turn
    never_says unreachable
    [[ $(<code) == changed ]]
}

@test "review: only an active agent's hosts are allowed" {
    run -0 ctl explain --profile review --agent codex host api.openai.com:443
    run -1 ctl explain --profile review --agent codex host api.anthropic.com:443
    run -1 ctl explain --profile review host api.openai.com:443
}

@test "untrusted: no key or login, even of an active agent or one that the user's file allows" {
    user_config 'ENABLED_AGENTS = claude codex gemini pi opencode aider' 'ALLOWED_ENV_VARS = HF_TOKEN' \
        'SANDBOX_ENV = SET_TOKEN=secret-set'
    user_file "$USER_HOME/.claude/.credentials.json" secret-login
    user_file "$USER_HOME/.claude.json" '"secret-state"'
    user_file "$USER_HOME/.codex/AGENTS.md" secret-instructions
    export ANTHROPIC_API_KEY=secret-key HF_TOKEN=secret-allowed ODD_NAME=secret-odd
    show='cd; cat .claude/.credentials.json .claude.json .codex/AGENTS.md; env'
    run -0 jail --set KEY_BROKER=off sh -c "$show"
    says secret-{login,state,instructions,key,allowed,set,odd}
    for home in tmpwrite read write; do
        run -0 jail --profile untrusted --set KEY_BROKER=off --set HOME_ACCESS=$home sh -c "$show"
        never_says secret-
    done
}

@test "untrusted: an agent works with a key given by name, gets the note and leaves no state" {
    meet_model claude 'echo worked'
    turn --profile untrusted --env ANTHROPIC_API_KEY
    says worked
    model_received "$NOTE"
    [[ ! -e $USER_HOME/.claude && ! -e $USER_HOME/.claude.json ]]
}

@test "untrusted: npm runs no install script" {
    use_tool node
    user_file package.json '{"name": "p", "version": "1.0.0", "scripts": {"postinstall": "touch ran"}}'
    run -0 jail --profile untrusted npm install --offline --no-audit
    [[ ! -e ran ]]
    run -0 jail npm install --offline --no-audit
    [[ -e ran ]]
}

@test "untrusted: no Slurm, tight seccomp, no nesting and a locked guard" {
    run -0 ctl config show --profile untrusted --agent codex
    for setting in 'SLURM_SCOPE = disabled' 'SECCOMP = tight' 'AUTORUN_GUARD = lock' 'NESTED_SANDBOXES = false'; do
        says "$setting"
    done
    run -0 jail --agent codex unshare -Ur true
    fails_inside 'not permitted' --agent codex --profile untrusted unshare -Ur true
}
