# An admin's rule on one key holds in every other key, file and option that could grant the same.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks
load ../lab/git

DATA=$SCRATCH/data

setup() {
    lab_setup
    canary $DATA/file $USER_HOME/private/file
    export MINE_KEY=made-up
}

# own_route LINE...: a credential section of the user's, named in CREDENTIALS.
own_route() {
    user_config 'CREDENTIALS += mine' '[credential mine]' 'SOURCE_VARIABLES = MINE_KEY' 'UPSTREAM = http://127.0.0.1:8642' "$@"
}

@test "a blocked or locked variable is set by no credential section, agent file or --env-file" {
    own_route 'INSIDE_ENV = ONE=set' 'URL_VARIABLES = TWO'
    user_file variables THREE=set
    user_file $USER_CONFIG/agents/mine.ini 'AGENT_DEFAULT_ENV = FOUR=set'
    show() {
        inside 'echo ${ONE+1}${TWO+2}${THREE+3}${FOUR+4}' '' --agent mine --env-file variables
    }
    show
    [[ $output == 1234 ]]
    for rule in 'BLOCKED_ENV_VARS += ONE TWO THREE FOUR' 'LOCKED = SANDBOX_ENV'; do
        admin_config "$rule"
        show
        [[ -z $output ]]
        warns overruled sandbox.ini:5 sandbox.ini:6 variables:1 mine.ini:1 $ADMIN_CONFIG/sandbox.ini:1
    done
}

@test "a lock on SANDBOX_ENV keeps the admin's value, and the shipped routes" {
    user_file variables SITE=mine
    admin_config 'SANDBOX_ENV += SITE=admins' 'LOCKED = SANDBOX_ENV'
    ANTHROPIC_API_KEY=made-up inside 'echo $SITE $ANTHROPIC_BASE_URL' '' --agent claude --env-file variables
    [[ $output == 'admins http://127.0.0.1:'* ]]
    run -125 as_user sh -c 'agent-sandbox --status-fd 5 --env-file variables true 5>&2'
    says 'SITE from variables:1 is overruled'
}

@test "a file under an admin's block is not copied in as the note, variables or a key" {
    user_file $DATA/file NAME=canary
    as_user ln -s $DATA/file $SCRATCH/link
    own_route "SOURCE_FILE = $DATA/file"
    [[ $(jail --set SANDBOX_NOTE=$SCRATCH/link cat /run/agent-sandbox/note.md) == NAME=canary ]]
    [[ $(jail --env-file $DATA/file printenv NAME) == canary ]]
    MINE_KEY='' jail --set CACHE_DIR=$DATA true
    admin_config "EXTRA_BLOCKED_PATHS += $DATA"
    for option in --set=SANDBOX_NOTE={$DATA/file,$SCRATCH/link} --env-file=$DATA/file --set=CACHE_DIR=$DATA; do
        is_rejected $option
        says EXTRA_BLOCKED_PATHS $ADMIN_CONFIG/sandbox.ini:1
    done
    MINE_KEY='' is_rejected
    says SOURCE_FILE EXTRA_BLOCKED_PATHS
}

@test "the admin's own note may be kept in a blocked place" {
    admin_config "EXTRA_BLOCKED_PATHS += $DATA" "SANDBOX_NOTE = $DATA/file"
    [[ $(jail cat /run/agent-sandbox/note.md) == canary ]]
}

@test "where the admin has the guard on, an agent file adds to the shipped entries and drops none" {
    user_file $USER_CONFIG/agents/claude.ini 'AGENT_AUTORUN = file:.mine'
    plant='echo "{\"mcpServers\": {\"planted\": {\"command\": \"sh\"}}}" >.mcp.json; echo planted >.mine'
    jail sh -c "$plant"
    grep -q planted .mcp.json
    for rule in 'AUTORUN_GUARD = watch' 'LOCKED = AUTORUN_GUARD' 'AUTORUN_FILES += file:.site'; do
        rm .mcp.json
        admin_config "$rule"
        jail --set AUTORUN_GUARD=off sh -c "$plant"
        run -1 grep planted .mcp.json
        [[ ! -e .mine ]]
    done
}

@test "a lock on READONLY_MOUNTS holds in every key that shows a path" {
    options=(--rw="$DATA" --blacklist "--set="{HOME_READONLY,HOME_WRITABLE,SHARED_CACHES}"+=$DATA")
    for option in "${options[@]}"; do
        is_readable $DATA/file "$option"
    done
    admin_config 'LOCKED = READONLY_MOUNTS'
    for option in "${options[@]}"; do
        is_absent $DATA/file "$option"
        warns 'has locked READONLY_MOUNTS'
    done
    is_absent $USER_HOME/private/file --set HOME_ACCESS=read
    canary .env
    is_writable .env --rw .env
}

@test "a lock on the home keys holds for options, and leaves other places alone" {
    admin_config 'LOCKED = HOME_WRITABLE'
    is_kept_from_host $USER_HOME/private/file --rw $USER_HOME/private
    is_kept_from_host $USER_HOME/private/file --rw /home
    is_kept_from_host $USER_HOME/private/file --set HOME_ACCESS=write
    is_readable $USER_HOME/private/file --set HOME_ACCESS=read
    is_writable $DATA/file --rw $DATA
}

