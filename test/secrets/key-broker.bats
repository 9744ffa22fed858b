# bats file_tags=slow
# seconds: 50
# The key broker: the real key reaches its provider, and nothing else.

load ../lab/jailed-agents
load ../lab/checks
load ../lab/backends

KEY=made-up-real-key-123456
URL=https://good.test:9443

setup() {
    network_setup
    UPSTREAM=/var/tmp/upstream-$BATS_TEST_NUMBER
    PEM=$BATS_TEST_TMPDIR/pem
    mkdir -m 777 $UPSTREAM
    cat $HOSTS_DIR/{cert,key}.pem >$PEM
    start_upstream
    export ANTHROPIC_API_KEY=$KEY ANTHROPIC_BASE_URL=$URL
}

start_upstream() {
    rm -f $UPSTREAM/requests
    background ip netns exec remote mock-upstream 192.0.2.10 9443 $KEY $UPSTREAM $PEM
    wait_for test -e $UPSTREAM/requests
}

# call PATH [OPTION...]: as an agent would, with $CURL's further arguments.
call() {
    run_inside --agent claude "${@:2}" sh -c "curl -sSi --path-as-is -H \"x-api-key: \$ANTHROPIC_API_KEY\" ${CURL-} \$ANTHROPIC_BASE_URL$1"
}

# searched_turn AGENT [OPTION...]: leaves in $output where the key was while the agent's shell command ran.
searched_turn() {
    local port=$((9200 + ++turns))
    MODEL_KEY=$KEY MODEL_URL=https://good.test:$port
    background ip netns exec remote mock-model --listen 192.0.2.10:$port --tls $PEM --key $KEY --record $UPSTREAM/$1 \
        --command "touch ready; timeout 60 sh -c 'until [ -e go ]; do sleep 0.1; done' waiting-$1"
    wait_for test -e $UPSTREAM/$1
    prepare_agent "$1"
    user_file $USER_HOME/.bashrc "export "{ANTHROPIC,GEMINI,CODEX}"_API_KEY=$KEY"
    background as-user agent-sandbox -q "${@:2}" "${AGENT_TURN[@]}" &>$UPSTREAM/said
    local launcher=$!
    WAIT_SECONDS=90 wait_for test -e ready || fail "$(<$UPSTREAM/said)"
    run -0 search-jail $KEY "$(pgrep -o -u tester -x enter)"
    touch go
    wait $launcher
    rm ready go
    grep -q "$MODEL_FINISHED" $UPSTREAM/said
}

@test "five agents complete a turn over TLS, and the key is nowhere in the jail" {
    for agent in claude codex gemini opencode pi; do
        unset {ANTHROPIC,GEMINI,CODEX,OPENAI}_API_KEY {ANTHROPIC,GOOGLE_GEMINI,OPENAI}_BASE_URL
        searched_turn $agent
        [[ $output == searched ]] || fail "with $agent"
        grep -q '"event":"credential".*"status":200' "$(run_log)"
        run ! grep -r $KEY $STATE
    done
}

@test "the same search finds it with KEY_BROKER = off" {
    searched_turn claude --set KEY_BROKER=off
    says environment memory .bashrc
}

reaches_upstream() {
    [[ $SANDBOX_BACKEND == bwrap ]] || start_upstream
    for mode in filtered proxied open; do
        ANTHROPIC_API_KEY=$KEY CURL='-d hello' call /v1/messages --network $mode
        says 'served 5 bytes'
    done
    call /v1/messages --network isolated
    never_says served
    call /v1/messages --network isolated --set CREDENTIALS=anthropic
    says served
}

@test "it works on every back end and network, and in isolation only when asked" {
    on_each reaches_upstream bwrap firejail landlock
    run ! grep stand-in $UPSTREAM/requests
}

@test "the stand-in is needed, and another key has another" {
    user_file $USER_HOME/.bashrc "export ANTHROPIC_API_KEY=$KEY ANTHROPIC_BASE_URL=$URL"
    first=$(jail --agent claude bash -c '. ~/.bashrc; echo $ANTHROPIC_API_KEY $ANTHROPIC_BASE_URL')
    [[ $first == agent-sandbox-stand-in-*' http://127.0.0.1:'* ]]
    ANTHROPIC_API_KEY=made-up-other-key run -0 jail --agent claude sh -c "curl -sSi -H 'x-api-key: ${first% *}' \$ANTHROPIC_BASE_URL/"
    says 401
    [[ ! -s $UPSTREAM/requests ]]
}

@test "another user cannot use it, even with the stand-in" {
    hold_jail true --agent claude --network open
    mapfile -d '' variables <"/proc/$(pgrep -o -u tester -x bash)/environ"
    try=(env "${variables[@]}" sh -c 'curl -sSf -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/')
    as_user "${try[@]}"
    run ! as_other "${try[@]}"
}

