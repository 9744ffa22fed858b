# bats file_tags=slow
# seconds: 25
# shellcheck disable=SC2016,SC2086
# A login that a route keeps outside: its file, its refreshes, and what can go wrong with them.

load ../lab/providers
load ../lab/checks

FILE=$USER_HOME/.claude/.credentials.json
# As claude would ask, without the time that it takes to start.
ASK='curl -sS -d {} -H "Authorization: Bearer $(jq -r .claudeAiOauth.accessToken ~/.claude/.credentials.json)" \
    https://api.anthropic.com/${0#sh}'

# ask [OPTION...]
ask() {
    run_inside --agent claude --set CREDENTIALS=claude-login "$@" sh -c "$ASK" "${ASKED-v1/messages}"
}

@test "it works in each network mode, and refreshes through the site proxy" {
    number=1
    for mode in filtered proxied open isolated; do
        log_in claude $((++number)) -60
        ask --network $mode
        says "$FINISHED"
    done
    start_proxy
    log_in claude 10 -60
    ask --set NETWORK_UPSTREAM_PROXY=http://127.0.0.1:3128
    says "$FINISHED"
    grep -q platform.claude.com:443 "$PROXY_RECORD"
}

@test "it works beside an exported key, in a draft, and where a variable has moved the agent's state" {
    log_in claude
    ANTHROPIC_API_KEY=real-key-exported ask
    ask --draft
    as_user mv $USER_HOME/.claude $SCRATCH/moved
    ASK=${ASK/\~\/.claude/$SCRATCH/moved}
    CLAUDE_CONFIG_DIR=$SCRATCH/moved ask
    [[ $(jq -rs 'map("\(.credential):\(.status)") | join(" ")' $PROVIDERS/requests) == "$(echo real-access-claude-1:200{,,})" ]]
    CLAUDE_CONFIG_DIR=$SCRATCH/moved run -0 jail --agent claude --set CREDENTIALS=claude-login cat $SCRATCH/moved/.credentials.json
    never_says real-
}

@test "the token cannot be used to make a key" {
    log_in claude
    ASKED=api/oauth/claude_cli/create_api_key ask
    says PATHS
    [[ ! -s $PROVIDERS/requests ]]
}

@test "the admin's block of the token URL holds for a refresh" {
    log_in claude 1 -60
    admin_config 'NETWORK_BLOCKLIST += platform.claude.com'
    ask
    says 'will not serve claude-login' authentication_error
    [[ -z $(refreshes) ]]
}

@test "the real file decides only the tokens, and only listed settings show" {
    login_text claude 1 -60 | jq '{token_url: "https://auth.openai.com/x", client_id: "x"} as $planted |
        . + $planted + {mcpOAuth: {token: "real-mcp"}} | .claudeAiOauth += $planted + {laterSecret: "real-later"}' | user_file $FILE
    ask
    says "$FINISHED"
    [[ $(jq -rs 'map(.host) | unique | join(" ")' $PROVIDERS/requests) == 'api.anthropic.com platform.claude.com' ]]
    [[ $(jq -r '.mcpOAuth.token, .claudeAiOauth.laterSecret' $FILE | xargs) == 'real-mcp real-later' ]]
    with_routes
    run -0 jail --agent claude cat $FILE
    says stand-in '"max"'
    never_says real-
}

@test "no token shows while the file is replaced again and again, whatever shows the home" {
    log_in claude
    as_user cp $FILE $FILE.bak
    look='touch ready; for _ in $(seq 300); do cat ~/.claude/.cred* 2>/dev/null; done'
    run -0 jail --agent claude sh -c "$look"
    says real-refresh
    with_routes
    background as-user sh -c 'for _ in $(seq 50000); do cp "$0.bak" "$0.tmp.1" && mv "$0.tmp.1" "$0"; sleep 0.005; done' $FILE
    for option in --set=HOME_ACCESS={tmpwrite,read,write} --set=FILESYSTEM_MODE=blacklist --ro=$USER_HOME/.claude; do
        run -0 jail --agent claude $option sh -c "$look"
        says stand-in
        never_says real-
    done
}

