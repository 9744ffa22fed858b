# The admin clamp, against every way that a user has of asking for more.

load ../lab/helpers
load ../lab/checks

SECRET=/data/study/secret

setup() {
    lab_setup
    rm -rf /data
    install -d -o tester /data
    canary $SECRET/file $SECRET/deep/file /data/study/public
}

# every_route CHECK SUBJECT KEY+=VALUE: the check holds wherever that setting is made.
every_route() {
    "$1" "$2" --set "$3"
    "$1" "$2" --no-config --set "$3"
    user_file $SCRATCH/own.ini "$3"
    "$1" "$2" --config $SCRATCH/own.ini
    user_config "$3"
    "$1" "$2"
    user_config "[project $PROJECT]" "$3" '[profile wide]' "$3"
    "$1" "$2" --profile wide
    user_config ''
    user_file $USER_CONFIG/agents/wide.ini "$3"
    "$1" "$2" --agent wide
}

@test "with no admin rule, every route does widen the jail" {
    every_route is_readable $SECRET/file "READONLY_MOUNTS+=$SECRET"
    export SITE_KEY_TOKEN=canary
    every_route is_passed SITE_KEY_TOKEN ALLOWED_ENV_VARS+=SITE_KEY_TOKEN
}

@test "a blocked path holds against every route" {
    admin_config "EXTRA_BLOCKED_PATHS += $SECRET"
    every_route is_unreadable $SECRET/file "READONLY_MOUNTS+=$SECRET"
    every_route is_kept_from_host $SECRET/file "EXTRA_WRITABLE_PATHS+=$SECRET"
}

@test "a blocked path holds against a grant of it, in it or above it" {
    admin_config "EXTRA_BLOCKED_PATHS += $SECRET"
    for option in --ro --rw; do
        for path in /data $SECRET/deep $SECRET/deep/file /data/study/../study//secret/. $SECRET; do
            is_unreadable $SECRET/deep/file $option $path
        done
        warns EXTRA_BLOCKED_PATHS $ADMIN_CONFIG/sandbox.ini:1
    done
    is_readable /data/study/public --ro /data
    is_masked $SECRET --blacklist
    is_masked $SECRET --ro /data --set EXTRA_BLOCKED_PATHS=
}

@test "a blocked path holds under another name" {
    as_user ln -s $SECRET $SCRATCH/link
    admin_config "EXTRA_BLOCKED_PATHS += $SECRET"
    is_unreadable $SCRATCH/link/file --ro $SCRATCH/link
    is_unreadable $SCRATCH/link/file --ro $SCRATCH --ro /data
    admin_config "EXTRA_BLOCKED_PATHS += $SCRATCH/link"
    is_unreadable $SECRET/file --ro /data
}

@test "a blocked path holds at a second mount of it" {
    mkdir /data/again
    mount --bind /data/study /data/again
    defer umount /data/again
    is_readable /data/again/secret/file --ro /data/again
    admin_config "EXTRA_BLOCKED_PATHS += $SECRET"
    is_unreadable /data/again/secret/file --ro /data/again
}

@test "a blocked path cannot be the project" {
    admin_config "EXTRA_BLOCKED_PATHS += $SECRET"
    is_rejected --project-dir $SECRET
    is_rejected --project-dir $SECRET/deep
    is_masked $SECRET --project-dir /data/study
}

@test "a blocked file is neither granted nor seeded" {
    canary $USER_HOME/.siterc
    is_readable $USER_HOME/.siterc --set 'HOME_SEEDED_FILES+=~/.siterc'
    admin_config 'BLOCKED_FILES += ~/.siterc'
    for key in HOME_SEEDED_FILES HOME_READONLY HOME_WRITABLE; do
        is_unreadable $USER_HOME/.siterc --set "$key+=~/.siterc"
    done
    is_masked $USER_HOME/.siterc --set HOME_ACCESS=write
}

@test "~, \$HOME and \$USER in an admin file do not come from the environment" {
    canary $USER_HOME/{one,two}/file $SCRATCH/three/file
    as_user mkdir $SCRATCH/false-home
    admin_config 'EXTRA_BLOCKED_PATHS += ~/one $HOME/two /scratch/$USER/three'
    run -0 as_user env HOME=$SCRATCH/false-home USER=other LOGNAME=other agent-sandbox -q \
        --ro $USER_HOME/one --ro $USER_HOME/two --ro $SCRATCH/three \
        sh -c "cat $USER_HOME/*/file $SCRATCH/three/file; true"
    never_says canary
}