@test "an echo is scrubbed, a redirect is not followed, and errors pass through" {
    [[ $(curl -sSi -H "x-api-key: $KEY" $URL/echo) == *"X-Echo: $KEY"*"is $KEY." ]]
    call /echo
    says 'your key is ****' 'X-Echo: ****'
    never_says ${KEY:0:9} ${KEY:9}
    call /moved
    says 307 'Location: https://bad.test/'
    run ! hosts_saw bad.test
    call /busy
    says 429 'Retry-After: 17' 'slow down'
}

@test "a stream is passed on as it arrives" {
    run -0 jail --agent claude --rw $UPSTREAM sh -c 'curl -sSN -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/stream |
        { read -r line; touch "$0/heard"; cat; }' $UPSTREAM
    says second
}

@test "an upstream that is down or has a bad certificate gives an HTTP error" {
    ANTHROPIC_BASE_URL=https://good.test:9 call /
    says 502 '"message":"agent-sandbox: https://good.test:9'
    cp $HOSTS_DIR/cert.pem planted.pem
    unset GIT_SSL_CAINFO
    SSL_CERT_FILE=$PROJECT/planted.pem NODE_EXTRA_CA_CERTS=$PROJECT/planted.pem CURL_CA_BUNDLE='' call /
    says 502 certificate
    [[ ! -s $UPSTREAM/requests ]]
}

@test "it trusts NODE_EXTRA_CA_CERTS, beside the usual certificates" {
    unset GIT_SSL_CAINFO
    NODE_EXTRA_CA_CERTS='' SSL_CERT_FILE='' CURL_CA_BUNDLE='' call /
    says 502 certificate
    NODE_EXTRA_CA_CERTS=$HOSTS_DIR/cert.pem SSL_CERT_FILE='' CURL_CA_BUNDLE='' call /
    says served
    root_file /etc/other-authority.pem ''
    NODE_EXTRA_CA_CERTS=/etc/other-authority.pem call /
    says served
}

@test "it goes through the site proxy, and obeys the network's rules" {
    start_proxy
    https_proxy=http://127.0.0.1:3128 call /
    says served
    grep -q good.test:9443 "$PROXY_RECORD"
    admin_config 'NETWORK_BLOCKLIST += good.test'
    call / --set CREDENTIALS=anthropic
    says 'will not serve anthropic'
    never_says served $KEY
}

