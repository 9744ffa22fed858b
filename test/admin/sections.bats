# bats file_tags=slow
# Policy by user, group, host and version.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks

ADMIN=$ADMIN_CONFIG/sandbox.ini

# has KEY VALUE [OPTION...]: by `config show`, for the lab's user.
has() {
    run -0 --separate-stderr ctl config show --json "${@:3}"
    [[ $(jq -r --arg key "$1" '.[$key] | map(.value) | join(" ")' <<<"$output") == "$2" ]] ||
        fail "$1 should be '$2': $(jq -c --arg key "$1" '.[$key]' <<<"$output")"
}

@test "a [user] section binds that user and nobody else" {
    root_file /srv/shared/file canary
    defer rm -r /srv/shared
    admin_config 'READONLY_MOUNTS += /srv/shared' '[user other]' 'EXTRA_BLOCKED_PATHS += /srv/shared'
    is_readable /srv/shared/file
    admin_config 'READONLY_MOUNTS += /srv/shared' '[user tester]' 'EXTRA_BLOCKED_PATHS += /srv/shared'
    is_unreadable /srv/shared/file --ro /srv/shared/file
    as_other mkdir -p /home/other/project
    run -0 as_other agent-sandbox -q --project-dir /home/other/project cat /srv/shared/file
    says canary
}

@test "no variable changes who or where the user is" {
    admin_config 'SECCOMP = tight' '[user other]' 'SECCOMP = hpc' '[host elsewhere]' 'SECCOMP = hpc' \
        '[unix-group other]' 'SECCOMP = hpc'
    run -0 as_user env USER=other LOGNAME=other SUDO_USER=other HOSTNAME=elsewhere HOST=elsewhere GROUP=other \
        agent-sandbox -q try-call ptrace
    says 'ptrace refused'
    as_other mkdir -p /home/other/project
    run -0 as_other agent-sandbox -q --project-dir /home/other/project try-call ptrace
    says 'ptrace allowed'
}

@test "a launch takes none of the preview's options" {
    for option in --user --host --partition; do
        is_rejected $option other
        says "unknown option $option"
    done
}

@test "a pilot group may launch, and others may not" {
    groupadd pilot
    defer groupdel pilot
    admin_config 'ALLOWED_PROJECT_PARENTS =' '[unix-group pilot]' 'ALLOWED_PROJECT_PARENTS = /home'
    is_rejected
    says "ALLOWED_PROJECT_PARENTS ($ADMIN:1)" 'ask your admin'
    usermod -aG pilot tester
    jail true
    admin_config 'ALLOWED_PROJECT_PARENTS =' "[unix-group $(id -gn tester)]" 'ALLOWED_PROJECT_PARENTS = /home'
    jail true
}

