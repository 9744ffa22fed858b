# bats file_tags=slow
# shellcheck disable=SC2016
# A site proxy that speaks SOCKS5.

load ../lab/helpers
load ../lab/network
load ../lab/backends

LOGIN='someone:p@ss/w0rd-canary'
AT=someone:p%40ss%2Fw0rd-canary@127.0.0.1:1080

setup_file() {
    start_hosts
}

setup() {
    network_setup
}

# start_socks [USER:PASSWORD]
start_socks() {
    RECORD=$BATS_TEST_TMPDIR/socks
    : >"$RECORD"
    background mock-socks 1080 "$RECORD" "$@"
    wait_for listening 1080
}

@test "the gate logs in to a SOCKS proxy, for HTTP, HTTPS and other protocols, on each back end" {
    through_socks() {
        start_socks "$LOGIN"
        run -6 as_user curl -s https://far.test/
        ALL_PROXY=socks5h://$AT run -0 jail --network proxied sh -c 'curl -sSf https://far.test/ http://far.test/; env'
        says welcome
        never_says w0rd
        [[ $(<"$RECORD") == $'far.test:443\nfar.test:80' ]]
    }
    on_each through_socks firejail landlock bwrap
    start_socks "$LOGIN"
    export ALL_PROXY=socks5h://$AT
    run -0 jail bash -c 'curl -sSf https://far.test/ http://far.test/; head -n 1 </dev/tcp/far.test/22'
    says welcome ready
    [[ $(<"$RECORD") == $'far.test:443\nfar.test:80\nfar.test:22' ]]
    run ! grep -rq w0rd "$STATE"
}

@test "socks5:// is given addresses where the host knows them, and socks5h:// names" {
    start_socks
    user_config 'NETWORK_UPSTREAM_PROXY = socks5://127.0.0.1'
    jail curl -sSf https://good.test/ https://six.test/ https://far.test/
    jail --set NETWORK_UPSTREAM_PROXY=SOCKS5H://localhost:1080/ curl -sSf https://192.0.2.10/ https://good.test/
    run -0 xargs <"$RECORD"
    [[ $output == '192.0.2.10:443 2001:db8::10:443 far.test:443 192.0.2.10:443 good.test:443' ]]
}

@test "all_proxy serves the scheme that has no variable, and the rules come first" {
    start_socks
    start_proxy
    export http_proxy=127.0.0.1:3128 all_proxy=socks5h://127.0.0.1:1080
    jail curl -sSf http://good.test/ https://good.test/
    fails_inside curl: --deny-host good.test curl -sSf https://good.test/
    [[ $(<"$RECORD") == good.test:443 && $(<"$PROXY_RECORD") == 'GET http://good.test/' ]]
}

@test "the key broker goes through it" {
    start_socks "$LOGIN"
    export ANTHROPIC_API_KEY=made-up-real-key
    call() {
        ALL_PROXY=$1://$AT ANTHROPIC_BASE_URL=https://$2 run -0 jail --agent claude \
            sh -c 'curl -sSf -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/'
        says welcome
    }
    call socks5h good.test
    call socks5 good.test
    call socks5 far.test
    [[ $(xargs <"$RECORD") == 'good.test:443 192.0.2.10:443 far.test:443' ]]
}

@test "a SOCKS proxy that refuses, or is none, is reported" {
    start_socks "$LOGIN"
    refusal() {
        all_proxy=socks5h://$1 run -0 jail curl -s "http://$2/"
        says "the site proxy $3"
        never_says w0rd
    }
    refusal 127.0.0.1 far.test 'wants a login'
    refusal someone:w0rd@127.0.0.1 far.test 'refused the user name or password'
    refusal "$AT" error.test 'does not allow that connection'
    refusal 192.0.2.10:22 far.test 'does not speak SOCKS5'
    run -125 jail --set "NETWORK_UPSTREAM_PROXY=socks5://me:$(printf 'w0rd%.0s' {1..64})@127.0.0.1" true
    says 'at most 255 bytes'
    never_says w0rd
}
