# bats file_tags=slow
# Network decisions that dial nothing, fallbacks, and the group of package hosts.

load ../lab/helpers
load ../lab/checks
load ../lab/network

allowed() {
    run -0 ctl explain host "$@"
}

denied() {
    run -1 ctl explain host "$@"
}

@test "the shipped blocks, as decisions" {
    allowed example.org:443
    for port in 24 25 465 587 2525 853 23 79 113 512 513 514 53 6817 6818 6819; do
        denied example.org:$port
    done
    for host in api.mailgun.net api.sendgrid.com api.postmarkapp.com api.resend.com email.eu-west-1.amazonaws.com \
        hooks.slack.com x.webhook.office.com webhook.site x.requestbin.com maker.ifttt.com transfer.sh file.io 0x0.st \
        catbox.moe bashupload.com PasteBin.com. 0bin.net {,one.}cloudflare-dns.com dns.google dns.quad9.net; do
        denied $host
        says network.ini:
    done
    for host in 169.254.169.254 '[::ffff:169.254.169.254]:80' 64:ff9b::a9fe:a9fe 127.0.0.1:80 localhost 224.0.0.1; do
        denied $host
        says built-in
    done
}

@test "a blocked port cannot be opened to jobs" {
    jail --set JOB_PORTS=8025 true
    is_rejected --set JOB_PORTS=25
    says JOB_PORTS NETWORK_BLOCKLIST
}

@test "the line that a refusal suggests does lift it" {
    for host in pastebin.com:443 example.org:25 example.org:123/udp 169.254.1.1:80 localhost:8000; do
        denied $host
        user_config "${output##*the user can add: }"
        allowed $host
    done
}

@test "shipped blocks survive an assignment" {
    user_config 'NETWORK_BLOCKLIST = example.org'
    denied pastebin.com
    denied https://example.org/page
    says 'example.org:443' sandbox.ini:1
}

@test "the allowlist holds the active agent's hosts and the groups named" {
    denied generativelanguage.googleapis.com --profile allowlist
    allowed generativelanguage.googleapis.com --profile allowlist --agent gemini
    denied github.com --profile allowlist --agent gemini
    for pair in github:raw.githubusercontent.com gitlab:gitlab.com huggingface:cdn-lfs.hf.co; do
        allowed "${pair#*:}" --profile allowlist --allow-host "@${pair%:*}"
    done
}

@test "open and isolated decide by mode" {
    allowed pastebin.com --network open
    denied example.org --profile offline
    says isolated
}

@test "a malformed rule stops the launch with its file and line" {
    for rule in example.org/path 192.0.2.0/33 example.org:99999 '10.*'; do
        user_config '' "NETWORK_BLOCKLIST += $rule"
        run -125 jail true
        says "sandbox.ini:2" "$rule"
    done
    user_config ''
    run -125 ctl explain host 'not a host'
}

# The user's command, where no more network namespaces may be made.
without_network_namespaces() {
    as_user unshare --user --map-current-user --keep-caps sh -c \
        'echo 0 >/proc/sys/user/max_net_namespaces && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"' - "$@"
}