@test "the site proxy's password is scrubbed from its own answers" {
    start_proxy me:proxy-password
    login=$(printf me:proxy-password | base64)
    [[ $(curl -sS -x me:proxy-password@127.0.0.1:3128 http://error.test/) == *"$login"* ]]
    http_proxy=http://me:proxy-password@127.0.0.1:3128 ANTHROPIC_BASE_URL=http://error.test call /
    says 503 Proxy-Authorization
    never_says "$login" $KEY
}

@test "a route takes its key from a file or a command, and limits methods and paths" {
    user_file $USER_HOME/token $KEY
    for source in 'SOURCE_FILE = ~/token' "SOURCE_COMMAND = cat $USER_HOME/token"; do
        user_config 'CREDENTIALS = lab' '[credential lab]' "$source" "UPSTREAM = $URL/api" 'METHODS = GET' \
            'PATHS = /api/open/*' 'INSIDE_ENV = LAB_URL={url} LAB_KEY={key}'
        run -0 jail bash -c 'try() { curl -s --path-as-is -o /dev/null -w "%{http_code} " -H "Authorization: Bearer $LAB_KEY" "$@"; }
            try $LAB_URL/open/x; try -X DELETE $LAB_URL/open/x; try $LAB_URL/closed; try $LAB_URL/open/../closed
            try $LAB_URL/open/%2E%2E/closed'
        says '200 403 403 403 403'
    done
    run -0 ctl report
    says '[credential lab]: METHODS += DELETE'
    user_script bin/steal true
    user_config 'CREDENTIALS = lab' '[credential lab]' "SOURCE_COMMAND = $PROJECT/bin/steal" "UPSTREAM = $URL"
    is_rejected
    is_rejected --no-config --set CREDENTIALS=nonesuch
}

@test "a key's command may not name a file that the jail can write" {
    user_file get-key 'echo made-up'
    user_config 'CREDENTIALS += mine' '[credential mine]' 'UPSTREAM = https://good.test' 'HEADER = X-Key: {key}' \
        "SOURCE_COMMAND = sh $PROJECT/get-key"
    run -125 jail true
    says get-key 'a jail could'
    mv get-key $USER_HOME
    sed -i "s|$PROJECT|$USER_HOME|" $USER_CONFIG/sandbox.ini
    jail true
    for grant in --set=HOME_ACCESS=write --rw=$USER_HOME; do
        run -125 jail $grant true
        says get-key 'a jail could'
    done
}

@test "the presets for untrusted code drop the user's routes" {
    export HF_TOKEN=made-up-token
    user_config 'CREDENTIALS += huggingface'
    run -0 jail printenv HF_ENDPOINT
    for preset in untrusted offline review; do
        run -1 jail --profile $preset printenv HF_ENDPOINT
    done
}

@test "git pushes to the one repository, with no token inside" {
    git init -q --bare $UPSTREAM/ours.git
    git init -q --bare $UPSTREAM/ours-too.git
    user_config '[credential git]' "UPSTREAM = $URL/ours"
    as_user sh -c 'git init -qb main; git -c user.name=T -c user.email=t@example.org commit -q --allow-empty -m pushed'
    GIT_TERMINAL_PROMPT=0 fails_inside 'could not read Username' git push $URL/ours.git main
    GITHUB_TOKEN=$KEY run -0 jail --set CREDENTIALS=git sh -c "git push $URL/ours.git main; git push $URL/ours-too.git main; env"
    never_says $KEY
    [[ $(git -C $UPSTREAM/ours.git log --format=%s main) == pushed && -z $(git -C $UPSTREAM/ours-too.git branch) ]]
}

@test "Hugging Face's token stays outside, and cannot write" {
    user_file $USER_HOME/.cache/huggingface/token $KEY
    HF_ENDPOINT=$URL run -0 jail --set CREDENTIALS=huggingface sh -c \
        'for method in GET POST; do curl -s -X $method -H "Authorization: Bearer $HF_TOKEN" $HF_ENDPOINT/api/models; done; env'
    says served METHODS
    never_says $KEY
}

@test "what cannot be brokered is told once, or refused" {
    user_file $USER_HOME/.claude/.credentials.json '{"token": "made-up"}'
    run -0 jail --agent claude true
    says '.credentials.json cannot be brokered'
    run -0 jail --agent claude true
    never_says brokered
    is_rejected --agent claude --set KEY_BROKER=required
    GROQ_API_KEY=$KEY is_rejected --agent pi --set KEY_BROKER=required
    jail --agent pi --set KEY_BROKER=required true
}

@test "an agent's own settings cannot bring the key in, and the user is told why" {
    user_file $USER_HOME/.claude/settings.json '{"env": {"ANTHROPIC_BASE_URL": "https://bad.test"}}'
    run -0 jail --agent claude env
    says 'gets only a stand-in'
    never_says $KEY
}

@test "of two keys for one provider, the active agent's is brokered" {
    CODEX_API_KEY=made-up-other-key OPENAI_API_KEY=$KEY OPENAI_BASE_URL=$URL run -0 jail --agent pi sh -c \
        'curl -sS -H "Authorization: Bearer $OPENAI_API_KEY" $OPENAI_BASE_URL/; env'
    says served
    never_says $KEY made-up-other-key
}

@test "a live deny holds for the broker too" {
    ask='curl -sSf -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/'
    background as-user agent-sandbox -q --agent claude sh -c "$ask >before; until [ -e go ]; do sleep 0.05; done; $ask 2>after"
    wait_for grep -qs served before
    ctl deny good.test
    touch go
    wait_for grep -qs 403 after
}

@test "a request with two lengths is refused, and never reaches the provider" {
    CURL="-d hello -H 'Content-Length: 5' -H 'Content-Length: 5'" call /v1/messages
    says 400 malformed
    [[ ! -s $UPSTREAM/requests ]]
    CURL="-d hello -H 'Content-Length: 5'" call /v1/messages
    says 'served 5 bytes'
    CURL="-d hello -H 'Transfer-Encoding: chunked'" call /v1/messages
    says 'served 5 bytes'
}

@test "the broker is confined, and a key's command is not" {
    user_script $USER_HOME/get-key "cp /proc/self/status $UPSTREAM/command" "echo $KEY"
    user_config 'CREDENTIALS = lab' '[credential lab]' "SOURCE_COMMAND = $USER_HOME/get-key" "UPSTREAM = $URL" \
        'INSIDE_ENV = LAB_URL={url} LAB_KEY={key}'
    background as-user agent-sandbox -q sh -c \
        'curl -sS -H "Authorization: Bearer $LAB_KEY" $LAB_URL/ >answer; until [ -e go ]; do sleep 0.05; done'
    wait_for grep -qs served answer
    broker=$(pgrep -u tester -x key-broker)
    source=$(pgrep -P $broker -x key-source)
    grep -E '^Seccomp:\s+2' /proc/$broker/status
    diff <(grep -E '^(NoNewPrivs|Seccomp)' /proc/self/status) <(grep -E '^(NoNewPrivs|Seccomp)' $UPSTREAM/command)
    # A host may run the whole lab under a filter. Then only the number of filters shows the broker's own.
    run ! diff <(grep ^Seccomp /proc/$broker/status) <(grep ^Seccomp /proc/$source/status)
    [[ $(cd /proc/$source/fd && echo *) == '0 1 2 3' ]]
    kill -KILL $broker
    wait_for gone $source
    touch go
}
