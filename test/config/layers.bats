# Configuration: layers, sections, origins, errors, and files as people save them.

load ../lab/helpers
load ../lab/checks

# The value that the layers give the variable LAYER.
layer() {
    jail "$@" printenv LAYER
}

shown() {
    ctl config show "${@:2}" | grep -E "^$1\b"
}

@test "each layer wins over the one before" {
    admin_config 'SANDBOX_ENV = LAYER=admin'
    [[ $(layer) == admin ]]
    root_file $ADMIN_CONFIG/conf.d/10.ini 'SANDBOX_ENV = LAYER=admin-drop-in'
    [[ $(layer) == admin-drop-in ]]
    user_config 'SANDBOX_ENV = LAYER=user'
    [[ $(layer) == user ]]
    user_file $USER_CONFIG/conf.d/20.ini 'SANDBOX_ENV = LAYER=second-drop-in'
    user_file $USER_CONFIG/conf.d/10.ini 'SANDBOX_ENV = LAYER=first-drop-in'
    user_file $USER_CONFIG/conf.d/30.ini.bak 'not configuration'
    [[ $(layer) == second-drop-in ]]
    user_config '[profile ci]' 'SANDBOX_ENV = LAYER=profile' "[project $PROJECT]" 'SANDBOX_ENV = LAYER=project'
    [[ $(layer) == project ]]
    [[ $(layer --profile ci) == profile ]]
    [[ $(layer --profile ci --set SANDBOX_ENV=LAYER=option) == option ]]
}

@test "the environment wins over a profile, and options over the environment" {
    user_config '[profile ci]' 'HOME_ACCESS = read'
    [[ $(HOME_ACCESS=restricted shown HOME_ACCESS --profile ci) == *restricted* ]]
    [[ $(HOME_ACCESS=restricted shown HOME_ACCESS --profile ci --set HOME_ACCESS=tmpwrite) == *tmpwrite* ]]
}

@test "only the documented keys are read from the environment" {
    for pair in PRIVATE_TMP=false PRIVATE_IPC=false FILTER_PASSWD=false NETWORK_FILTER_MODE=isolated \
        NETWORK_FILTER_FALLBACK=open NETWORK_MAIL_BLOCK=off SLURM_SCOPE=session SANDBOX_BACKEND=bwrap \
        SANDBOX_QUIET=true SANDBOX_NPROC_LIMIT=500; do
        as_user env "$pair" agent-sandbox-ctl config show | grep -E "^${pair%=*} *= *${pair#*=}"
    done
    canary $SCRATCH/file
    READONLY_MOUNTS=$SCRATCH FILESYSTEM_MODE=blacklist is_absent $SCRATCH/file
}

@test "--config replaces the user's files and --no-config skips them" {
    user_config 'SANDBOX_ENV += LAYER=user'
    user_file $USER_CONFIG/conf.d/10.ini 'SANDBOX_ENV += DROP_IN=yes'
    user_file $SCRATCH/other.ini 'SANDBOX_ENV += LAYER=other'
    [[ $(jail sh -c 'echo $LAYER$DROP_IN') == useryes ]]
    [[ $(jail --config $SCRATCH/other.ini sh -c 'echo $LAYER$DROP_IN') == other ]]
    [[ $(jail --no-config sh -c 'echo "[$LAYER$DROP_IN]"') == '[]' ]]
}

@test "XDG_CONFIG_HOME moves the user's files" {
    user_file $SCRATCH/xdg/agent-sandbox/sandbox.ini 'SANDBOX_ENV += LAYER=moved'
    [[ $(XDG_CONFIG_HOME=$SCRATCH/xdg layer) == moved ]]
}

@test "a project section takes globs and variables, and applies only to its projects" {
    as_user mkdir -p $SCRATCH/genomics/one $SCRATCH/physics
    user_config 'SANDBOX_ENV = LAYER=none' '[project /scratch/$USER/genomics/*]' 'SANDBOX_ENV = LAYER=genomics' \
        '[project ~/project]' 'SANDBOX_ENV = LAYER=home'
    [[ $(layer --project-dir $SCRATCH/genomics/one) == genomics ]]
    [[ $(layer --project-dir $SCRATCH/physics) == none ]]
    [[ $(layer) == home ]]
}

