# What test/install/released-versions.bats shares with the recorder, test/released/record.bats. $RELEASE is one release's folder.

for topic in helpers checks git network serve slurm; do load "../lab/$topic"; done

TAR=(tar --xattrs --xattrs-include='user.*' --numeric-owner -C /)

setup_file() {
    require slurmctld slurmd slurmdbd munged mariadbd
    slurm-cluster start
    start_hosts
}

setup() {
    network_setup
}

configure_admin() {
    cp -R "$RELEASE/config/admin" "$ADMIN_CONFIG"
    chmod -R u=rwX,go=rX "$ADMIN_CONFIG"
}

# The release's sample configuration, and the files that it names.
configure() {
    configure_admin
    as_user mkdir -p "$USER_CONFIG" "$SCRATCH/out"
    tar -c -C "$RELEASE/config/user" . | as_user tar -x -C "$USER_CONFIG"
    canary "$SCRATCH"/{data/{file,clinical/file,private/file},'with space'/file} "$USER_HOME"/{reference/file,.ssh/id_rsa}
}

# Runs that between them write every kind of log record.
busy_runs() {
    configure
    make_repository
    MY_TOKEN=made-up-secret TRACKER_TOKEN=made-up-key run -3 jail --set CREDENTIALS=tracker --set AUDIT_EXEC=true bash -c '
        curl -s http://good.test/ http://bad.test/
        curl -s -H "X-Tracker-Key: $TRACKER_TOKEN" "$TRACKER_PAGE" "$TRACKER_URL/other"
        mail someone@example.org; sbatch --hold --wrap true; srun --prolog=x true; echo planted >.envrc; exit 3'
    run -124 jail --backend landlock --timeout 0.5s sleep 30
    run -137 jail --memory 30M sh -c 'head -c 60M /dev/zero >/tmp/big; sleep 30'
    hold_jail 'for _ in {1..101}; do mail; done; kill $$'
    ctl allow bad.test --for 1m
    release_jail
}

# fields_of SOURCE: "SOURCE PATH TYPE" for each value in the JSON on standard input. A null has no type to keep.
fields_of() {
    jq -r --arg source "$1" '(if $source == "log" then "log:\(.event)" else $source end) as $name | paths as $path |
        getpath($path) | select(. != null) |
        "\($name) \($path | map(if type == "number" then "[]" else ".\(.)" end) | add) \(type)"'
}

verb_fields() {
    local run
    busy_runs >&2
    jail --draft touch new
    for run in "$STATE"/runs/*; do ctl log --json "${run##*/}"; done | fields_of log
    for run in "$STATE"/runs/*; do ctl report --json "${run##*/}"; done | fields_of report
    ctl runs --json | fields_of runs
    ctl diff --json | fields_of diff
    ctl explain path . --json | fields_of explain
    ctl config check --json --network open | fields_of config-check
    ctl config show --json | jq 'map_values([]) + {SECCOMP}' | fields_of config-show
    as_user without broker agent-sandbox-ctl doctor --json | fields_of doctor
    ctl verify --json --backend landlock | fields_of verify
}

# reply_fields METHOD ROUTE [CURL_ARG...]: the source holds the status, and {id} in the route stands for $id.
reply_fields() {
    local answer
    answer=$(http "${2/\{id\}/${id-}}" -X "$1" -w '%{http_code}' "${@:3}")
    fields_of "$1:$2:${answer: -3}" <<<"${answer%???}"
    jq -r --arg name "$1:$2:${answer: -3}" '.code? // empty | "\($name) .code = \(.)"' <<<"${answer%???}"
}

service_fields() {
    local id events=$BATS_TEST_TMPDIR/events
    serve
    reply_fields POST /execute -d "$(order bash 'echo stratum+tcp://' 'timeout: "30s",
        limits: {cpu_shares: 1024, memory_mb: 128, pids_limit: 20, disk_mb: 10},
        permissions: {network: {enabled: false}, environment: ["A=b"]}')"
    reply_fields POST /execute -d '{'
    reply_fields POST /execute -d "$(order cobol x)"
    reply_fields POST /execute -d "$(order bash 'cat /var/run/docker.sock')"
    API_KEY=wrong reply_fields GET /executions
    reply_fields GET /executions
    id=$(http '/executions?language=bash&status=success' | jq -r '.[0].id')
    reply_fields GET '/executions/{id}'
    reply_fields DELETE '/executions/{id}'
    reply_fields GET /execute
    reply_fields GET /health
    http /execute/stream -i -d "$(order bash 'echo one; echo two >&2; sleep 50' 'timeout: "1m"')" >"$events" &
    wait_for grep -q '^data: two' "$events"
    id=$(sed -n 's/^X-Execution-ID: \(.*\)\r/\1/p' "$events")
    reply_fields DELETE '/executions/{id}'
    wait $!
    sed -n 's|^event: |POST:/execute/stream:200 event |p' "$events"
    sed -n 's/^data: {/{/p' "$events" | fields_of POST:/execute/stream:200
    http /metrics | sed -n 's|^# TYPE |GET:/metrics:200 |p'
}

# json_fields FILE: writes there every field that the verbs, the log and the service give.
json_fields() {
    verb_fields >"$1"
    lab_teardown
    lab_setup
    service_fields >>"$1"
    LC_ALL=C sort -u -o "$1" "$1"
}
