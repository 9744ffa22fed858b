# Moving over from the shell tool and the Rust tool.

load lab/helpers
load lab/checks

# imported FILE...: the result becomes the user's configuration; the notes are in $stderr.
imported() {
    run --separate-stderr ctl config import "$@"
    user_config "$output"
    ctl config check >/dev/null
}

@test "the shell tool's files are converted, and their blocks hold" {
    canary "$SCRATCH/with space/f" $SCRATCH/guarded $PROJECT/private
    user_file sandbox.conf <<'END'
# comment
HOME_ACCESS="restricted"; export PRIVATE_TMP=true
READONLY_MOUNTS+=(
    "/scratch/$USER"   # mine
)
EXTRA_BLOCKED_PATHS=(/scratch/tester/with\ space "$_PROJECT_DIR/private")
SANDBOX_ENV+=("DATA=$HOME/a b" 'HASH=#1')
BIND_DEV_PTS=true
LANDLOCK_ABI=(1 2)
END
    user_file conf.d/a.conf '[[ "$_PROJECT_DIR" == $HOME/proj* ]] || return 0' "BLOCKED_FILES+=($SCRATCH/guarded)"
    user_file conf.d/b.conf 'SLURM_SCOPE=session'
    imported sandbox.conf conf.d/*.conf
    ((status == 0))
    [[ $stderr == *'sandbox.conf:8: BIND_DEV_PTS is not needed'*'sandbox.conf:9: LANDLOCK_ABI'* ]]
    for path in "$SCRATCH/with space/f" $SCRATCH/guarded $PROJECT/private; do
        is_unreadable "$path"
    done
    is_readable $SCRATCH/guarded --project-dir $SCRATCH
    [[ $(jail printenv DATA HASH) == "$USER_HOME/a b"$'\n#1' && $(ctl config show --project-dir $SCRATCH) == *'SLURM_SCOPE = session'* ]]
}

@test "nothing is executed, and a protection that is lost gives a status" {
    for line in 'EXTRA_BLOCKED_PATHS+=("$(touch ran)")' 'BLOCKED_FILES=(`touch ran`)' 'source more.conf' 'HOME_ACCESS=odd' \
        'BLOCKED_FILES=(/a/{b,c})' 'BLOCKED_FILES=("$mine/x")' 'BLOCKED_FILES=(/a' 'BLOCKED_FILES="/a' 'BLOCK_ALL=1'; do
        user_file sandbox.conf 'SECCOMP=tight' "$line"
        imported sandbox.conf
        ((status == 1)) || fail "$line"
        [[ $stderr == *'sandbox.conf:2: PROTECTION LOST'* && $output == *'SECCOMP = tight'* && ! -e ran ]]
    done
    user_file sandbox.conf 'READONLY_MOUNTS+=("$(pwd)" /srv)'
    imported sandbox.conf
    [[ $status == 0 && $stderr == *'$(pwd)'* && $output == *'+= /srv'* ]]
}

@test "a grant under a condition does not become one for all" {
    user_file sandbox.conf 'if [[ $HOSTNAME == a ]]; then' 'EXTRA_WRITABLE_PATHS+=(/one)' 'fi' 'SECCOMP=tight' \
        'test -d /x && EXTRA_WRITABLE_PATHS+=(/two)' '[[ -n $X ]] || return 0' 'EXTRA_WRITABLE_PATHS+=(/three)'
    imported sandbox.conf
    says 'SECCOMP = tight'
    never_says EXTRA_WRITABLE_PATHS
}

@test "no conversion widens a rule, or drops the system's directories" {
    user_file sandbox.conf 'READONLY_MOUNTS=("${READONLY_MOUNTS[@]}" /srv)' '[[ "$_PROJECT_DIR" == "/data/*" ]] || return 0' \
        'EXTRA_WRITABLE_PATHS+=(/one)'
    user_file config.toml 'blacklist = true' '[profile.narrow]' 'blacklist = false'
    imported sandbox.conf config.toml
    [[ $status == 1 && $output == *'READONLY_MOUNTS += /srv'*'[profile narrow]'*whitelist* && $output != */one* ]]
}

@test "the Rust tool's file is converted, with its profiles" {
    canary $SCRATCH/data/f
    user_file config.toml $'\ufeffwhitelist = true\r' 'ro = [' "  '$SCRATCH/data', # mine" ']' 'command = ["echo", "a \"b\""]' \
        '[profile.tight]' 'unshare-net = true' 'seccomp = true' "rw = [\"$SCRATCH\"]"
    imported config.toml
    [[ $status == 0 && $(jail) == 'a "b"' ]]
    is_read_only $SCRATCH/data/f
    ctl explain host example.org
    run -1 ctl explain host example.org --profile tight
    user_file config.toml 'ro = []' 'unshare-net = "yes"' 'broken'
    imported config.toml
    [[ $status == 1 && $stderr == *config.toml:2:*config.toml:3:* ]]
    run -125 ctl config import absent.toml
}

@test "a file with carriage returns for line ends is read" {
    user_file sandbox.conf $'# mine\rSECCOMP=tight\r'
    imported sandbox.conf
    says 'SECCOMP = tight'
}

@test "a launch says when an earlier tool's file is there and ours is not" {
    for name in sandbox.conf config.toml conf.d/a.conf; do
        user_file $USER_CONFIG/$name ''
        run -0 jail true
        says 'not in force' "config import $USER_CONFIG/$name"
        user_config </dev/null
        run -0 jail true
        says 'not in force'
        user_config '; converted'
        run -0 jail true
        never_says import
        rm -r $USER_CONFIG
    done
}