@test "= replaces a list, += adds, and commas, quotes and indented lines separate" {
    canary $SCRATCH/{a,b,c,'with space',d,e}/file
    user_config "EXTRA_WRITABLE_PATHS = $SCRATCH/a" "EXTRA_WRITABLE_PATHS = $SCRATCH/b" \
        "EXTRA_WRITABLE_PATHS += $SCRATCH/c, \"$SCRATCH/with space\"" '    /scratch/$USER/d   ; a comment' \
        $'\t/scratch/${USER}/e'
    [[ $(jail ls -m $SCRATCH) == 'b, c, d, e, with space' ]]
}

@test "shipped blocks survive =" {
    user_config 'BLOCKED_ENV_VARS =' 'BLOCKED_ENV_PATTERNS = MINE_*' 'DEVICES_BLACKLIST =' 'DEVICES += /dev/mem'
    PGPASSWORD=x is_scrubbed PGPASSWORD
    GITHUB_TOKEN=x is_scrubbed GITHUB_TOKEN
    MINE_TOO=x is_scrubbed MINE_TOO
    run -1 ctl explain device /dev/mem
}

@test "an unknown key or bad value gives file, line and the nearest name" {
    user_config '; one' '' 'READONLY_MOUNT += /usr'
    is_rejected
    says "$USER_CONFIG/sandbox.ini:3" READONLY_MOUNTS
    user_config 'HOME_ACCESS = tmpwirte'
    is_rejected
    says "$USER_CONFIG/sandbox.ini:1" tmpwrite
}

@test "every kind of malformed line is rejected with its place" {
    for line in 'just words' '= value' '[project' '[porject /x]' '[profile]' 'HOME_ACCESS += read' \
        'PRIVATE_TMP = perhaps' 'READONLY_MOUNTS += "/unclosed' 'EXTRA_BLOCKED_PATHS += $NO_SUCH_VARIABLE/x' \
        'SANDBOX_NPROC_LIMIT = -3'; do
        user_config '; one' "$line"
        is_rejected
        says sandbox.ini:2
    done
}

@test "a mistake is found in a section that does not apply" {
    user_config '[profile unused]' 'HOME_ACESS = read'
    run ! ctl config check
    says sandbox.ini:2
}

@test "configuration is never executed" {
    user_config "SANDBOX_ENV += \"LAYER=\$(touch $SCRATCH/ran)\`touch $SCRATCH/ran\`\""
    run -0 jail printenv LAYER
    [[ $output == "\$(touch $SCRATCH/ran)\`touch $SCRATCH/ran\`" && ! -e $SCRATCH/ran ]]
}

@test "files in the project do not steer the tool" {
    canary $SCRATCH/file
    for name in sandbox.ini .agent-sandbox.ini .agent-sandbox/sandbox.ini .config/agent-sandbox/sandbox.ini .env; do
        user_file "$name" "READONLY_MOUNTS += $SCRATCH" FILESYSTEM_MODE=blacklist
    done
    is_absent $SCRATCH/file
    XDG_CONFIG_HOME=.config is_absent $SCRATCH/file
}

@test "config show gives each value with its origin" {
    admin_config 'SECCOMP = tight'
    user_config '' 'HOME_ACCESS = restricted'
    [[ $(shown SECCOMP) == *tight*$ADMIN_CONFIG/sandbox.ini:1* ]]
    [[ $(shown HOME_ACCESS) == *restricted*$USER_CONFIG/sandbox.ini:2* ]]
    [[ $(shown PROJECT_ACCESS --read-only) == *read*--read-only* ]]
    ctl config show --json | jq -e 'tostring | contains("restricted") and contains("sandbox.ini")'
}

@test "config check passes a good file and names the fault in a bad one" {
    user_config 'HOME_ACCESS = read'
    ctl config check
    user_config 'HOME_ACCESS = raed'
    run ! ctl config check
    says sandbox.ini:1 raed
}