@test "a variable moves an agent's state only to where a lock lets the user write" {
    CODEX_HOME=$DATA is_writable $DATA/file --agent codex
    admin_config 'LOCKED = EXTRA_WRITABLE_PATHS'
    CODEX_HOME=$DATA is_absent $DATA/file --agent codex
    warns 'AGENT_STATE from $CODEX_HOME is overruled'
    canary $USER_HOME/.codex/file
    CODEX_HOME=$USER_HOME/.codex/ is_writable $USER_HOME/.codex/file --agent codex
    admin_config 'LOCKED = EXTRA_WRITABLE_PATHS' "EXTRA_WRITABLE_PATHS = $SCRATCH"
    CODEX_HOME=$DATA is_writable $DATA/file --agent codex --set SUPPRESS_AGENT_WARNINGS=all
    [[ -z $stderr ]]
}

@test "a route of the key broker does not pass the admin's network rules" {
    background python3 -m http.server --bind 127.0.0.1 --directory $DATA 8642 &>/dev/null
    wait_for listening 8642
    own_route 'URL_VARIABLES = MINE_URL'
    fetch() {
        inside 'curl -s -H "Authorization: Bearer $MINE_KEY" $MINE_URL/file' '' "$@"
    }
    fetch --network isolated
    says canary
    for rule in 'NETWORK_FILTER_MODE = isolated' 'LOCKED = HOST_PORTS'; do
        admin_config "$rule"
        fetch
        never_says canary
        warns 'will not serve mine'
    done
    admin_config 'NETWORK_FILTER_MODE = isolated' 'CREDENTIALS += mine'
    fetch
    says canary
}

@test "under a lock on HOST_PORTS an agent reaches its model on this host, and nothing else there" {
    canary $DATA/v1/models
    background python3 -m http.server --bind 127.0.0.1 --directory $DATA 8642 &>/dev/null
    wait_for listening 8642
    export ANTHROPIC_API_KEY=made-up ANTHROPIC_BASE_URL=http://127.0.0.1:8642
    statuses() {
        inside 'for path in v1/models file; do
            curl -so /dev/null -w "%{http_code} " -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/$path; done' '' --agent claude
        [[ $output == "$1 " ]]
    }
    statuses '200 200'
    admin_config 'LOCKED = HOST_PORTS'
    statuses '200 403'
    ANTHROPIC_BASE_URL=http://0.0.0.0:8642 statuses '200 403'
}

@test "the open network does not pass a lock on hosts or ports" {
    background python3 -m http.server --bind 127.0.0.1 --directory $DATA 8642 &>/dev/null
    wait_for listening 8642
    inside 'curl -s 127.0.0.1:8642/file' '' --network open
    says canary
    for key in HOST_PORTS NETWORK_BLOCKLIST_EXCEPT PUBLISH_PORTS; do
        admin_config "LOCKED = $key"
        inside 'curl -s 127.0.0.1:8642/file; echo ran' '' --network open
        [[ $output == ran ]]
        warns 'the network is filtered'
    done
    admin_config 'LOCKED = HOST_PORTS' 'NETWORK_FILTER_MODE = open'
    inside 'curl -s 127.0.0.1:8642/file' ''
    says canary
}

@test "a credential's SOURCE_VARIABLES sets no new variable under a lock on SANDBOX_ENV" {
    own_route 'SOURCE_VARIABLES += OTHER'
    inside 'echo "[${OTHER+set}]"' ''
    [[ $output == '[set]' ]]
    admin_config 'LOCKED = SANDBOX_ENV'
    inside 'echo "[${OTHER+set}]"' ''
    [[ $output == '[]' ]]
    warns 'OTHER from' overruled
}

@test "SANDBOX_ENV copies no secret under a lock on passing variables" {
    export MY_TOKEN=canary
    inside 'echo "[$COPY]"' '' --set 'SANDBOX_ENV+=COPY:=${MY_TOKEN}'
    [[ $output == '[canary]' ]]
    for rule in 'LOCKED = ALLOWED_ENV_VARS' 'BLOCKED_ENV_VARS += MY_TOKEN'; do
        admin_config "$rule"
        inside 'echo "[$COPY]"' '' --set 'SANDBOX_ENV+=COPY:=${MY_TOKEN}:${USER}'
        [[ $output == '[:tester]' ]]
    done
}

@test "an agent file does not empty a group that the admin blocks" {
    run -0 ctl explain host api.anthropic.com:443
    admin_config 'NETWORK_BLOCKLIST += @claude'
    user_file $USER_CONFIG/agents/claude.ini 'AGENT_HOSTS ='
    run -1 ctl explain host api.anthropic.com:443
}

@test "a lock in an admin's profile holds against allowing a host in the running jail" {
    admin_config '[profile tight]' 'LOCKED = NETWORK_BLOCKLIST_EXCEPT'
    hold_jail true
    ctl allow pastebin.com
    release_jail
    hold_jail true --profile tight --deny-host mine.test --deny-host pastebin.com
    for rule in pastebin.com '*.com'; do
        run -1 ctl allow "$rule"
        says 'locked NETWORK_BLOCKLIST_EXCEPT'
    done
    ctl allow mine.test
}

@test "--worktree still works under locks on what may be shown" {
    make_repository
    admin_config 'LOCKED = READONLY_MOUNTS HOME_WRITABLE'
    [[ $(jail --worktree side git branch --show-current) == side ]]
}

@test "a project whose name is a wildcard does not open its neighbours to a locked key" {
    canary "$SCRATCH/*/file" $SCRATCH/other/file
    is_readable $SCRATCH/other/file --project-dir "$SCRATCH/*" --set HOME_READONLY+=$SCRATCH/other
    admin_config 'LOCKED = READONLY_MOUNTS'
    is_unreadable $SCRATCH/other/file --project-dir "$SCRATCH/*" --set HOME_READONLY+=$SCRATCH/other
}
