# bats file_tags=slow
# [data] sections: each way to see the data, and what such a section can take away.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks

DATA=/srv/data/phi
ADMIN=$ADMIN_CONFIG/sandbox.ini

setup() {
    lab_setup
    install -d -o tester /srv/data /srv/other
    defer rm -r /srv/data /srv/other
    canary $DATA/study/file /srv/data/public/file /srv/other/file
    admin_config "[data $DATA]" 'SECCOMP = tight'
}

# is_bound OPTION...: the jail is under the section, which forbids ptrace.
is_bound() {
    run -0 jail "$@" try-call ptrace
    says 'ptrace refused'
}

is_free() {
    run -0 jail "$@" try-call ptrace
    says 'ptrace allowed'
}

# judged HOST [OPTION...]: prints the status of `explain host` in a jail that sees the data.
judged() {
    ctl explain host "$1" --ro $DATA "${@:2}" >/dev/null && echo allowed || echo "refused $?"
}

@test "the project, a part, a parent, a pattern and a link bind; a neighbour does not" {
    as_user ln -s $DATA/study /srv/other/link
    is_free
    is_free --ro /srv/data/public --rw /srv/other
    is_bound --project-dir $DATA/study
    is_bound --project-dir /srv/data
    is_bound --ro $DATA/study/file
    is_bound --rw /srv/data
    is_bound --ro '/srv/data/p*'
    as_user ln -s $DATA/study "$USER_HOME/link"
    is_bound --ro "$USER_HOME/link" --no-config
    is_bound --set 'HOME_READONLY+=link' --set SECCOMP=off
}

@test "blacklist mode binds, unless the data is hidden whole" {
    is_bound --blacklist
    is_free --blacklist --hide $DATA
    is_unreadable $DATA/study/file --blacklist --hide $DATA
    is_free --ro /srv --hide /srv/data
    is_bound --blacklist --hide $DATA --ro $DATA/study
    is_bound --blacklist --hide $DATA/study
}

@test "a toolchain, a second mount, a linked settings file and a descriptor bind" {
    user_script $DATA/env/bin/tool 'echo ran'
    run -0 as_user env PATH="$DATA/env/bin:$PATH" agent-sandbox -q sh -c 'tool; try-call ptrace'
    says ran 'ptrace refused'
    mkdir /srv/other/view
    mount --bind $DATA/study /srv/other/view
    defer umount /srv/other/view
    is_bound --ro /srv/other
    is_free --ro /srv/other/file
    is_bound <$DATA/study/file
    is_free </srv/other/file
    is_bound --set SANDBOX_NOTE=$DATA/study/file
    is_bound --set CACHE_DIR=$DATA/caches
    user_file $DATA/settings '[user]' 'name = canary'
    as_user ln -s $DATA/settings "$USER_HOME/.gitconfig"
    run -0 jail sh -c 'cat ~/.gitconfig; try-call ptrace'
    says canary 'ptrace refused'
}

@test "a header may be a pattern or a link, and data that appears later is covered" {
    admin_config '[data /srv/*/phi]' 'SECCOMP = tight'
    is_bound --ro /srv/data
    is_bound --ro $DATA/study
    is_free --ro /srv/other
    ln -s data/phi /srv/phi
    defer rm /srv/phi
    admin_config '[data /srv/phi/]' 'SECCOMP = tight'
    is_bound --ro $DATA/study
    admin_config '[data /srv/other/later]' 'SECCOMP = tight'
    is_bound --ro /srv/other
}

@test "firejail and Landlock are bound alike" {
    for backend in firejail landlock; do
        is_free --backend $backend --network open --ro /srv/data/public
        is_bound --backend $backend --network open --ro /srv/data
    done
    admin_config "[data $DATA]" 'SANDBOX_BACKEND = bwrap'
    run -0 jail --backend landlock --ro $DATA printenv SANDBOX_BACKEND
    says 'only bwrap'
    [[ ${lines[-1]} == bwrap ]]
}

@test "--data binds a jail that sees only a copy" {
    is_bound --data $DATA/study
    is_rejected --data /srv/other
    says 'no [data] section covers'
}

