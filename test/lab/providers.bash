# The real agents against mock providers, whose host names lead to a lab address: `load ../lab/providers`.

load ../lab/helpers
load ../lab/network

PROVIDERS=/opt/providers
PROVIDER_HOSTS=(api.anthropic.com platform.claude.com api.openai.com auth.openai.com chatgpt.com
    {generativelanguage,cloudcode-pa,oauth2,www}.googleapis.com)
FINISHED='mock turn finished'

declare -gA LOGIN=([claude]=$USER_HOME/.claude/.credentials.json [codex]=$USER_HOME/.codex/auth.json
    [gemini]=$USER_HOME/.gemini/oauth_creds.json [opencode]=$USER_HOME/.local/share/opencode/auth.json
    [pi]=$USER_HOME/.pi/agent/auth.json)
# codex would otherwise compress its requests, and wait at exit for hosts that the mock does not serve.
declare -gA TURN=([claude]='claude -p go --allowedTools Bash'
    [codex]='codex exec -m gpt-5.1-codex --skip-git-repo-check -s danger-full-access
        --disable enable_request_compression --disable plugins -c analytics.enabled=false go'
    [gemini]='gemini --skip-trust --yolo -m gemini-2.5-flash -p go'
    [opencode]='opencode run -m anthropic/claude-sonnet-4-5 go' [pi]='pi --offline --model anthropic/claude-sonnet-4-5 -p go')

# codex does not take an authority's own certificate as a server's.
make_provider_certificates() {
    local request=(openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes) names
    names=$(printf ',DNS:%s' "${PROVIDER_HOSTS[@]}")
    "${request[@]}" -x509 -days 2 -subj /CN=authority -keyout authority.key -out authority.pem
    "${request[@]}" -subj /CN=providers -keyout key.pem |
        openssl x509 -req -days 2 -CA authority.pem -CAkey authority.key -set_serial 1 -out cert.pem \
            -extfile <(echo "subjectAltName=${names#,}")
}

setup_file() {
    require openssl
    [[ ! -d $PROVIDERS ]] || return 0
    link_remote
    name_providers
}

name_providers() {
    mkdir $PROVIDERS
    (cd $PROVIDERS && make_provider_certificates 2>/dev/null)
    printf '192.0.2.10 %s\n' "${PROVIDER_HOSTS[@]}" >>/etc/hosts
    echo 'nameserver 127.0.0.1' >/etc/resolv.conf
}

setup() {
    lab_setup
    start_providers
}

start_providers() {
    use_tool node claude codex gemini opencode pi
    export {SSL_CERT_FILE,NODE_EXTRA_CA_CERTS}=$PROVIDERS/authority.pem
    export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 OPENCODE_DISABLE_MODELS_FETCH=1
    rm -f $PROVIDERS/{requests,command,oldest,hold,refreshing}
    background ip netns exec remote mock-providers $PROVIDERS
    wait_for test -e $PROVIDERS/requests
}

# login_text AGENT [NUMBER [SECONDS]]: a login file with the tokens of that number, which last that long.
login_text() {
    mock-providers $PROVIDERS "$1" "${2-1}" "${3-3600}"
}

gemini_uses() {
    user_file "$USER_HOME/.gemini/settings.json" \
        "{\"security\": {\"auth\": {\"selectedType\": \"$1\"}}, \"privacy\": {\"usageStatisticsEnabled\": false}}"
}

# log_in AGENT [NUMBER [SECONDS]]: as after a login outside.
log_in() {
    login_text "$@" | user_file "${LOGIN[$1]}"
    chmod 600 "${LOGIN[$1]}"
    [[ $1 != gemini ]] || gemini_uses oauth-personal
}

# turn AGENT [PREFIX...]: one headless turn, which must finish. PREFIX is, say, `agent-sandbox -q`.
turn() {
    # shellcheck disable=SC2086
    run -0 as_user timeout 120 "${@:2}" ${TURN[$1]} </dev/null
    says "$FINISHED"
}

# Each host and credential with which the model was asked and answered, since the last call.
model_credentials() {
    jq -rs 'map(select(.status == 200 and (.path | test("messages$|responses$|streamGenerateContent"))) |
        "\(.host) \(.credential)") | unique[]' $PROVIDERS/requests
    : >$PROVIDERS/requests
}

# The status of each refresh so far.
refreshes() {
    jq -rs 'map(select(.path | endswith("/token")) | .status) | join(" ")' $PROVIDERS/requests
}

# with_routes [LINE...]: the user asks for the subscription routes.
with_routes() {
    user_config 'CREDENTIALS = claude-login codex-login gemini-login' "$@"
}
