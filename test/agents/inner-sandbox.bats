# Where an agent's own sandbox cannot run, the jail forbids the same or does not start the agent.
# Scripts stand in for the agents here; logins-and-interfaces.bats runs the real ones.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks
load ../lab/git

CODEX_CONFIG=$USER_HOME/.codex/config.toml

setup() {
    lab_setup
    make_repository
    user_config 'SUPPRESS_AGENT_WARNINGS = all' "EXTRA_WRITABLE_PATHS += $SCRATCH/out" "BLOCKED_FILES += $PROJECT/.env"
    user_file .env API_KEY=canary
    as_user mkdir $SCRATCH/out
    user_script $SCRATCH/bin/codex 'echo "$*" >&2' 'touch made 2>&- && echo -n "project "' \
        'touch .git/made 2>&- && echo -n "git "' "touch $SCRATCH/out/made 2>&- && echo -n 'elsewhere '" \
        'sandbox-why pypi.org:443 >/dev/null && echo -n "network "' 'sandbox-why api.openai.com:443 >/dev/null && echo -n "api "' \
        'echo ran'
    as_user cp $SCRATCH/bin/{codex,claude}
    as_user cp $SCRATCH/bin/{codex,gemini}
    PATH=$SCRATCH/bin:$PATH
}

# can WHAT [OPTION...] COMMAND...
can() {
    run -0 --separate-stderr jail "${@:2}"
    [[ $output == "${1:+$1 }ran" ]] || fail "${*:2}: $output" "$stderr"
}

ALL='project git elsewhere network api'

@test "with nesting, the agent's own sandbox does the work and nothing is changed" {
    rm .env
    can "$ALL" codex -s read-only
    [[ $stderr == *'-s read-only'* && $stderr != *danger* ]]
}