@test "the banner, explain and config show say which section applies, and why" {
    run -0 as_user agent-sandbox --ro /srv/data true
    [[ ${#lines[@]} == 1 && $output == *"; under the rules of [data $DATA]" ]]
    run -0 ctl explain path $DATA --blacklist
    says "$ADMIN:1: [data $DATA], as the jail can see $DATA, through FILESYSTEM_MODE"
    run -0 ctl config show --ro /srv/data
    grep -E "^SECCOMP = tight +; $ADMIN:2 \[data $DATA\]" <<<"$output"
    run -0 ctl config show --ro /absent
    says 'no jail can be planned' 'SECCOMP = hpc'
    run -0 jail --ro $DATA --seccomp=hpc true
    says "overruled: the admin allows nothing weaker than tight under [data $DATA] ($ADMIN:2)"
    run -125 as_user sh -c "agent-sandbox --status-fd 3 --ro $DATA --seccomp=hpc true 3>&2"
    says overruled
}

@test "no network but the campus model, whatever else the site or the user allows" {
    admin_config 'NETWORK_FILTER_MODE = open' 'NETWORK_FILTER_FALLBACK = open' \
        'NETWORK_BLOCKLIST_EXCEPT += pypi.org *.example.org' \
        "[data $DATA]" 'NETWORK_BLOCKLIST += *' 'NETWORK_BLOCKLIST_EXCEPT += llm.example.org'
    ctl explain host pypi.org
    [[ $(judged llm.example.org) == allowed ]]
    for host in pypi.org www.example.org 192.0.2.1; do
        [[ $(judged $host --network open --allow-host $host) == 'refused 1' ]]
    done
    run -0 as_user agent-sandbox --ro $DATA true
    says 'network filtered'
}

@test "a section's exception lifts no other block, and two sections leave what both allow" {
    admin_config 'NETWORK_BLOCKLIST += *.org' 'NETWORK_BLOCKLIST_EXCEPT += *.example.org a.org' 'LOCKED = NETWORK_BLOCKLIST_EXCEPT' \
        "[data $DATA]" 'NETWORK_BLOCKLIST += *' 'NETWORK_BLOCKLIST_EXCEPT = a.example.org b.example.org other.org c.net' \
        '[data /srv/other]' 'NETWORK_BLOCKLIST += b.example.org *.org:22'
    [[ $(judged other.org) == 'refused 1' && $(judged a.org) == 'refused 1' && $(judged b.example.org) == allowed ]]
    [[ $(judged c.net --ro /srv/other) == allowed && $(judged b.example.org --ro /srv/other) == 'refused 1' ]]
    ctl explain host a.org:22
    run -1 ctl explain host a.org:22 --ro /srv/other
    admin_config "[data $DATA]" 'NETWORK_BLOCKLIST += *' 'NETWORK_BLOCKLIST_EXCEPT = llm.example.org' 'LOCKED += NETWORK_BLOCKLIST_EXCEPT'
    [[ $(judged llm.example.org) == allowed && $(judged llm.example.org --deny-host '*.org') == 'refused 1' ]]
}

@test "an exception lifts no other block by being more specific, and no built-in one" {
    admin_config 'NETWORK_BLOCKLIST += paste.*' 'NETWORK_BLOCKLIST_EXCEPT += *.example.net' "[data $DATA]" \
        'NETWORK_BLOCKLIST += *.org 10.0.0.0/8 upload.*' 'NETWORK_BLOCKLIST_EXCEPT += *.example.org 10.1.0.0/16'
    [[ $(judged llm.example.org) == allowed && $(judged paste.example.org) == 'refused 1' ]]
    ctl explain host upload.example.net
    [[ $(judged www.example.net) == allowed && $(judged upload.example.net) == 'refused 1' ]]
    [[ $(judged 10.1.2.3) == allowed && $(judged 10.1.2.3 --network proxied) == 'refused 1' ]]
    run -1 jail --ro $DATA sandbox-why upload.example.net
    says "$ADMIN:4"
}

@test "an isolated section keeps only the routes that it names" {
    for name in campus cloud; do
        port=$((port ? port + 1 : 8651))
        root_file "$BATS_TEST_TMPDIR/$name/index.html" "served-$name"
        background python3 -m http.server --bind 127.0.0.1 --directory "$BATS_TEST_TMPDIR/$name" $port &>/dev/null
        wait_for listening $port
        root_file $ADMIN_CONFIG/conf.d/$name.ini "[credential $name]" "SOURCE_VARIABLES = ${name^^}_KEY" \
            "URL_VARIABLES = ${name^^}_URL" "UPSTREAM = http://127.0.0.1:$port"
    done
    export CAMPUS_KEY=made-up-1 CLOUD_KEY=made-up-2
    ask='curl -s -H "Authorization: Bearer $CAMPUS_KEY" $CAMPUS_URL/; curl -s -H "Authorization: Bearer $CLOUD_KEY" $CLOUD_URL/; env'
    admin_config 'CREDENTIALS += cloud' "[data $DATA]" 'NETWORK_FILTER_MODE = isolated' 'CREDENTIALS = campus'
    run -0 jail sh -c "$ask"
    says served-cloud
    never_says served-campus
    run -0 jail --ro $DATA sh -c "$ask"
    says served-campus 'will not serve cloud'
    never_says served-cloud made-up
    run -0 jail --ro $DATA --profile untrusted sh -c "$ask"
    never_says served-
    admin_config 'CREDENTIALS += cloud' 'GIT_REMOTES = https://git.example.org/*' "[data $DATA]" 'NETWORK_FILTER_MODE = isolated'
    run -0 jail --ro $DATA sh -c "$ask"
    never_says served-
    run -0 --separate-stderr ctl config show --json --ro $DATA
    jq -e '.GIT_REMOTES == []' <<<"$output"
}

@test "no shared caches, installations or agent history, and a required log" {
    canary "$USER_HOME"/{.cache/huggingface/hub/models--a--b/file,.claude/history.jsonl}
    user_file "$USER_HOME/.npmrc" 'fund=canary'
    admin_config "[data $DATA]" 'SHARED_CACHES =' 'PRIVATE_CACHES =' 'TOOL_PROFILES =' 'SHARE_AGENT_LOGINS = false' 'AUDIT = required'
    look='cat ~/.cache/huggingface/hub/*/file ~/.claude/history.jsonl ~/.npmrc ~/.cache/left 2>/dev/null; mkdir -p ~/.cache; echo canary >~/.cache/left'
    jail sh -c "$look"
    run -0 --separate-stderr jail --agent claude sh -c "$look"
    [[ $(grep -c canary <<<"$output") == 4 ]]
    for _ in 1 2; do
        run -0 jail --agent claude --ro $DATA --set AUDIT=off sh -c "$look"
        never_says canary
    done
    jq -se --arg title "[data $DATA]" 'map(select(.event == "start"))[0] |
        .restrictions == [$title] and (.policy | any(.key == "AUDIT" and .value == "required"))' "$(run_log)"
    admin_config "[data $DATA]" 'AUDIT_SYSLOG = true'
    jail true
    run -125 jail --ro $DATA true
    says "AUDIT_SYSLOG is required"
}

@test "a list is the most that the jail may have, in each key that grants the same" {
    canary "$USER_HOME/notes/file"
    admin_config "[data $DATA]" "EXTRA_WRITABLE_PATHS = $DATA" "ALLOWED_PROJECT_PARENTS = /home $DATA"
    is_writable /srv/other/file --rw /srv/other
    is_writable $DATA/study/file --rw $DATA/study
    is_kept_from_host /srv/other/file --rw /srv/other --ro $DATA
    is_kept_from_host /srv/other/file --rw $DATA/../../other --ro $DATA
    ln -s /srv/other $DATA/out
    is_kept_from_host /srv/other/file --rw "$DATA/o*" --ro $DATA
    is_kept_from_host "$USER_HOME/notes/file" --set HOME_WRITABLE+=notes --ro $DATA
    is_kept_from_host "$USER_HOME/notes/file" --set HOME_ACCESS=write --ro $DATA
    jail --project-dir /srv/other true
    is_rejected --project-dir /srv/other --ro $DATA
    says ALLOWED_PROJECT_PARENTS
}

@test "a section never loosens, and a line that could is an error" {
    admin_config 'SECCOMP = tight' "[data $DATA]" 'SECCOMP = hpc' 'TIME_LIMIT = 2h' 'READONLY_MOUNTS = /srv' 'LOCKED += CLEAR_ENV'
    is_bound --ro $DATA
    is_absent /srv/other/file --ro $DATA
    run -124 jail --ro $DATA --timeout 1s sleep 60
    for line in 'READONLY_MOUNTS += /srv' 'COMMAND = sh' 'PROJECT_SECRETS += !.env' 'SANDBOX_BACKEND = landlock' 'SANDBOX_ENV += A=b'; do
        admin_config "[data $DATA]" "$line"
        is_rejected
        says "$ADMIN:2" 'can only make a jail stricter'
    done
}

@test "taking a read-only grant away makes nothing writable" {
    canary "$PROJECT/raw/file" "$PROJECT/file"
    for line in "READONLY_MOUNTS = $DATA" 'READONLY_MOUNTS =' 'LOCKED += READONLY_MOUNTS'; do
        admin_config "READONLY_MOUNTS += /home/tester/project/raw" "[data $PROJECT]" "$line"
        is_read_only "$PROJECT/raw/file"
        admin_config "[data $PROJECT]" "$line"
        is_read_only "$PROJECT/raw/file" --ro "$PROJECT/raw"
        is_writable "$PROJECT/file" --ro /home
    done
}

@test "a user's section gets round no lock" {
    root_file $ADMIN_CONFIG/tools/site.ini 'TOOL_COMMANDS = sh' 'TOOL_ENV = SITE_SAFE=1'
    user_config "[data $PROJECT]" 'TOOL_PROFILES ='
    run -0 jail env
    never_says SITE_SAFE
    admin_config 'LOCKED = TOOL_PROFILES'
    run -0 jail env
    says SITE_SAFE=1 'has locked it'
}

@test "--worktree works where only the project may be written" {
    as_user git -C $DATA/study init -q
    as_user git -C $DATA/study -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m first
    admin_config "[data $DATA]" 'EXTRA_WRITABLE_PATHS =' "ALLOWED_PROJECT_PARENTS = $DATA"
    run -0 jail --project-dir $DATA/study --worktree side pwd
    says $DATA/study.side
    admin_config "[data $DATA]" "ALLOWED_PROJECT_PARENTS = $DATA/study"
    run -125 jail --project-dir $DATA/study --worktree other true
    says ALLOWED_PROJECT_PARENTS
    [[ ! -e $DATA/study.other ]]
}

@test "a section can require a draft" {
    admin_config "[data $DATA]" 'PROJECT_ACCESS = draft'
    jail --project-dir $DATA/study touch new
    [[ ! -e $DATA/study/new ]]
    is_rejected --ro $DATA
    says 'add --draft'
    jail --ro $DATA --draft cat $DATA/study/file
}

@test "a user can have such sections too" {
    rm $ADMIN
    user_config "[data $DATA]" 'SECCOMP = tight'
    is_free
    is_bound --ro /srv/data --seccomp=hpc
    says 'your own file allows nothing weaker'
    is_free --ro /srv/data --no-config
}

@test "a live grant that needs a stricter jail is refused, with the command that would work" {
    hold_jail "cat $DATA/study/file /srv/data/public/file"
    run -0 ctl allow --ro /srv/data/public
    for path in $DATA/study /srv/data; do
        run ! ctl allow --ro $path
        says "[data $DATA] ($ADMIN:1) needs a stricter jail" "--ro $path"
    done
    release_jail
    says "$DATA/study/file: No such file" canary
}

@test "a jail that is strict enough gets the grant, and comes under the section" {
    admin_config "[data $DATA]" 'NETWORK_FILTER_MODE = isolated' 'EXTRA_WRITABLE_PATHS = /scratch'
    hold_jail "cat $DATA/study/file" --network isolated
    run -0 ctl allow --ro $DATA
    run -1 ctl allow --rw /srv/other
    says overruled
    release_jail
    [[ $output == *canary ]]
}