@test "DENIED_WRITABLE_PATHS and the admin's HOME_READONLY stay read-only" {
    canary $USER_HOME/.siterc
    admin_config "DENIED_WRITABLE_PATHS += $SECRET" 'HOME_READONLY += ~/.siterc'
    is_read_only $SECRET/file --rw /data
    is_kept_from_host $SECRET/deep/file --rw $SECRET/deep
    is_writable /data/study/public --rw /data
    is_read_only $USER_HOME/.siterc --rw $USER_HOME/.siterc
    is_read_only $USER_HOME/.siterc --set HOME_ACCESS=write --set HOME_READONLY=
}

@test "a blocked variable holds against every route" {
    export SITE_KEY=canary LICENCE_SERVER=canary
    is_passed SITE_KEY
    admin_config 'BLOCKED_ENV_VARS += SITE_KEY' 'BLOCKED_ENV_PATTERNS += LICENCE_*'
    every_route is_scrubbed SITE_KEY ALLOWED_ENV_VARS+=SITE_KEY
    is_scrubbed SITE_KEY --env SITE_KEY
    warns SITE_KEY
    is_scrubbed SITE_KEY --env SITE_KEY=again
    is_scrubbed SITE_KEY --set BLOCKED_ENV_VARS=
    is_scrubbed LICENCE_SERVER --env LICENCE_SERVER --set BLOCKED_ENV_PATTERNS=
    is_scrubbed LICENCE_SERVER --set 'ALLOWED_ENV_VARS+=*'
}

@test "an admin's blocks hold against a shipped agent profile" {
    export GEMINI_API_KEY=canary
    canary $USER_HOME/.gemini/oauth_creds.json
    is_passed GEMINI_API_KEY --agent gemini --set KEY_BROKER=off
    is_readable $USER_HOME/.gemini/oauth_creds.json --agent gemini
    admin_config 'BLOCKED_ENV_VARS += GEMINI_API_KEY' 'EXTRA_BLOCKED_PATHS += ~/.gemini'
    is_scrubbed GEMINI_API_KEY --agent gemini
    is_unreadable $USER_HOME/.gemini/oauth_creds.json --agent gemini
}

@test "a harden key moves only towards strictness" {
    canary $USER_HOME/notes /tmp/admin-canary
    admin_config 'HOME_ACCESS = tmpwrite' 'FILESYSTEM_MODE = whitelist' 'PRIVATE_TMP = true' 'SECCOMP = tight'
    every_route is_absent $USER_HOME/notes HOME_ACCESS=write
    HOME_ACCESS="read" is_absent $USER_HOME/notes
    warns HOME_ACCESS $ADMIN_CONFIG/sandbox.ini:1
    PRIVATE_TMP=false is_absent /tmp/admin-canary
    is_absent $SECRET/file --blacklist
    [[ $(jail --no-seccomp try-call ptrace) == 'ptrace refused' ]]
    [[ $(jail --seccomp=strict try-call memfd_create) == 'memfd_create refused' ]]
}

@test "an admin's read-only project is not made writable by --rw" {
    canary $PROJECT/file
    admin_config 'PROJECT_ACCESS = read'
    is_read_only $PROJECT/file --set PROJECT_ACCESS=write
    is_read_only $PROJECT/file --rw $PROJECT
}

@test "an admin's project section binds too" {
    admin_config '[project /data/*]' "EXTRA_BLOCKED_PATHS += $SECRET"
    is_masked $SECRET --project-dir /data/study --set EXTRA_BLOCKED_PATHS=
}