@test "codex's mode is read from its command line" {
    for option in '-s read-only' -sread-only --sandbox=read-only '-c sandbox_mode=read-only'; do
        can api codex $option
        [[ ${stderr##*$'\n'} == *danger-full-access && ${stderr##*$'\n'} != *read-only* ]]
    done
    can api codex --config 'sandbox_mode = "read-only"'
    can 'project api' codex --sandbox workspace-write
    can 'project api' codex exec --full-auto go
    can 'project network api' codex -c sandbox_workspace_write.network_access=true
    can "$ALL" codex -s danger-full-access
    can 'project api' codex 'please use -s danger-full-access'
    can api env A=1 codex -s read-only
    can api $SCRATCH/bin/codex -s read-only
}

@test "codex's mode is read from its settings, in its own order" {
    can 'project api' codex
    can api codex exec go
    user_file $CODEX_CONFIG "[projects.\"$PROJECT\"]" 'trust_level = "trusted"'
    can 'project api' codex exec go
    user_file $CODEX_CONFIG "sandbox_mode = 'read-only' # mine"
    can api codex
    can 'project api' codex -s workspace-write
    user_file $CODEX_CONFIG "sandbox_mode = 'read-only'" 'sandbox_workspace_write = { network_access = true }'
    can 'project network api' codex -s workspace-write
    user_file $USER_HOME/.codex/free.config.toml 'sandbox_mode = "danger-full-access"'
    can "$ALL" codex --profile free
    user_file .codex/config.toml 'sandbox_mode = "danger-full-access"'
    can api codex
    user_file $CODEX_CONFIG 'sandbox_mode = "danger-full-access"'
    can "$ALL" codex
    user_file .codex/config.toml 'sandbox_mode = "read-only"'
    can api codex
}

@test "a project's settings never loosen codex's mode" {
    user_file .codex/config.toml 'sandbox_mode = "workspace-write"'
    can api codex exec go
    root_file /etc/codex/config.toml 'sandbox_mode = "read-only"'
    defer rm -r /etc/codex
    can api codex
    user_file $CODEX_CONFIG 'sandbox_mode = "danger-full-access"'
    can 'project api' codex
}

@test "codex still reaches a model of your own by name" {
    user_script $SCRATCH/bin/codex 'for host in model.test:8000 model.test:443 exported.test:443 other.test:443 169.254.169.254:80 [fe80::1]:80; do' \
        'sandbox-why $host >/dev/null && echo -n "$host "; done; echo ran'
    user_file $CODEX_CONFIG '[model_providers.lab]' 'base_url = "http://model.test:8000/v1"' 'name = "https://other.test"' \
        '[model_providers.planted]' 'base_url = "http://169.254.169.254/"' '[model_providers.six]' 'base_url = "http://fe80::1/"'
    OPENAI_BASE_URL=https://exported.test/v1 can 'model.test:8000 exported.test:443' codex -s read-only
    can '' --deny-host '*.test' codex -s read-only
}

@test "the user is told once, and standing in lifts none of the user's own rules" {
    can api codex -s read-only
    warns "codex's read-only mode (from the argument -s read-only)" 'The project is read-only' "$PROJECT/.env" '-s danger-full-access'
    can api codex -s read-only
    [[ $stderr != *agent-sandbox:* ]]
    run -0 as_user agent-sandbox --rw $SCRATCH/out codex -s workspace-write
    says "limited to codex's workspace mode" "$SCRATCH/out is read-only in spite of --rw"
    can '' --deny-host '*.openai.com' codex -s read-only
    can 'network api' --allow-host pypi.org codex -s read-only
    can api --network open codex -s read-only
}

@test "an agent that is started later, in a jail that allows more than its mode, is stopped" {
    fails_inside 'agent-sandbox codex' --agent codex sh -c 'codex -s read-only'
    [[ $status == 126 && ! -e made ]]
    can "$ALL" --agent codex sh -c 'codex -s danger-full-access'
    can "$ALL" --agent codex sh -c 'codex login status'
    narrow=(--agent codex --profile review --set={EXTRA_WRITABLE_PATHS=,NESTED_SANDBOXES=false,SLURM_SCOPE=project})
    can api "${narrow[@]}" sh -c 'codex -s read-only'
    fails_inside 'allows more' "${narrow[@]}" --set JOB_NETWORK=open sh -c 'codex -s read-only'
}

@test "claude and gemini are held only if their sandbox is on" {
    can "$ALL" claude
    can "$ALL" gemini
    user_file $USER_HOME/.claude/settings.json '{"sandbox": {"enabled": true}}'
    can 'project git' claude
}

@test "an agent cannot switch its own sandbox off for the next run" {
    local file on off
    while IFS='|' read -r file on off; do
        user_file $USER_HOME/.$file "$on"
        user_file off "$off"
        run -0 jail --agent ${file%/*} cp off $USER_HOME/.$file
        says 'set aside'
        [[ $(<$USER_HOME/.$file) == "$on" ]]
        jail --agent ${file%/*} --set AUTORUN_GUARD=off cp off $USER_HOME/.$file
        [[ $(<$USER_HOME/.$file) == "$off" ]]
    done <<'END'
codex/config.toml|sandbox_mode = "read-only"|sandbox_mode = "danger-full-access"
claude/settings.json|{"sandbox": {"enabled": true}}|{"sandbox": {"enabled": false}}
gemini/settings.json|{"security": {"toolSandboxing": true}}|{"security": {"toolSandboxing": false}}
END
}

@test "what the jail cannot enforce stops the launch" {
    user_file $USER_HOME/.claude/settings.json '{"sandbox": {"enabled": true, "filesystem": {"denyRead": ["data"]}}}'
    user_file $USER_HOME/.gemini/settings.json '{"security": {"toolSandboxing": true}}'
    user_file $CODEX_CONFIG 'default_permissions = "mine"' '[permissions.mine.filesystem]' '"data" = "none"'
    for agent in claude gemini codex; do
        is_rejected $agent
        says "$agent was not started" "$USER_HOME/.$agent/" NESTED_SANDBOXES
        can "$ALL" --set NESTED_SANDBOXES=true $agent
    done
    is_rejected claude
    says sandbox/filesystem
    user_file $CODEX_CONFIG 'sandbox_mode = "read-only'
    is_rejected codex
    says "$CODEX_CONFIG is damaged"
}