@test "groups, then users, then hosts, whatever their order in the files" {
    sections=('[host lab]' 'TIME_LIMIT = 3h' '[user test*]' 'TIME_LIMIT = 4h' '[unix-group research]' 'TIME_LIMIT = 2h')
    for row in 0:3 2:4 4:2; do
        hours=${row#*:}
        admin_config 'TIME_LIMIT = 1h' "${sections[@]:${row%:*}}"
        has TIME_LIMIT ${hours}h --timeout 9h
        [[ $stderr == *"at most ${hours}h ($ADMIN:3)"* ]]
    done
    root_file $ADMIN_CONFIG/conf.d/late.ini 'TIME_LIMIT = 5m' "[unix-group $(id -gn tester)]" 'TIME_LIMIT = 6h'
    has TIME_LIMIT 6h
}

@test "a host's section may loosen the site's value, and not a person's" {
    host=('MEMORY_LIMIT = 2G' 'SECCOMP = tight' '[host lab]' 'MEMORY_LIMIT = 4G' 'SECCOMP = hpc')
    admin_config "${host[@]}"
    has MEMORY_LIMIT 4G
    has SECCOMP hpc
    admin_config "${host[@]}" '[unix-group research]' 'MEMORY_LIMIT = 1G' 'SECCOMP = strict'
    has SECCOMP strict
    has MEMORY_LIMIT 1G --memory 3G
    [[ $stderr == *"at most 1G ($ADMIN:7)"* ]]
}

@test "config check warns of what would stop a user's launch" {
    admin_config 'MEMORY_LIMIT = 4096' '[data /opt/lab]' 'CREDENTIALS = locl'
    (umask 077 && mkdir -p $ADMIN_CONFIG/conf.d && echo 'CPU_LIMIT = 2' >$ADMIN_CONFIG/conf.d/cpu.ini)
    run -0 agent-sandbox-ctl config check
    says 'as in 4096M' 'no [credential locl]' "cannot read $ADMIN_CONFIG/conf.d/cpu.ini" "cannot read $ADMIN_CONFIG/conf.d,"
}

@test "a user's own sections apply, within the admin's rules" {
    admin_config 'SECCOMP = tight'
    user_config '[host LAB]' 'MEMORY_LIMIT = 1G' 'SECCOMP = off' '[host login*]' 'MEMORY_LIMIT = 2G'
    has MEMORY_LIMIT 1G
    has SECCOMP tight
    has MEMORY_LIMIT 2G --host login2.example.org
}

@test "config show and explain name the sections that apply" {
    admin_config '[user tester]' 'EXTRA_BLOCKED_PATHS += /opt' '    /srv' '[unix-group research]' 'SECCOMP = tight' \
        '[user other]' 'CLEAR_ENV = true' '[data /nowhere]' 'AUDIT = required'
    run -0 --separate-stderr ctl config show
    [[ ${lines[1]} == ";   $ADMIN:4: [unix-group research]" && ${lines[2]} == ";   $ADMIN:1: [user tester]" ]]
    says "; $ADMIN:3 [user tester]" 'do not apply' "$ADMIN:8: [data /nowhere]"
    never_says '[user other]'
    run -0 --separate-stderr ctl config show --json
    jq -e '.SECCOMP[0].section == "[unix-group research]" and (.sections | length) == 2' <<<"$output"
    run -1 ctl explain path /srv
    says "$ADMIN:3" "$ADMIN:1: [user tester]"
}

@test "anybody can preview the admin's policy for another user, host and partition" {
    admin_config '[user other]' 'EXTRA_BLOCKED_PATHS += ~/private /opt' '[host n?]' 'SECCOMP = tight' \
        '[partition gpu]' 'NETWORK_BLOCKLIST += pypi.org'
    user_config 'MEMORY_LIMIT = 1G'
    has EXTRA_BLOCKED_PATHS '/home/other/private /opt' --user other
    has MEMORY_LIMIT '' --user other
    has SECCOMP tight --user other --host n1
    run -0 ctl explain host pypi.org
    run -1 ctl explain host pypi.org --partition gpu
    says '[partition gpu]'
    run -0 agent-sandbox-ctl explain path /opt --user tester --project-dir "$PROJECT"
    run -1 agent-sandbox-ctl explain path /opt --user other --project-dir "$PROJECT"
    [[ ! -e /home/other/.local && ! -e $USER_HOME/.local/state/agent-sandbox/runs ]]
    run -125 ctl config show --user nobody-at-all
    says "no user 'nobody-at-all'"
}

@test "a header that would match nobody is an error, or config check warns of it" {
    for row in 'user tester other:one name' 'user tester,other:one name' 'host n[01-10]:glob' 'host n[1,3]:glob' \
        'user @research:unix-group' 'unixgroup a:unix-group' 'partition a,b:one name' 'data /a /b:repeat the section' \
        'data phi:whole path'; do
        admin_config "[${row%:*}]" 'SECCOMP = tight'
        is_rejected
        says "$ADMIN:1" "${row##*:}"
    done
    admin_config '[user tseter]' 'SECCOMP = tight' '[unix-group "no such"]' 'SECCOMP = tight' '[host *.example.org]' \
        'SECCOMP = tight' '[host lab.example.org]' 'SECCOMP = tight' '[data /dtaa]' 'SECCOMP = tight'
    run -0 ctl config check
    says 'no such user' 'no such group' '[host *.example.org] does not apply' 'has no domain' '/dtaa does not exist'
    run -0 jail true
    [[ ${#lines[@]} == 1 && $output == *'[host lab.example.org] does not apply'* ]]
}

@test "a section that drops the site's blocks by = is warned of" {
    admin_config 'EXTRA_BLOCKED_PATHS += /opt' '[unix-group research]' 'EXTRA_BLOCKED_PATHS = /srv'
    run -0 ctl config check
    says 'replaces the list, so /opt'
}

@test "conf.d/since-X.Y is read from that version on, after conf.d and in the order of versions" {
    root_file $ADMIN_CONFIG/conf.d/zz.ini 'TIME_LIMIT = 1h' 'CPU_LIMIT = 1'
    root_file $ADMIN_CONFIG/conf.d/since-0.1/b.ini 'TIME_LIMIT = 2h' 'CPU_LIMIT = 2'
    root_file $ADMIN_CONFIG/conf.d/since-0.2/a.ini 'TIME_LIMIT = 3h'
    for later in 0.2.1 0.10 1.0; do
        root_file $ADMIN_CONFIG/conf.d/since-$later/a.ini 'TIME_LIMIT = 4h' 'KEY_OF_THE_FUTURE = 1' '[new section]'
    done
    has TIME_LIMIT 3h --timeout 9h
    has CPU_LIMIT 2
    run -0 ctl config check
    never_says warning 'not read'
    jail true
    user_file "$USER_HOME/.config/agent-sandbox/conf.d/since-0.2/mine.ini" 'TIME_LIMIT = 5m'
    user_file "$USER_HOME/.config/agent-sandbox/conf.d/since-9.0/mine.ini" 'NONSENSE = 1'
    has TIME_LIMIT 5m
}

@test "a folder for a version is the admin's alone, and a misnamed one stops the launch" {
    root_file $ADMIN_CONFIG/conf.d/since-0.2/a.ini 'SECCOMP = tight'
    jail true
    chown tester $ADMIN_CONFIG/conf.d/since-0.2
    is_rejected
    says 'can be changed by others'
    chown root $ADMIN_CONFIG/conf.d/since-0.2
    for name in since-v0.2 since-2 since-0.2.x since-0..2; do
        mv $ADMIN_CONFIG/conf.d/since-* $ADMIN_CONFIG/conf.d/$name
        is_rejected
        says "$name does not name a version"
    done
    mv $ADMIN_CONFIG/conf.d/since-* $ADMIN_CONFIG/conf.d/0.2
    run -0 ctl config check
    says 'conf.d/0.2/a.ini is not read'
    admin_config 'KEY_OF_THE_FUTURE = 1'
    is_rejected
    says 'conf.d/since-X.Y'
}