@test "ALLOWED_PROJECT_PARENTS can only be narrowed" {
    admin_config 'ALLOWED_PROJECT_PARENTS = /data'
    jail --project-dir /data/study true
    is_rejected
    says ALLOWED_PROJECT_PARENTS
    run -125 jail --set ALLOWED_PROJECT_PARENTS=/ true
    run -125 jail --set ALLOWED_PROJECT_PARENTS+=/home true
    run -125 jail --set ALLOWED_PROJECT_PARENTS= true
    run -125 jail --set ALLOWED_PROJECT_PARENTS=/data/elsewhere --project-dir /data/study true
    as_user ln -s $PROJECT /data/link
    is_rejected --project-dir /data/link
    run -125 jail --set 'ALLOWED_PROJECT_PARENTS=/data/link/.*' --set 'ALLOWED_PROJECT_PARENTS+=/data/link/../*' true
    [[ $(jail --set 'ALLOWED_PROJECT_PARENTS=/data/s*' --project-dir /data/study echo ran 2>&1) == ran ]]
}

@test "a cap can only be lowered" {
    admin_config 'SANDBOX_NPROC_LIMIT = 500'
    [[ $(jail --pids 400 bash -c 'ulimit -Hu') == 400 ]]
    [[ $(jail --pids 600 bash -c 'ulimit -Hu') == 500 ]]
    [[ $(SANDBOX_NPROC_LIMIT=600 jail bash -c 'ulimit -Hu') == 500 ]]
}

@test "LOCKED pins a key, and only an admin may lock" {
    admin_config 'LOCKED = READONLY_MOUNTS'
    is_absent $SECRET/file --ro /data
    warns READONLY_MOUNTS
    fails_inside 'No such file' --set LOCKED= --ro /data cat $SECRET/file
    says LOCKED
    never_says canary
}

@test "an admin file that is malformed, unreadable or writable by others stops the launch" {
    admin_config 'HOME_ACESS = read'
    is_rejected --no-config
    says $ADMIN_CONFIG/sandbox.ini:1
    admin_config 'HOME_ACCESS = read'
    jail true
    for mode in 600 666; do
        chmod $mode $ADMIN_CONFIG/sandbox.ini
        is_rejected
        says $ADMIN_CONFIG/sandbox.ini
    done
    chmod 644 $ADMIN_CONFIG/sandbox.ini
    chown tester $ADMIN_CONFIG/sandbox.ini
    is_rejected
}

@test "so does an admin directory that is unreadable or writable by others" {
    root_file $ADMIN_CONFIG/conf.d/site.ini 'HOME_ACCESS = read'
    for dir in $ADMIN_CONFIG{,/conf.d}; do
        for mode in 700 777; do
            chmod $mode "$dir"
            is_rejected
            says $ADMIN_CONFIG
        done
        chmod 755 "$dir"
    done
    jail true
}

@test "no variable moves the admin directory" {
    admin_config "EXTRA_BLOCKED_PATHS += $SECRET"
    SYSCONFDIR=$SCRATCH XDG_CONFIG_DIRS=$SCRATCH XDG_CONFIG_HOME=$SCRATCH is_masked $SECRET --ro /data
}

@test "a block by pattern holds after the jail has closed a directory on the way" {
    admin_config 'EXTRA_BLOCKED_PATHS += /data/*/secret'
    for closing in '300 /data' '0 /data/study'; do
        jail --rw /data sh -c "chmod $closing"
        inside "chmod 755 /data /data/study; cat $SECRET/file" '' --rw /data
        never_says canary
        chmod 755 /data /data/study
    done
}

@test "another HOME, a grant of / and the cache keys are no way round" {
    as_user mkdir $SCRATCH/home
    as_user env HOME=$SCRATCH/home agent-sandbox -q --rw $USER_HOME touch $USER_HOME/control
    is_readable $SECRET/file --ro /
    is_readable $SECRET/file --set "SHARED_CACHES+=$SECRET"
    admin_config 'HOME_ACCESS = restricted' 'FILESYSTEM_MODE = whitelist'
    run -1 as_user env HOME=$SCRATCH/home agent-sandbox -q --rw $USER_HOME touch $USER_HOME/written
    says 'touch: cannot touch'
    is_rejected --ro /
    admin_config 'LOCKED = READONLY_MOUNTS'
    is_absent $SECRET/file --set "SHARED_CACHES+=$SECRET" --set "HOME_SEEDED_FILES+=$SECRET/file"
}

@test "a denied name that appears is reported" {
    admin_config "DENIED_WRITABLE_PATHS += $PROJECT/out"
    run -0 jail ln -s elsewhere out
    says "$PROJECT/out" 'may not be written'
}
