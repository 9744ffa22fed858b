# Moving over from the shell tool and the Rust tool.

load ../lab/helpers
load ../lab/checks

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
    user_file sandbox.conf 'READONLY_MOUNTS+=("$(pwd)" /scratch)'
    imported sandbox.conf
    [[ $status == 0 && $stderr == *'$(pwd)'* && $output == *'+= /scratch'* ]]
}

@test "a grant under a condition does not become one for all" {
    user_file sandbox.conf 'if [[ $HOSTNAME == a ]]; then' 'EXTRA_WRITABLE_PATHS+=(/one)' 'fi' 'SECCOMP=tight' \
        'test -d /x && EXTRA_WRITABLE_PATHS+=(/two)' '[[ -n $X ]] || return 0' 'EXTRA_WRITABLE_PATHS+=(/three)'
    imported sandbox.conf
    says 'SECCOMP = tight'
    never_says EXTRA_WRITABLE_PATHS
}

@test "no conversion widens a rule, or drops the system's directories" {
    user_file sandbox.conf 'READONLY_MOUNTS=("${READONLY_MOUNTS[@]}" /scratch)' '[[ "$_PROJECT_DIR" == "/data/*" ]] || return 0' \
        'EXTRA_WRITABLE_PATHS+=(/home)'
    user_file config.toml 'blacklist = true' '[profile.narrow]' 'blacklist = false'
    imported sandbox.conf config.toml
    [[ $status == 1 && $output == *'READONLY_MOUNTS += /scratch'*'[profile narrow]'*whitelist* && $output != *EXTRA_WRITABLE_PATHS* ]]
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

@test "neither config init nor importing one file ends the warning about the others" {
    user_file $USER_CONFIG/sandbox.conf SECCOMP=tight
    user_file $USER_CONFIG/conf.d/a.conf 'BLOCKED_FILES+=("$_PROJECT_DIR/private")'
    canary private
    ctl config init
    run -0 jail true
    says 'not in force'
    as_user sh -c "cd $USER_CONFIG; agent-sandbox-ctl config import sandbox.conf >>sandbox.ini"
    run -0 jail true
    says "config import $USER_CONFIG/conf.d/a.conf"
    follow_advice as_user
    is_unreadable $PROJECT/private
    [[ -z $stderr ]]
}

@test "the result is not appended to a section" {
    user_config 'SECCOMP = tight'
    user_file sandbox.conf 'BLOCKED_FILES+=(/a)'
    as_user sh -c "agent-sandbox-ctl config import sandbox.conf >>$USER_CONFIG/sandbox.ini"
    grep -q BLOCKED $USER_CONFIG/sandbox.ini
    user_config 'SECCOMP = tight' '[profile ci]'
    run -125 as_user sh -c "agent-sandbox-ctl config import sandbox.conf >>$USER_CONFIG/sandbox.ini"
    says 'ends in a section' conf.d/imported.ini
    run -1 grep BLOCKED $USER_CONFIG/sandbox.ini
}

@test "the shell tool's defaults neither drop nor contest the admin's settings" {
    canary $SCRATCH/shared
    admin_config "EXTRA_WRITABLE_PATHS += $SCRATCH" 'NETWORK_MAIL_BLOCK = on' 'HOME_ACCESS = read' 'ALLOWED_PROJECT_PARENTS = /home'
    user_file sandbox.conf 'EXTRA_WRITABLE_PATHS=()' NETWORK_MAIL_BLOCK=auto HOME_ACCESS=tmpwrite 'ALLOWED_PROJECT_PARENTS=(/absent $HOME)'
    imported sandbox.conf
    says 'HOME_ACCESS = tmpwrite'
    is_writable $SCRATCH/shared
    [[ -z $stderr ]]
}

# A user's file as the shell tool leaves it: each list in full, and mostly paths that are absent.
old_defaults() {
    cat <<END
READONLY_MOUNTS=(/usr /etc /app)
ALLOWED_PROJECT_PARENTS=(/site/projects "\$HOME")
HOME_READONLY=(
    .bashrc
    .npm .vimrc .local/bin .local/share/jupyter $(echo .absent{1..20})
)
HOME_WRITABLE=(.cache .claude)
HOME_SEEDED_FILES=(.gitconfig)
ENABLED_AGENTS=(claude codex)
DEVICES=(/dev/nvidia* /dev/nvidiactl)
EXTRA_BLOCKED_PATHS=()
BLOCKED_ENV_PATTERNS=("*_API_KEY" "SITE_*" "[Ll]ab_*")
ALLOWED_ENV_VARS=(ANTHROPIC_API_KEY)
NETWORK_FILTER_FALLBACK=open
NETWORK_BLOCKLIST=("[::1]:25" "[::]/0:8025" chat.example/api/hooks)
LANDLOCK_REQUIRED_ABI=3
END
}

# What a jail shows after old_defaults were imported.
keeps_our_defaults() {
    canary $USER_HOME/{.cache/host,.npm/host,.claude/login,.local/share/jupyter/runtime/token,.local/bin/tool}
    user_file $USER_HOME/.bashrc 'export GITHUB_TOKEN=canary' 'alias kept=true'
    user_script bin/claude 'echo "$ANTHROPIC_API_KEY $ANTHROPIC_BASE_URL"'
    export ANTHROPIC_API_KEY=canary SITE_X=canary lab_x=canary
    "$@"
    inside 'env; cat ~/.bashrc; touch ~/.npm/new ~/.cache/new && ls /sys/devices; grep -rl canar[y] ~/.[a-z]*' -
    [[ -z $stderr && ! -e $USER_HOME/.cache/new && $(grep "^$USER_HOME" <<<"$output") == $USER_HOME/.local/bin/tool ]]
    says 'alias kept' system
    never_says canary
    run -0 jail bin/claude
    says ' http://127.'
    never_says canary warning
    [[ $(ctl config show) == *'NETWORK_FILTER_FALLBACK = stricter'* ]]
    run -1 ctl explain host '[2001:4860::1]:8025'
    says NETWORK_BLOCKLIST
    run -1 ctl explain host chat.example
}

@test "the shell tool's defaults import cleanly, and ours stay" {
    old_defaults | user_file sandbox.conf
    keeps_our_defaults imported sandbox.conf
    imported sandbox.conf
    [[ $status == 0 && $stderr != *WEAKER* && $stderr == *'all of chat.example is blocked'* ]]
    says '; sandbox.conf:4: HOME_READONLY .bashrc is left out' '; sandbox.conf:5: HOME_READONLY .absent20 is left out' \
        'ALLOWED_ENV_VARS ANTHROPIC_API_KEY is left out' 'default entries of READONLY_MOUNTS stay'
}

@test "whatever is weaker than our defaults is kept and named, at its own line" {
    canary $USER_HOME/{.ssh/id,.local/bin/tool}
    user_file sandbox.conf 'HOME_ACCESS=write' 'PRIVATE_TMP=no' 'ALLOWED_ENV_VARS=(EDITOR' GITHUB_TOKEN ')' \
        'HOME_READONLY+=(.ssh)' 'HOME_WRITABLE+=(.local/bin)' 'NETWORK_BLOCKLIST_EXCEPT=(pastebin.com)' 'READONLY_MOUNTS+=(/)'
    user_file config.TOML 'blacklist = true' 'seccomp = false' "rw = [ # it's mine" "'$SCRATCH'," "'$USER_HOME/.ssh']"
    imported sandbox.conf config.TOML
    ((status == 0))
    [[ $(grep -o '[A-Za-z.]*:[0-9]*: .* WEAKER' <<<"$stderr" | cut -d: -f1,2 | xargs) == \
        "$(echo sandbox.conf:{1,2,4,6,7,8,9} config.TOML:{1,2,5})" ]]
    says 'HOME_ACCESS = write' 'HOME_READONLY += .ssh' 'FILESYSTEM_MODE = blacklist' '; sandbox.conf:1: HOME_ACCESS write is kept'
    user_file sandbox.conf 'NETWORK_BLOCKLIST=(' a.example 'bad..name' ')'
    imported sandbox.conf
    [[ $status == 1 && $stderr == *'conf:3: PROTECTION LOST'* ]]
}

@test "LANDLOCK_REQUIRED_ABI is converted, and stops the landlock back end on an older kernel" {
    user_file sandbox.conf LANDLOCK_REQUIRED_ABI=999
    jail --backend landlock true
    imported sandbox.conf
    [[ $status == 0 && -z $stderr ]]
    is_rejected --backend landlock
    says 'LANDLOCK_REQUIRED_ABI is 999'
    jail --backend bwrap true
}

@test "a variable in SANDBOX_ENV is filled in at each launch" {
    user_file sandbox.conf 'SANDBOX_ENV=("PATH=/lab/bin:${PATH}" "LAB_PATH=$HOME/lib:$LAB_PATH")'
    imported sandbox.conf
    [[ $status == 0 && -z $stderr ]]
    [[ $(PATH=/later:$PATH jail printenv PATH) == *:/lab/bin:/later:* ]]
    [[ $(LAB_PATH=/a jail printenv LAB_PATH) == "$USER_HOME/lib:/a" && $(jail printenv LAB_PATH) == "$USER_HOME/lib:" ]]
    [[ $(jail --set 'SANDBOX_ENV+=PLAIN=${PATH}' printenv PLAIN) == '${PATH}' ]]
}

@test "a secret that SANDBOX_ENV copies in is called weaker" {
    for name in ANTHROPIC_API_KEY GITHUB_TOKEN; do
        user_file sandbox.conf "SANDBOX_ENV+=(\"MINE=\${$name}\")"
        export $name=made-up
        imported sandbox.conf
        [[ $stderr == *'sandbox.conf:1: '*WEAKER*"real value of $name"* && $output == *WEAKER* ]]
    done
}

@test "a guard may have several tests and lines, and a list under it takes grants back" {
    canary $SCRATCH/{data,one/below,two,'three x',other}/f
    user_file sandbox.conf "READONLY_MOUNTS=(/usr $SCRATCH/data)"
    user_file guarded.conf "[[ \$_PROJECT_DIR == $SCRATCH/one ||" "   \$_PROJECT_DIR == \"$SCRATCH/one\"/* \\"$'\r' \
        "|| \$_PROJECT_DIR = $SCRATCH/tw* || \$_PROJECT_DIR == \"$SCRATCH/three \"* ]] ||" '    return 0' \
        'READONLY_MOUNTS=(/usr)' 'HOME_READONLY=(.bashrc)'
    imported sandbox.conf guarded.conf
    [[ $status == 0 && $stderr != *warning* ]]
    for project in one one/below two 'three x'; do
        is_absent $SCRATCH/data/f --project-dir "$SCRATCH/$project"
        [[ -z $stderr ]]
    done
    is_readable $SCRATCH/data/f --project-dir $SCRATCH/other
}

OLD_ADMIN=/app/lib/agent-sandbox/sandbox.conf

# follow_advice RUNNER: runs the command that ends the last warning.
follow_advice() {
    "$1" sh -c "mkdir ${output#*: mkdir }"
}

@test "the shell tool's admin file is warned of until the admin imports it" {
    defer rm -r /app
    old_defaults | root_file $OLD_ADMIN
    admin_config 'EXTRA_BLOCKED_PATHS = private'
    user_config "; imported from $OLD_ADMIN"
    run -0 ctl config check
    says "$OLD_ADMIN has not been imported"
    for option in -q --no-config --config=$USER_CONFIG/sandbox.ini; do
        run -0 jail $option true
        says "$OLD_ADMIN has not been imported"
    done
    follow_advice env
    keeps_our_defaults true
    canary private
    is_unreadable $PROJECT/private
    echo 'BLOCKED_FILES+=(/new)' >>$OLD_ADMIN
    run -0 jail true
    says 'has changed since it was imported'
    admin_config "; imported from $OLD_ADMIN"
    [[ -z $(jail true 2>&1) ]]
}

@test "the file in SANDBOX_CONF is warned of until it is imported" {
    export SANDBOX_CONF=$SCRATCH/old.conf
    run -0 jail true
    says SANDBOX_CONF 'cannot be found'
    user_file $SANDBOX_CONF 'BLOCKED_FILES=("$_PROJECT_DIR/private")'
    user_config '[profile unused]'
    canary private
    [[ -z $(jail --no-config true 2>&1) ]]
    run -0 jail true
    says "$SANDBOX_CONF has not been imported"
    follow_advice as_user
    is_unreadable $PROJECT/private
    [[ -z $stderr ]]
    chown root $SANDBOX_CONF
    run -0 jail --no-config true
    says 'has not been imported'
}
