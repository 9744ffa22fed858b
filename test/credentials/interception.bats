# bats file_tags=slow
# seconds: 25
# INTERCEPT_HOSTS: the key broker ends TLS, and puts the real key in place of the stand-in.

load ../lab/service

reaches_service() {
    lab_route
    for mode in filtered proxied open isolated; do
        in_shell "keyed $URL/; printenv LAB_TOKEN" --network $mode
        says 'served 0 bytes' agent-sandbox-stand-in-
        never_says $KEY
    done
}

@test "a program needs no base URL, on every back end and network" {
    run -0 curl -sS -H 'Authorization: Bearer agent-sandbox-stand-in-1' $URL/
    says 'wrong key'
    : >$SERVICE/requests
    on_each reaches_service bwrap firejail landlock
    run ! service_saw stand-in
}

@test "Python, Node, wget and git trust the run's authority" {
    lab_route 'INTERCEPT_HOSTS += good.test'
    cp /etc/ssl/certs/ca-certificates.crt $BATS_TEST_TMPDIR
    defer cp $BATS_TEST_TMPDIR/ca-certificates.crt /etc/ssl/certs
    cat $HOSTS_DIR/cert.pem >>/etc/ssl/certs/ca-certificates.crt
    unset CURL_CA_BUNDLE SSL_CERT_FILE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS
    user_file fetch.py 'import os, ssl, sys, urllib.request as web' 'tls = ssl.create_default_context()' \
        'tls.verify_flags |= ssl.VERIFY_X509_STRICT' \
        'print("python", web.urlopen(web.Request(sys.argv[1], headers={"Authorization": "token " + os.environ["LAB_TOKEN"]}), context=tls).read())'
    user_file fetch.js 'fetch(process.argv[2], {headers: {authorization: `Bearer ${process.env.LAB_TOKEN}`}})' \
        '.then((answer) => answer.text()).then((text) => console.log("node", text))'
    in_shell "python3 fetch.py $URL/; node fetch.js $URL/; git ls-remote https://good.test/repo.git
        echo wget \$(wget -qO- --auth-no-challenge --user me --password \$LAB_TOKEN $URL/)"
    says "python b'served" 'node served' 'wget served' refs/heads/
    service_saw "Basic $(printf %s me:$KEY | base64)"
    [[ $(jq -s 'map(select(.event == "credential" and .upstream == "https://good.test")) | length' "$(run_log)") -gt 0 ]]
}

@test "the key and the authority's key are nowhere in the jail or on disk, and the search finds one that is" {
    lab_route
    user_file $USER_HOME/both.pem "$(<$SERVICE/pem)"
    export NODE_EXTRA_CA_CERTS=$USER_HOME/both.pem
    background as-user agent-sandbox -q sh -c "curl -sS -H \"Authorization: Bearer \$LAB_TOKEN\" $URL/ >answer
        until [ -e go ]; do sleep 0.05; done"
    wait_for grep -qs served answer
    run -0 search-jail $KEY "$(pgrep -o -u tester -x enter)"
    [[ $output == searched ]]
    run -1 grep -rl 'PRIVATE KEY' /tmp/agent-sandbox-2001/*/shared $STATE
    grep -q 'BEGIN CERTIFICATE' /tmp/agent-sandbox-2001/*/shared/authorities.pem
    touch go
    wait $!
    hold_jail true --no-config --env LAB_TOKEN
    run -0 search-jail $KEY "$(pgrep -o -u tester -x enter)"
    says environment memory
}

@test "the authority is new for each run, and limited to the route's names" {
    lab_route 'INTERCEPT_HOSTS += *.wild.test'
    show='openssl x509 -noout -fingerprint -ext nameConstraints -in $NODE_EXTRA_CA_CERTS'
    run -0 jail sh -c "$show"
    says critical DNS:good.test DNS:wild.test Excluded IP:0.0.0.0/0.0.0.0
    [[ $(jail sh -c "$show") != "$output" ]]
    for host in '*' '*.test' 10.0.0.0/8 https://good.test; do
        lab_route "INTERCEPT_HOSTS = $host"
        is_rejected
        says INTERCEPT_HOSTS
    done
}

@test "other hosts and ports are not decrypted, and get no key" {
    lab_route
    for mode in filtered proxied open; do
        in_shell "keyed --cacert $HOSTS_DIR/cert.pem https://twin.test:9443/ https://good.test/
            keyed --cacert $HOSTS_DIR/cert.pem $URL/" --network $mode
        says 'wrong key' welcome 'curl: (60)'
    done
    run ! service_saw $KEY
}