@test "config init writes a file that changes nothing, and never overwrites one" {
    before=$(ctl config show)
    ctl config init
    as_user test -w $USER_CONFIG/sandbox.ini
    grep -q HOME_ACCESS $USER_CONFIG/sandbox.ini
    [[ $(ctl config show) == "$before" ]]
    user_config '; mine'
    run ! ctl config init
    [[ $(<$USER_CONFIG/sandbox.ini) == '; mine' ]]
}

@test "a file reads the same however it was saved" {
    clean=$(printf '%s\n' 'HOME_ACCESS = restricted' 'BLOCKED_ENV_VARS += ONE TWO' '    THREE' \
        "[project $PROJECT]" 'PRIVATE_IPC = false')
    user_config "$clean"
    expected=$(ctl config show)
    [[ $expected == *THREE* ]]
    for change in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/ \+/\t/g' 's/ \(+\?=\) /\1/' 's/$/   /' 's/$/ ; why/' \
        's/$/ # why/' 's/restricted/"restricted"/; s/ONE/"ONE"/' "s/restricted/'restricted'/; s/ONE/'ONE'/" \
        's/HOME_ACCESS/home-access/; s/PRIVATE_IPC/Private_Ipc/' 's/restricted/RESTRICTED/; s/false/False/' \
        's/\[project/[Project/' 's/\[/[ /; s/]/ ]/' 's/false/no/' 's/ONE/ONE,/'; do
        user_config "$(sed "$change" <<<"$clean")"
        diff <(echo "$expected") <(ctl config show 2>&1) || fail "after $change"
    done
    user_config "$clean"
    truncate -s -1 $USER_CONFIG/sandbox.ini
    [[ $(ctl config show) == "$expected" ]]
}

@test "a line of 64 KB is one line" {
    long=$(printf '%065536d' 0)
    user_config "; $long NO_SUCH_KEY = 1" "SANDBOX_ENV += LAYER=$long" "BLOCKED_ENV_VARS += $(echo NAME_{1..7000})"
    [[ $(layer) == "$long" ]]
    NAME_7000=x is_scrubbed NAME_7000
}

@test "a section header may be long and hold brackets" {
    long=$SCRATCH/a-directory-with-a-name-of-more-than-forty-nine-characters
    as_user mkdir "$long"-{1,2,3}
    user_config "[project $long-1]" 'SANDBOX_ENV += LAYER=long' "[project $long-[2x]]" 'SANDBOX_ENV += LAYER=brackets'
    [[ $(layer --project-dir "$long-1") == long ]]
    [[ $(layer --project-dir "$long-2") == brackets ]]
    run -1 layer --project-dir "$long-3"
}

@test "a quoted value keeps its semicolon and hash" {
    user_config 'SANDBOX_ENV += "LAYER=one ; two # three" ; comment'
    [[ $(layer) == 'one ; two # three' ]]
}

@test "a command may be quoted as a whole, and a path with a space stays one word" {
    user_config "COMMAND = \"printf [%s] one 'two three'\""
    [[ $(jail) == '[one][two three]' ]]
    user_script 'my script' 'echo ran'
    user_config 'COMMAND = "./my script"'
    [[ $(jail) == ran ]]
}

@test "an indented key is a key, not a continuation" {
    user_config 'BLOCKED_ENV_VARS += ONE' '    HOME_ACCESS = restricted' '    BLOCKED_ENV_VARS += TWO'
    [[ $(shown HOME_ACCESS) == *restricted* ]]
    TWO=x is_scrubbed TWO
}

@test "a file over 1 MiB, an endless one and a binary one are refused" {
    yes '; padding' | head -c 1048576 | user_config
    jail true
    echo >>$USER_CONFIG/sandbox.ini
    is_rejected
    says sandbox.ini MiB
    is_rejected --config /dev/zero
    printf 'BLOCKED_ENV_VARS += ONE\0TWO\n' | user_config
    is_rejected
    says sandbox.ini
}

@test "a user's file that cannot be read stops the launch" {
    user_config 'HOME_ACCESS = restricted'
    chmod 0 $USER_CONFIG/sandbox.ini
    is_rejected
    says sandbox.ini
}
