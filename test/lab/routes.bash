# The services of the shipped routes, whose host names lead to mock-services in the lab: `load ../lab/routes`.
# Every secret starts with $SECRET. The registries have an authority of their own, which only their settings name.

load ../lab/helpers
load ../lab/network

SERVICES=/opt/services
SECRET=made-up-secret
PUBLIC_HOSTS=({,api.,uploads.}github.com git.example.org huggingface.co {cdn-lfs,cas-server.xethub}.hf.co
    bedrock{,-runtime}.{eu-west-1,us-east-1}.amazonaws.com bedrock-runtime.s3.amazonaws.com bedrock.example.org
    bedrock-mantle.eu-west-1.api.aws {oauth2,aiplatform,us-east5-aiplatform,aiplatform.eu.rep}.googleapis.com)
PRIVATE_HOSTS=({npm,pypi}.example.org pypi.example.net)

# certify NAME HOST...: makes NAME-authority.pem, and NAME.pem and NAME.key for those hosts.
certify() {
    local request=(openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes) names
    names=$(printf ',DNS:%s' "${@:2}")
    "${request[@]}" -x509 -days 2 -subj "/CN=$1 authority" -keyout "$1-authority.key" -out "$1-authority.pem"
    "${request[@]}" -subj "/CN=$1" -keyout "$1.key" |
        openssl x509 -req -days 2 -CA "$1-authority.pem" -CAkey "$1-authority.key" -set_serial 1 -out "$1.pem" \
            -extfile <(echo "subjectAltName=${names#,}")
}

in_remote() {
    setsid -f ip netns exec remote "$@" </dev/null &>>$SERVICES/errors 3>&- 4>&-
}

# The model's shell command waits until the test has searched the jail.
start_services() {
    require openssl
    use_tool aws
    [[ ! -d $SERVICES ]] || return 0
    link_remote
    mkdir -p $SERVICES/www
    (cd $SERVICES && certify public "${PUBLIC_HOSTS[@]}" && certify private "${PRIVATE_HOSTS[@]}") 2>/dev/null
    printf '192.0.2.10 %s\n' "${PUBLIC_HOSTS[@]}" "${PRIVATE_HOSTS[@]}" >>/etc/hosts
    echo 'nameserver 192.0.2.53' >/etc/resolv.conf
    root_file $SERVICES/pause 'touch ready' 'timeout 90 sh -c "until [ -e go ]; do sleep 0.05; done"'
    in_remote mock-model --listen 127.0.0.1:9100 --command "sh $SERVICES/pause" --record $SERVICES/turns
    in_remote mock-services 192.0.2.10 $SERVICES
    wait_for test -e $SERVICES/requests -a -e $SERVICES/turns
}

setup_file() {
    (start_services)
}

# No cloud library may look for a metadata server, outside or inside.
services_setup() {
    lab_setup
    : >$SERVICES/requests
    export {SSL_CERT_FILE,NODE_EXTRA_CA_CERTS,REQUESTS_CA_BUNDLE,GIT_SSL_CAINFO}=$SERVICES/public-authority.pem
    export AWS_EC2_METADATA_DISABLED=true METADATA_SERVER_DETECTION=none CLOUDSDK_CORE_CHECK_GCE_METADATA=false
    user_file "$USER_CONFIG/conf.d/lab.ini" 'ALLOWED_ENV_VARS += AWS_EC2_METADATA_DISABLED METADATA_SERVER_DETECTION'
}

setup() {
    services_setup
}

# install_program TOOL NAME: where the key broker looks first for a SOURCE_COMMAND, and so before any of the host's.
install_program() {
    [[ -d $LAB/tools/$1 ]] || use_tool "$1"
    mkdir -p /usr/local/bin
    ln -sf "$LAB/tools/$1/bin/$2" /usr/local/bin
    [[ :$PATH: == *:/usr/local/bin:* ]] || PATH=/usr/local/bin:$PATH
    defer rm -f "/usr/local/bin/$2"
}

# served REGEX: a line of the mock's record matches.
served() {
    grep -qE -- "$1" $SERVICES/requests || fail "no request matches $1" "$(cat $SERVICES/{requests,errors})"
}

never_served() {
    ! grep -E -- "$1" $SERVICES/requests
}

# searched [OPTION...] COMMAND...: runs a jail that comes to `sh $SERVICES/pause`, and searches it for $SECRET then.
# The command must succeed. $output is what it printed, and $FOUND is where the secret was.
searched() {
    local said=$BATS_TEST_TMPDIR/said launcher
    rm -f ready go
    background as-user agent-sandbox -q "$@" </dev/null &>"$said"
    launcher=$!
    paused_or_gone() { [[ -e ready ]] || gone "$launcher"; }
    WAIT_SECONDS=120 wait_for paused_or_gone
    [[ -e ready ]] || fail "$(cat "$said" $SERVICES/{requests,errors})" || return
    FOUND=$(search-jail $SECRET "$(pgrep -o -u tester -x enter)")
    touch go
    wait $launcher || fail "$(<"$said")" || return
    output=$(<"$said")
}

# keeps_secret [OPTION...] COMMAND...: the same, and the secret is neither in the jail nor in our logs.
keeps_secret() {
    searched "$@" || return
    [[ $FOUND == searched ]] || fail "$FOUND" || return
    never_says $SECRET || return
    ! grep -r $SECRET "$STATE"
}

# keeps_secret_in SCRIPT [OPTION...]
keeps_secret_in() {
    keeps_secret "${@:2}" bash -ec "$1; sh $SERVICES/pause"
}

# status_of CURL_ARGUMENT...: for scripts, in which it prints the HTTP status and a blank.
STATUS_OF='status_of() { curl -s --path-as-is -o /dev/null -w "%{http_code} " "$@"; }'