@test "a Host that differs from the server name is refused" {
    lab_route
    curl -sSf -H "Authorization: Bearer $KEY" -H 'Host: twin.test' $URL/
    : >$SERVICE/requests
    in_shell "keyed -i -H 'Host: twin.test' $URL/; keyed -i --request-target https://twin.test:9443/ $URL/"
    [[ $(grep -c '^HTTP/1.1 421 .*differs from the TLS server name' <<<"$output") == 2 ]]
    in_shell "echo 'GET /open HTTP/1.0' | openssl s_client -quiet -crlf -proxy \${https_proxy#http://} \
        -connect good.test:9443 -servername twin.test" --network open
    [[ ! -s $SERVICE/requests ]]
    grep -q 'server name differs' "$(run_log)"
}

@test "a redirect never carries the key, and an echo of it is scrubbed" {
    lab_route
    moved="--location-trusted '$URL/moved?https://twin.test:9443/there'"
    eval "curl -sSf -H 'Authorization: Bearer $KEY' $moved"
    in_shell "keyed $moved"
    says 'wrong key'
    tail -1 $SERVICE/requests | grep '^GET /there.*stand-in'
    in_shell "keyed $URL/echo; curl -sS -u me:\$LAB_TOKEN $URL/echo"
    says 'Bearer ****' 'Basic ****'
    never_says $KEY "$(printf %s me:$KEY | base64)"
    LAB_TOKEN=$KEY: in_shell "curl -sS -u \$LAB_TOKEN: $URL/open/key"
    says '****'
    never_says $KEY
}

@test "the stand-in is replaced only where a key belongs, unless HEADER says where" {
    lab_route
    in_shell "curl -sSi -H \"X-Lab-Key: \$LAB_TOKEN\" $URL/; curl -sSi -H \"Authorization: Bearer x\$LAB_TOKEN\" $URL/"
    says 403 '[credential lab]: HEADER = X-Lab-Key: {key}'
    [[ ! -s $SERVICE/requests ]]
    lab_route 'HEADER = X-Lab-Key: {key}'
    in_shell "curl -sS -H \"X-Lab-Key: \$LAB_TOKEN\" $URL/"
    says served
}

@test "METHODS and PATHS limit the key, with the line to add, and each use is logged" {
    lab_route 'METHODS = GET' 'PATHS = /api/*'
    in_shell "keyed $URL/api/a?\$((6 * 7))nd; keyed -X PUT $URL/api/b; keyed $URL/c; curl -sS -d data $URL/open"
    says 'served 0' '[credential lab]: METHODS += PUT"' '[credential lab]: PATHS += /c"' 'served 4'
    run -0 ctl report
    says "GET $URL/api/a" "POST $URL/open" 'METHODS += PUT' 'PATHS += /c'
    run ! grep -e $KEY -e 42nd "$(run_log)"
}

@test "large bodies pass whole in both directions" {
    lab_route
    head -c 20M /dev/urandom >large
    sum=$(sha256sum <large)
    theirs=$(curl -sS "$URL/open/megabytes?20" | sha256sum)
    in_shell "keyed -T large $URL/; keyed -T - $URL/ <large; keyed '$URL/megabytes?20' | sha256sum; keyed -I '$URL/megabytes?1'"
    [[ $(grep -c "served $((20 << 20)) bytes ${sum%% *}" <<<"$output") == 2 ]]
    says "$theirs" 'Content-Length: 1048576'
}

@test "an upload reaches the server before it has ended" {
    lab_route
    in_shell "{ echo start; timeout 60 sh -c 'until [ -s $SERVICE/requests ]; do sleep 0.05; done' && echo end; } |
        keyed -T - $URL/" --ro $SERVICE
    says 'served 10 bytes'
}

@test "a WebSocket passes, with the key, and a refused one gets the server's answer" {
    use_tool node
    lab_route
    user_file talk.js 'const socket = new WebSocket(process.argv[2], {headers: {authorization: `Bearer ${process.env.LAB_TOKEN}`}});' \
        'let left = 3; socket.onopen = () => socket.send("KEY");' \
        'socket.onmessage = ({data}) => { console.log("heard", data); left-- ? socket.send(`turn ${left}`) : socket.close(); };'
    run -0 as_user node talk.js wss://good.test:9443/socket
    says "heard $KEY" 'heard turn 0'
    run -0 jail node talk.js wss://good.test:9443/socket
    says 'heard ****' 'heard turn 0'
    in_shell "curl -sSi -H 'Connection: Upgrade' -H 'Upgrade: websocket' $URL/socket"
    says 401 'wrong key'
}