@test "without network namespaces, each fallback takes its own way and says so" {
    background as-user python3 -m http.server -b 127.0.0.1 8000 &>/dev/null
    wait_for listening 8000
    try=(agent-sandbox -q curl -sS -o /dev/null http://127.0.0.1:8000/)
    run -7 without_network_namespaces "${try[@]}"
    says 'filtered network cannot be had' max_net_namespaces 'it is proxied' 'To fix this'
    rm $RUNTIME/probe-*
    run -7 without_network_namespaces without broker "${try[@]}"
    says 'it is isolated'
    NETWORK_FILTER_FALLBACK=strict run -125 without_network_namespaces "${try[@]}"
    says 'filtered network cannot be had' max_net_namespaces '= strict '
    NETWORK_FILTER_FALLBACK=open run -0 without_network_namespaces "${try[@]}"
    says 'it is open' 'no network rule is enforced'
    admin_config 'NETWORK_BLOCKLIST += bad.test'
    NETWORK_FILTER_FALLBACK=open run -7 without_network_namespaces "${try[@]}"
}

# proxied_holds LAUNCHER...
proxied_holds() {
    run -0 "$@" -q --network proxied --deny-host bad.test --host-port 9000:9001 bash -c '
        curl -sSf https://good.test/
        curl -sS -o /dev/null -w "%{http_code}\n" http://bad.test/
        curl -sS -m 5 --noproxy "*" http://192.0.2.10/ || echo no way round
        curl -sSf -o /dev/null http://127.0.0.1:9001/ && echo host port
        curl -sS -o /dev/null http://127.0.0.1:9000/ || echo not its own
        python3 -c "import socket; socket.socket(2, 2).sendto(b\"\", (\"192.0.2.53\", 53))" || echo no datagram'
    says welcome 403 'no way round' 'host port' 'not its own' 'no datagram'
}

@test "proxied holds in a back end's namespace, and with none" {
    start_hosts
    network_setup
    background as-user python3 -m http.server -b 127.0.0.1 9000 &>/dev/null
    wait_for listening 9000
    as_user curl -sSf http://bad.test/ http://192.0.2.10/
    proxied_holds as_user without own-netns agent-sandbox
    proxied_holds without_network_namespaces agent-sandbox
    proxied_holds as_user agent-sandbox --backend firejail
    proxied_holds as_user agent-sandbox --backend landlock
}

@test "on the host's loopback, the gate serves no other user and the jail's servers no other host" {
    start_hosts
    network_setup
    background as-user agent-sandbox -q --backend landlock --network proxied python3 -m http.server 9000 &>/dev/null
    wait_for listening 9000
    gate=$(ss -Hltn 'src 127.0.0.1' | awk '{ print $4 }')
    as_user curl -sSf -x "$gate" http://good.test/
    run ! as_other curl -sSf -x "$gate" http://good.test/
    as_user curl -sSf http://127.0.0.1:9000/
    run -7 ip netns exec remote curl -sS http://192.0.2.1:9000/
    background as-user python3 -m http.server 9001 &>/dev/null
    wait_for ip netns exec remote curl -sf http://192.0.2.1:9001/
}

@test "without nftables the usual ports and those that rules name still work, and the proxy does the rest" {
    start_hosts
    network_setup
    run -0 as_user without netfilter agent-sandbox -q --deny-host bad.test --allow-host good.test:7000 bash -ec '
        curl -sSf --noproxy "*" http://good.test/ https://six.test/
        curl -s --noproxy "*" http://bad.test/
        head -n 1 </dev/tcp/good.test/22
        : </dev/tcp/good.test/7000
        curl -sSf http://good.test:8081/
        ! curl -s --noproxy "*" http://good.test:8081/'
    says $'welcome\nwelcome' 'bad.test:80 is denied' '220 ready'
    (($(grep -c 'without nftables' <<<"$output") == 1))
    (($(logged '.port == 8081 and .decision == "failed"') == 1))
}

@test "config registries asks the real package managers, and ignores the project" {
    require pip3
    use_tool node
    jail true
    user_file $USER_HOME/.config/pip/pip.conf '[global]' 'index-url = https://me:hunter2@python.mirror.test/simple' \
        'extra-index-url = http://extra.mirror.test:8081/simple'
    user_file $USER_HOME/.npmrc 'registry=https://node.mirror.test/' '@lab:registry=https://scope.mirror.test/'
    user_file .npmrc 'registry=https://planted.test/'
    user_script venv/bin/pip3 "touch $PROJECT/ran"
    PATH=$PROJECT/venv/bin:$PATH ctl config registries
    [[ ! -e ran ]]
    run ! grep -e hunter2 -e planted $USER_CONFIG/conf.d/registries.ini
    for host in {python,node,scope}.mirror.test extra.mirror.test:8081; do
        allowed $host --profile allowlist --allow-host @registries
    done
}

@test "config registries leaves the group alone when nothing answers" {
    user_file $USER_CONFIG/conf.d/registries.ini '; mine'
    run -1 as_user env PATH=/nowhere $PREFIX/bin/agent-sandbox-ctl config registries
    grep mine $USER_CONFIG/conf.d/registries.ini
}
