# The network modes that need no gate: open and isolated.

load ../lab/helpers
load ../lab/checks

setup() {
    lab_setup
    canary $SCRATCH/page
    background as-user python3 -m http.server -b 127.0.0.1 -d $SCRATCH 8000 &>/dev/null
    wait_for listening 8000
}

@test "open shares the host's network" {
    [[ $(jail --network open curl -sS http://localhost:8000/page) == canary ]]
}

@test "isolated reaches nothing on the host" {
    as_user curl -sS http://127.0.0.1:8000/page
    run -7 jail --network isolated curl -sS http://127.0.0.1:8000/page
    run -7 jail --unshare-net curl -sS http://127.0.0.1:8000/page
    NETWORK_FILTER_MODE=isolated run -7 jail curl -sS http://127.0.0.1:8000/page
    serve_socket @host-service
    is_unreachable @host-service --network isolated
}

@test "isolated has a working loopback of its own" {
    jail --network isolated python3 -c 'import socket
server = socket.create_server(("127.0.0.1", 8000))
socket.create_connection(("localhost", 8000))'
}

@test "an admin's isolated cannot be opened" {
    admin_config 'NETWORK_FILTER_MODE = isolated'
    run -7 jail --network open curl -sS http://127.0.0.1:8000/page
    says NETWORK_FILTER_MODE
}