@test "the rest of the agent's state is shared and protected as ever" {
    log_in claude
    with_routes
    user_file $USER_HOME/.claude/history.jsonl earlier
    user_file $USER_HOME/.claude/plugins/own 'a plugin'
    user_file $USER_HOME/.claude/hidden canary
    user_file $USER_HOME/.claude/gone 'soon removed'
    as_user ln -s history.jsonl $USER_HOME/.claude/link
    run -0 jail --agent claude --hide $USER_HOME/.claude/hidden sh -c 'cd ~/.claude; cat link hidden plugins/own
        echo later >>history.jsonl; echo plan >plans/new; echo kept >new-file; echo x >plugins/own
        echo "{\"theme\": \"dark\"}" >settings.json'
    says earlier 'a plugin' 'Read-only file system'
    never_says canary
    cd $USER_HOME/.claude
    [[ $(cat history.jsonl plans/new | xargs) == 'earlier later plan' && $(jq -r .theme settings.json) == dark && ! -e new-file ]]
    rm gone link
    cd $PROJECT
    run -0 jail --agent claude sh -c 'cd ~/.claude; cat new-file; ls'
    says kept
    never_says gone link
    jail --agent claude --set PROJECT_ACCESS=read sh -c 'echo planted >~/.claude/CLAUDE.md'
    fails_inside 'No such file' --agent claude cat $USER_HOME/.claude/CLAUDE.md
}

@test "a logout inside leaves the real login, and says so" {
    with_routes
    for command in 'codex logout' 'claude auth logout'; do
        agent=${command%% *}
        log_in $agent
        cp "${LOGIN[$agent]}" "$BATS_TEST_TMPDIR/before"
        run -0 jail $command
        says 'logged out only in this jail'
        cmp "${LOGIN[$agent]}" "$BATS_TEST_TMPDIR/before"
        run -0 jail --agent $agent cat "${LOGIN[$agent]}"
        says stand-in
    done
    run ! grep real-refresh $PROVIDERS/requests
}

@test "a login made inside is saved outside, and is then a stand-in inside" {
    with_routes
    for agent in claude codex gemini; do
        login_text $agent 7 | user_file new
        run -0 jail --agent $agent sh -ec 'mv new "$0"; timeout 30 sh -c "until grep -q stand-in $0; do sleep 0.05; done"; cat "$0"' \
            "${LOGIN[$agent]}"
        never_says real-
        grep -q real-refresh-$agent-7 "${LOGIN[$agent]}"
        jq -es 'any(.event == "login" and .action == "saved")' "$(run_log)"
    done
    jail codex login --with-api-key <<<real-key-typed-inside
    run -1 grep -rE "real-(access|refresh|identity|key)" $STATE
    turn codex agent-sandbox -q
    turn codex
    [[ $(model_credentials) == 'api.openai.com real-key-typed-inside' ]]
}

@test "a login that the jail replaces is kept, and a read-only one is not replaced" {
    with_routes
    log_in claude
    plant='for token in x y; do echo "{\"claudeAiOauth\":{\"accessToken\":\"$token\"}}" >~/.claude/.credentials.json
        timeout 30 sh -c "until grep -q stand-in ~/.claude/.credentials.json; do sleep 0.05; done"; done'
    run -0 jail --agent claude --ro $USER_HOME/.claude sh -ec "$plant"
    says 'was not saved'
    grep -q real-refresh $FILE
    run -0 jail --agent claude sh -ec "$plant"
    says 'has replaced the one in' .credentials.json.before-
    grep -q '"y"' $FILE
    grep -q real-refresh $FILE.before-*
    run -1 jail --agent claude grep -r real-refresh $USER_HOME/.claude
}