@test "the upstream is verified with the user's authorities, and not with a file that a jail could write" {
    lab_route
    unset CURL_CA_BUNDLE SSL_CERT_FILE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS
    cp $HOSTS_DIR/cert.pem planted.pem
    REQUESTS_CA_BUNDLE=$PROJECT/planted.pem in_shell "keyed -i $URL/"
    says 502 certificate 'planted.pem are not trusted'
    [[ ! -s $SERVICE/requests ]]
    REQUESTS_CA_BUNDLE=$HOSTS_DIR/cert.pem in_shell "keyed $URL/ https://twin.test/"
    says served welcome
}

@test "it goes through the site proxy, and the network's rules hold, also when they change" {
    lab_route
    start_proxy
    for mode in filtered open isolated; do
        : >"$PROXY_RECORD"
        https_proxy=http://127.0.0.1:3128 in_shell "keyed $URL/" --network $mode
        says served
        grep -q good.test:9443 "$PROXY_RECORD"
    done
    no_proxy=good.test,other.test in_shell "keyed $URL/; printenv no_proxy" --network open
    says served other.test
    hold_jail "curl -sS -H \"Authorization: Bearer \$LAB_TOKEN\" $URL/"
    ctl deny good.test
    release_jail
    never_says served
    for rule in good.test 192.0.2.10; do
        admin_config "NETWORK_BLOCKLIST += $rule"
        for mode in filtered isolated; do
            in_shell "keyed $URL/" --network $mode
            says curl:
            never_says served
        done
    done
}

@test "a name cannot lead the broker to an address that the rules forbid" {
    lab_route 'INTERCEPT_HOSTS += bad.test:9443'
    try='keyed --connect-to bad.test:9443:192.0.2.10:9443 https://bad.test:9443/'
    in_shell "$try"
    says served
    in_shell "$try" --deny-host 192.0.2.20
    says 'access denied'
}

@test "in the isolated network, only the route's hosts are reached, and only downloads without the stand-in" {
    lab_route
    in_shell "curl -sS $URL/open; curl -sS -d data $URL/open; keyed -d keyed $URL/; curl -sS https://twin.test/" \
        --network isolated
    says 'served 0' 'can only download' 'served 5' 'response 403'
    never_says 'served 4' welcome
    admin_config 'NETWORK_FILTER_MODE = isolated'
    in_shell "keyed $URL/"
    says 'will not serve lab'
    never_says served
}

@test "a broker that is killed starts again with the same authority" {
    lab_route
    ask="curl -sS -H \"Authorization: Bearer \$LAB_TOKEN\" $URL/"
    background as-user agent-sandbox -q sh -c "$ask >before; until [ -e go ]; do sleep 0.05; done; $ask >after"
    wait_for grep -qs served before
    broker=$(pgrep -u tester -x key-broker)
    kill -KILL $broker
    wait_for gone $broker
    touch go
    wait_for grep -qs served after
}

@test "a token endpoint gives the stand-in for the stand-in, and passes other requests on" {
    lab_route 'TOKEN_URLS = https://twin.test:9443/open/token'
    in_shell "curl -sS -d refresh_token=\$LAB_TOKEN https://twin.test:9443/open/token
        curl -sS -d other https://twin.test:9443/open/token; keyed https://twin.test:9443/"
    says '{"access_token":"agent-sandbox-stand-in-' 'served 5 bytes' 'wrong key'
    run ! service_saw $KEY
}

@test "a route's variable stays out when the route is off, whatever it is called" {
    export LAB_LOGIN=plain-word
    run -0 jail printenv LAB_LOGIN
    lab_route 'SOURCE_VARIABLES = LAB_LOGIN' 'INSIDE_ENV = OTHER={key}'
    run -0 jail sh -c 'printenv LAB_LOGIN OTHER; sandbox-why LAB_LOGIN'
    [[ $(grep -c '^agent-sandbox-stand-in-' <<<"$output") == 2 ]]
    says 'holds a stand-in'
    run -0 ctl explain env LAB_LOGIN
    says 'as a stand-in'
    run -1 jail --profile review printenv LAB_LOGIN
    run -0 jail --set KEY_BROKER=off printenv LAB_LOGIN
    says plain-word 'CREDENTIALS has no effect'
}

@test "settings that cannot do what was meant are told of" {
    lab_route 'SOURCE_VARIABLES =' 'SOURCE_COMMAND = echo key | head -1' 'HEADER = Authorization: Bearer $KEY' 'METHODS = get'
    run -0 jail true
    says 'neither {key}' 'in capitals' "sh -c" 'INSIDE_ENV = MY_TOKEN={key}'
    is_rejected --no-config --set NETWORK_READ_ONLY=true
    says 'list the hosts'
}
