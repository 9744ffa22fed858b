# bats file_tags=slow
# Changing a running jail's network rules, and answering its questions.

load ../lab/helpers
load ../lab/checks
load ../lab/network
load ../lab/live

setup_file() {
    start_hosts
}

setup() {
    network_setup
}

fetches() {
    order "curl -sSf $1"
    outcome
    [[ $output == *'status 0' ]]
}

is_refused() {
    order "curl -sSf $1"
    outcome
    says 'curl: ('
}

@test "allow and deny take effect at once, and outlast the gate" {
    obedient_jail --deny-host bad.test
    is_refused https://bad.test/
    ctl allow bad.test
    ctl deny good.test
    kill -KILL "$(gate_pid)"
    fetches https://bad.test/
    is_refused https://good.test/
    fetches https://six.test/
    [[ $(ctl log) == *'grant      allow bad.test'* ]]
}

@test "a grant that expires or is withdrawn closes its connections" {
    background ip netns exec remote socat TCP-LISTEN:9500,fork,reuseaddr SYSTEM:'echo hello; sleep 100'
    obedient_jail --deny-host '*'
    for ending in 'ctl deny bad.test:9500' true; do
        if [[ $ending == true ]]; then ctl allow bad.test:9500 --for 3s; else ctl allow bad.test:9500; fi
        order 'cat </dev/tcp/bad.test/9500'
        wait_for grep -qs hello partial
        $ending
        outcome
    done
    is_refused http://bad.test:9500/
    (($(logged '.reason // "" | startswith("cut")') == 2))
}

@test "a deny stops UDP that is already flowing" {
    obedient_jail --allow-host 192.0.2.10:123/udp
    order 'exec 5<>/dev/udp/192.0.2.10/123; echo first >&5; head -n 1 <&5
        until [[ -e denied ]]; do sleep 0.05; done; echo second >&5; timeout 2 head -n 1 <&5'
    wait_for grep -qs first partial
    ctl deny 192.0.2.10
    touch denied
    outcome
    [[ $output == $'first\nstatus 124' ]]
}

@test "a deny cuts a connection that is still being made" {
    root_file $BATS_TEST_TMPDIR/slow-proxy 'touch asked; until [ -e answer ]; do sleep 0.05; done; rm asked answer' \
        'printf "HTTP/1.1 200 OK\r\n\r\nhello\n"; cat >/dev/null'
    background socat TCP-LISTEN:3128,fork,reuseaddr EXEC:"sh $BATS_TEST_TMPDIR/slow-proxy"
    wait_for listening 3128
    https_proxy=http://127.0.0.1:3128 obedient_jail
    for meanwhile in true 'ctl deny good.test'; do
        order 'head -n 1 </dev/tcp/good.test/22'
        wait_for test -e asked
        $meanwhile
        touch answer
        outcome
        if [[ $meanwhile == true ]]; then says hello; else never_says hello; fi
    done
}

@test "the manual's live grants" {
    obedient_jail
    as_user bash -ec "$(example docs/network.md sh 2 | grep -v ' watch ')"
    run -0 ctl log
    says 'allow example.com' 'deny *.example.org'
}

@test "the admin's rules hold, and bad input is refused" {
    admin_config 'NETWORK_BLOCKLIST += bad.test'
    obedient_jail
    run -1 ctl allow bad.test
    says "admin's rule"
    ctl allow '*.test'
    is_refused https://bad.test/
    run -1 ctl allow good.test:25
    run -125 ctl allow good.test --for soon
    run -125 ctl allow https://good.test/path
    run -1 ctl allow good.test --run 1999
}

@test "no jail can reach the control socket" {
    obedient_jail
    socket=$(echo $RUNTIME/2*/control)
    as_user socat -u /dev/null "UNIX-CONNECT:$socket"
    for options in '' '--blacklist --set PRIVATE_TMP=false' '--backend landlock --set PRIVATE_TMP=false' '--backend firejail'; do
        run -1 jail $options socat -u /dev/null "UNIX-CONNECT:$socket"
    done
}

# answer CHOICE URL: the jail fetches it, and the person at the terminal answers.
answer() {
    order "curl -sSf $2"
    wait_for is_asking
    type_line "$1"
    outcome
}

@test "watch asks: once, for this run, always, or no" {
    obedient_jail --set NETWORK_ASK=true --allow-host six.test
    open_terminal
    type_line 'agent-sandbox-ctl watch'
    fetches https://six.test/
    answer n https://bad.test/
    never_says 'status 0'
    run ! hosts_saw bad.test
    answer o https://good.test/
    says 'status 0'
    answer r https://good.test/
    fetches https://good.test/
    answer a http://twin.test/
    says 'status 0'
    wait_for grep -qsx 'NETWORK_BLOCKLIST_EXCEPT += twin.test:80' $USER_CONFIG/conf.d/allowed-hosts.ini
    screen_has 'wants bad.test:443'
}

@test "with no answer it is refused" {
    for mode in filtered proxied; do
        fails_inside 'policy refused' --network $mode --set NETWORK_ASK=true --set NETWORK_ASK_TIME=0.3s curl -sSf https://good.test/
        (($(logged '.origin == "nobody answered in time"') == 1))
    done
    run ! hosts_saw good.test
    jail curl -sSf https://good.test/
}