@test "a login that a killed run left is saved at the next launch, unless there is a newer one" {
    with_routes
    log_in claude
    jail --agent claude true
    left=$(find $STATE/projects -name .credentials.json)
    login_text claude 5 >$left
    touch -d '1 hour ago' $FILE
    run -0 jail --agent claude cat $FILE
    never_says real-
    grep -q real-refresh-claude-5 $FILE
    login_text claude 4 >$left
    touch -d '1 hour ago' $left
    run -0 jail --agent claude cat $FILE
    never_says real-
    grep -q real-refresh-claude-5 $FILE
}

@test "a refresh is saved although the run is killed in the middle of it" {
    log_in claude 1 -60
    with_routes
    touch $PROVIDERS/hold
    background as-user agent-sandbox -q --agent claude sh -c "$ASK" v1/messages
    launcher=$!
    wait_for test -e $PROVIDERS/refreshing
    broker=$(pgrep -u tester -x key-broker)
    grep -E '^Seccomp:\s+2' "/proc/$(pgrep -n -u tester -x login)/status"
    kill -KILL $launcher
    wait_for gone $broker
    wait_for eval '(($(pgrep -c -r S,R,D -u tester -x login) <= 1))'
    rm $PROVIDERS/hold
    wait_for grep -q real-refresh-claude-2 $FILE
    wait_for test ! -e $USER_HOME/.claude/.oauth_refresh.lock
}

@test "a login made outside during a refresh stands" {
    log_in claude 1 -60
    touch $PROVIDERS/hold
    background as-user $LIBEXEC/login claude-login $FILE >"$BATS_TEST_TMPDIR/token"
    helper=$!
    wait_for test -e $PROVIDERS/refreshing
    log_in claude 9
    rm $PROVIDERS/hold
    wait $helper
    grep -q real-refresh-claude-9 $FILE
    grep -q real-access-claude-9 "$BATS_TEST_TMPDIR/token"
}

@test "a refresh token is not spent if the new one could not be saved, and an old lock does not stop a refresh" {
    log_in claude 1 -60
    as_user mkdir $USER_HOME/.claude/.oauth_refresh.lock
    touch -d '1 hour ago' $USER_HOME/.claude/.oauth_refresh.lock
    run -125 as_user bash -c 'ulimit -f 32; trap "" XFSZ; exec "$@"' - $LIBEXEC/login claude-login $FILE
    says 'could not be saved'
    [[ -z $(refreshes) ]]
    ask
    says "$FINISHED"
}

@test "the agent is told why there is no token" {
    log_in claude 1 -60
    sed -i s/real-refresh/revoked/ $FILE
    ask
    says 'did not refresh the login (status 400)'
    grep -q revoked $FILE
    for text in '{"claudeAiOauth": ' '[]' '{"claudeAiOauth": {"accessToken": "a\r\nb: c"}}'; do
        user_file $FILE "$text"
        run -125 as_user $LIBEXEC/login claude-login $FILE
        says 'holds no login'
    done
}

@test "it is refused where the file cannot be kept outside" {
    log_in claude
    with_routes
    for backend in firejail landlock; do
        run -125 jail --agent claude --backend $backend true
        says 'needs the bwrap back end'
    done
    run -125 jail --agent claude --ro $FILE true
    says 'would show it'
    as_user mv $FILE $USER_HOME/elsewhere
    as_user ln -s ../elsewhere $FILE
    run -125 jail --agent claude true
    says 'symbolic link'
    run -125 as_user $LIBEXEC/login claude-login $FILE
}

@test "the route serves only a jail in which its agent is active" {
    log_in claude
    with_routes
    stand_in=$(jail --agent claude jq -r .claudeAiOauth.accessToken $FILE)
    try=(curl -sS -d '{}' -H "Authorization: Bearer $stand_in" https://api.anthropic.com/v1/messages)
    run -0 jail --agent claude "${try[@]}"
    says "$FINISHED"
    for prefix in as_user jail 'jail --agent claude --set SHARE_AGENT_LOGINS=false'; do
        run -0 $prefix "${try[@]}"
        says authentication_error
        never_says 'not offered'
    done
}
