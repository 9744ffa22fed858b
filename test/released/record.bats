# Has the checkout's version write its samples and lists, into build/out/released. docs/contributing.md has the steps.

load ../lab/released

OUT=/out/released
RELEASE=/src/test/released/$(agent-sandbox --version | cut -d' ' -f2)

# keep NAME: the user's home and scratch directory, as NAME.tar.gz.
keep() {
    mkdir -p $OUT
    "${TAR[@]}" --sort=name --exclude=socket --exclude=.cache -czf "$OUT/$1.tar.gz" home/tester scratch/tester
}

keep_draft() {
    user_file changed old
    user_file deleted old
    user_file untouched old
    user_file disputed old
    user_file emptied/file old
    jail --draft --set DRAFT_METHOD=$2 sh -ec \
        'echo new | tee changed disputed >added; chmod +x added; rm -r deleted emptied; mkdir emptied; ln -s added link'
    draft-stamps list $USER_HOME >$SCRATCH/stamps.json
    keep $1
}

@test "lists" {
    mkdir -p $OUT
    try-settings list /src/lib/config/keys.def /src/lib/policy/options.def | as_user try-settings >$OUT/settings.txt
    {
        sed -n 's/^KEY(\([A-Z_]*\),.*/key \1/p' /src/lib/config/keys.def
        sed -n 's/^OPTION("\([a-z-]*\)".*/option \1/p' /src/lib/policy/options.def
        ctl serve --help | sed -n 's/^  \(--[a-z-]*\).*/option \1/p'
        sed -n 's/^VERB(\([a-z_]*\),.*/verb \1/p' /src/bin/agent-sandbox-ctl/verbs.def | tr _ -
        ctl config --help | sed -n 's/^  \([a-z]*\) .*/verb config \1/p'
        jq -r '.paths | to_entries[] | "route \(.value | del(.parameters) | keys[] | ascii_upcase):\(.key)"' $SERVE_FILES/openapi.json
    } >$OUT/names.txt
    ctl config init
    cp $USER_CONFIG/sandbox.ini $OUT/config-init.ini
    lab_setup
    json_fields $OUT/fields.txt
}

@test "logs" {
    busy_runs
    keep logs
}

@test "set-aside files" {
    make_repository
    jail sh -ec 'echo planted >.envrc; git config core.fsmonitor planted; git config user.name Kept; echo work >~/saved'
    keep set-aside
}

@test "a killed run's snapshot" {
    make_repository
    user_file .vscode/tasks.json '{"tasks": []}'
    background as-user agent-sandbox -q sh -ec \
        'echo planted >.envrc; git config core.fsmonitor planted; git config user.name Kept; touch ready; sleep 60'
    wait_for test -e ready
    kill -KILL $!
    wait_for nothing_runs
    keep snapshot
}

@test "an overlay draft" {
    keep_draft draft-overlay auto
    [[ -c $(echo $STATE/drafts/*/tree/deleted) ]]
}

@test "a copied draft" {
    keep_draft draft-copy copy
}

@test "project memory" {
    canary tracked/.env
    make_repository
    canary .env
    as_user mkdir -p $SCRATCH/{out,elsewhere}
    jail --rw $SCRATCH/out ln -s ../elsewhere $SCRATCH/out/link
    as_user git add .env
    keep memory
}

@test "a queued job" {
    configure
    user_script job.sh 'echo "$1 $GREETING ${SITE_LICENCE-unset} $SUBMITTED_WITH $HELPER_UPDATES in $SANDBOX_BACKEND"' \
        "grep -l canary $SCRATCH/{data/{,clinical/,private/},by-option/}file ~/.ssh/id_rsa" "touch $SCRATCH/out/written" \
        "srun sh -c 'grep -l canary $SCRATCH/by-option/file ~/.ssh/id_rsa; echo step'"
    canary $SCRATCH/by-option/file
    job=$(as_user env -i HOME=$USER_HOME USER=tester PATH=$PREFIX/bin:/usr/bin:/bin SITE_LICENCE=made-up SUBMITTED_WITH=variable \
        agent-sandbox --agent helper --ro $SCRATCH/by-option sbatch --parsable --hold --output=old.out job.sh argument)
    as_user scontrol write batch_script $job $SCRATCH/held-by-slurm
    keep job
}

@test "the service's history" {
    serve
    execute 200 bash 'echo stored'
    kill $SERVICE
    wait $SERVICE
    serve --database "postgresql:///absent?host=$SCRATCH"
    execute 200 bash 'echo spooled; exit 3'
    http /execute -d "$(order python 'import time; time.sleep(50)' 'timeout: "1m"')" &
    wait_for eval "ls $DATA/spool-v1/*.running"
    kill -KILL $SERVICE
    wait_for nothing_runs
    keep service
}
