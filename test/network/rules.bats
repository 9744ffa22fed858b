# Each form of rule, for programs that know nothing of proxies.

# bats file_tags=slow
# seconds: 60
load ../lab/helpers
load ../lab/network

ALL='curl git python node socket'

setup_file() {
    start_hosts
}

setup() {
    network_setup
    require node
}

reaches() {
    [[ $(jail "${@:2}" try-clients "$1" 2>/dev/null) == "$ALL" ]] || fail "not every client reaches $*"
}

is_refused() {
    curl -sf -o /dev/null "http://$([[ $1 == *:* ]] && echo "[$1]" || echo "$1")/"
    [[ $(jail "${@:2}" try-clients "$1" 2>/dev/null) == none ]] || fail "a client reaches $*"
}

# blocks_and_excepts RULE COVERED_HOST OTHER_HOST
blocks_and_excepts() {
    is_refused "$2" --deny-host "$1"
    reaches "$3" --deny-host "$1"
    reaches "$2" --deny-host '*' --allow-host "$1"
    is_refused "$3" --deny-host '*' --allow-host "$1"
}

@test "by default every client gets out, with no proxy variable" {
    run -0 jail env
    never_says _proxy= _PROXY=
    reaches good.test
    reaches six.test
    reaches 192.0.2.20
    reaches private.test
}

@test "a host, in any case and with a final dot" {
    blocks_and_excepts Good.TEST. good.test twin.test
}

@test "a host and port" {
    blocks_and_excepts good.test:80 good.test bad.test
    jail --deny-host good.test:80 curl -sf http://good.test:8081/
    fails_inside 'policy refused' --deny-host '*' --allow-host good.test:80 curl -sSf http://good.test:8081/
}

@test "a glob" {
    blocks_and_excepts '*.wild.test' b.a.wild.test good.test
}

@test "a range" {
    blocks_and_excepts 192.0.2.16/29 192.0.2.20 192.0.2.10
    is_refused bad.test --deny-host 192.0.2.16/29
}

@test "a range and port" {
    blocks_and_excepts 192.0.2.16/29:80 192.0.2.20 192.0.2.10
    jail --deny-host 192.0.2.16/29:80 curl -sf http://192.0.2.20:8081/
}

@test "an IPv6 address and port" {
    blocks_and_excepts '[2001:db8::10]:80' 2001:db8::10 192.0.2.10
    is_refused six.test --deny-host 2001:db8::/32
}

@test "a port is lifted only by an exception that names it" {
    is_refused good.test --deny-host 80 --allow-host good.test
    reaches good.test --deny-host 80 --allow-host good.test:80
    reaches good.test --deny-host '*' --allow-host 80
    jail --deny-host 80 curl -sf http://good.test:8081/
}

@test "a group" {
    user_config '[group lab]' 'HOSTS = good.test *.wild.test'
    blocks_and_excepts @lab a.wild.test bad.test
}

@test "a name never allows an address that is blocked" {
    is_refused bad.test --deny-host 192.0.2.0/24 --allow-host bad.test
}

@test "a user's exception does not lift an admin's block" {
    admin_config 'NETWORK_BLOCKLIST += *.test' 'NETWORK_BLOCKLIST_EXCEPT += good.test'
    reaches good.test
    is_refused bad.test --allow-host bad.test:80
    is_refused bad.test --network open
}

@test "the presets allowlist and offline" {
    is_refused good.test --profile allowlist
    is_refused 192.0.2.10 --profile allowlist
    reaches good.test --profile allowlist --allow-host good.test
    is_refused good.test --profile offline
}

@test "Java works untouched when filtered, and through its properties when proxied" {
    require java
    user_file Get.java 'class Get { public static void main(String[] a) throws Exception {' \
        'System.out.write(new java.net.URL(a[0]).openStream().readAllBytes()); System.out.flush(); } }'
    for mode in filtered proxied; do
        run -0 jail --network $mode java Get.java http://good.test/
        says welcome
        fails_inside 403 --network $mode --deny-host good.test java Get.java http://good.test/
    done
}

@test "a Gemini turn passes in the default mode" {
    load ../lab/agents
    start_model 192.0.2.10:9000 'curl -s http://bad.test/ http://twin.test/' ip netns exec remote
    MODEL_URL=http://good.test:9000
    prepare_agent gemini
    run -0 jail --deny-host bad.test "${AGENT_TURN[@]}"
    says "$MODEL_FINISHED"
    run -0 model_tool_output
    says welcome 'bad.test:80 is denied'
}

@test "under *, an address's exception does not carry a name" {
    local only=(--deny-host '*' --allow-host 192.0.2.0/24)
    as_user curl -sSf --resolve good.test:443:192.0.2.10 https://good.test/
    run -0 jail "${only[@]}" curl -sSf https://192.0.2.10/
    fails_inside 'policy refused' "${only[@]}" curl -sSf --resolve good.test:443:192.0.2.10 https://good.test/
    fails_inside 'policy refused' "${only[@]}" --set NETWORK_ASK=true --set NETWORK_ASK_TIME=0.5s curl -sSf --resolve good.test:443:192.0.2.10 https://good.test/
}
