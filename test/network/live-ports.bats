# Adding published ports and host ports to a running jail.

load ../lab/helpers
load ../lab/checks
load ../lab/network
load ../lab/live

serve_on_host() {
    background socat "TCP-LISTEN:$1,bind=127.0.0.1,fork,reuseaddr" SYSTEM:'echo outside; cat'
    wait_for listening "$1"
}

@test "allow localhost:PORT opens the host's port, deny closes it, and the refusal before is on record" {
    serve_on_host 5432
    for mode in filtered proxied; do
        obedient_jail --network $mode
        cannot 'head -n 1 </dev/tcp/localhost/5431' refused
        cannot 'head -n 1 </dev/tcp/localhost/5432' refused
        wait_for eval 'ctl report | grep -q "HOST_PORTS += 5432"'
        run -0 ctl report
        never_says 5431
        run -125 ctl allow localhost
        says --host-port
        ctl allow localhost:5432
        obeys 'head -n 1 </dev/tcp/localhost/5432; sandbox-why localhost:5432' outside
        ctl deny localhost:5432
        cannot 'grep outside </dev/tcp/localhost/5432' status
        ctl allow --host-port 5432
        obeys 'head -n 1 </dev/tcp/127.0.0.1/5432' outside
        end_obedient_jail
    done
}

@test "ports are added without cutting a connection, and outlast the gate" {
    serve_on_host 5432
    obedient_jail --host-port 5432
    obeys 'socat TCP-LISTEN:8000,fork SYSTEM:"echo inside" &>/dev/null &'
    order 'exec 5<>/dev/tcp/127.0.0.1/5432; head -n 1 <&5; until [[ -e go ]]; do sleep 0.05; done; echo still >&5; head -n 1 <&5'
    wait_for grep -qs outside partial
    ctl allow --publish 9000:8000 --publish 9001:8000 --host-port 5432:6000
    touch go
    outcome
    says still
    for _ in before after; do
        [[ $(head -n 1 </dev/tcp/127.0.0.1/9000) == inside && $(head -n 1 </dev/tcp/127.0.0.1/9001) == inside ]]
        obeys 'head -n 1 </dev/tcp/127.0.0.1/6000' outside
        kill -KILL "$(gate_pid)"
    done
    end_obedient_jail
    wait_for nothing_runs
}

@test "a port is published before the gate has started" {
    obedient_jail
    obeys 'socat TCP-LISTEN:8000,fork SYSTEM:"echo inside" &>/dev/null & until ss -ltn | grep -q :8000; do :; done'
    ctl allow --publish 8000
    [[ $(head -n 1 </dev/tcp/127.0.0.1/8000) == inside ]]
}

@test "taken, blocked and locked ports are refused" {
    serve_on_host 5432
    obedient_jail
    run -1 ctl allow --publish 5432:8000
    says 'in use'
    run -125 ctl allow --host-port 25
    says blocked
    run -125 ctl allow --host-port many
    admin_config 'LOCKED += HOST_PORTS PUBLISH_PORTS'
    run -1 ctl allow localhost:5432
    says locked
    run -1 ctl allow --publish 8000
    cannot 'head -n 1 </dev/tcp/localhost/5432' refused
}

@test "other networks and back ends say what to do" {
    for options in '--network isolated' '--backend firejail --network proxied' '--backend landlock --network proxied'; do
        obedient_jail $options
        run -1 ctl allow --host-port 5432
        says "agent-sandbox -q $options" '--host-port 5432 -- bash'
        end_obedient_jail
    done
    obedient_jail --network open
    run -0 ctl allow --host-port 5432
    says 'needs no grant'
}
