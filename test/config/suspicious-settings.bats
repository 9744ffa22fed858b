# Settings that are probably mistakes, and odd ones that are meant.
# shellcheck disable=SC2016,SC1003

load ../lab/helpers
load ../lab/checks

# refused ADVICE LINE...: each line is an error that gives its place and that advice.
refused() {
    local line
    for line in "${@:2}"; do
        user_config '; one' "$line" 'SECCOMP = hpc'
        run ctl config check
        [[ $status == 125 && $output == *"sandbox.ini:2: "*"$1"* ]] || fail "$line" "$output" || return
    done
}

@test "a mistaken block stops the launch, in any file, section or --set" {
    for value in '["/srv/x"]' '/a;/b' '/with\ space'; do
        user_config '[profile unused]' "EXTRA_BLOCKED_PATHS = $value"
        is_rejected
        says "$USER_CONFIG/sandbox.ini:2" EXTRA_BLOCKED_PATHS
        is_rejected --no-config --set "EXTRA_BLOCKED_PATHS=$value"
        says --set
    done
    admin_config 'BLOCKED_FILES = /a' '    /b:/c'
    is_rejected --no-config
    says "$ADMIN_CONFIG/sandbox.ini:2" 'BLOCKED_FILES += one two'
    admin_config ''
    user_file $USER_CONFIG/agents/mine.ini 'AGENT_KEYS = $MY_KEY'
    user_config ''
    is_rejected
    says mine.ini:1
}

@test "a block that a second = drops, a literal variable, and a file that is not read are warned of" {
    admin_config 'EXTRA_BLOCKED_PATHS = /srv/a' '[profile other]' 'EXTRA_BLOCKED_PATHS = /srv/c'
    root_file $ADMIN_CONFIG/conf.d/b.ini 'EXTRA_BLOCKED_PATHS = /srv/b'
    user_config 'SANDBOX_ENV += LAB=/lab:$LAB' 'SANDBOX_ENV += FINE:=/lab:${FINE} PRICE=$5'
    run -0 jail true
    says "b.ini:1: EXTRA_BLOCKED_PATHS = replaces the list, so /srv/a ($ADMIN_CONFIG/sandbox.ini:1)" 'value of LAB'
    ((${#lines[@]} == 2))
    root_file $ADMIN_CONFIG/admin.ini 'SECCOMP = tight'
    root_file $ADMIN_CONFIG/conf.d/more.conf 'SECCOMP = tight'
    for verb in 'config check' doctor; do
        run -0 ctl $verb
        says 'admin.ini is not read' 'more.conf is not read'
        never_says 'sandbox.ini is not read'
    done
    run -0 jail --config $USER_CONFIG/sandbox.ini --config $ADMIN_CONFIG/admin.ini true
    says "$USER_CONFIG/sandbox.ini is not read"
}

@test "other languages' lists are errors in every protective key" {
    for key in EXTRA_BLOCKED_PATHS BLOCKED_FILES DENIED_WRITABLE_PATHS SECRET_PATHS HOME_READONLY DEVICES_BLACKLIST; do
        refused 'no brackets' "$key = [\"/a\"]" "$key = [/a, /b]"
        refused 'blanks or commas' "$key = /a:/b"
    done
    for key in BLOCKED_ENV_VARS BLOCKED_ENV_PATTERNS PROJECT_SECRETS; do
        refused 'no brackets' "$key = ['AB', 'CD']" "$key = [AB]" "$key = [AB, CD]"
        refused 'blanks or commas' "$key = AB|CD" "$key = \"AB,CD\""
        refused 'blank before' "$key = AB;CD" "$key = AB#why"
    done
    refused 'no brackets' 'BLOCKED_ENV_VARS=(AB CD)' 'AUTORUN_FILES += ["file:a"]' 'NETWORK_BLOCKLIST = ["a.example"]'
    refused 'blank before' 'AUTORUN_FILES += file:a;file:b'
    refused 'KIND:PATH' 'AUTORUN_FILES += '{.envrc,folder:a,file:,json:a.json,-}
    refused '+= and not =+' 'PROJECT_SECRETS =+ mine' 'BLOCKED_FILES =+/a'
}

@test "shell syntax, glued comments and regular expressions in paths are errors" {
    refused 'blank before' 'BLOCKED_FILES = /a;/b' 'BLOCKED_FILES = /srv/x# why' 'BLOCKED_FILES = "/srv/x"#why'
    refused 'start a comment' 'BLOCKED_FILES = /a // why' 'READONLY_MOUNTS += /a // why'
    refused 'in quotes' 'BLOCKED_FILES = /with\ space'
    refused 'blanks or commas' 'SECRET_PATHS = .a:.b' 'BLOCKED_FILES = ~/a:$HOME/b' 'BLOCKED_FILES = "/a":"/b"'
    refused 'braces' 'BLOCKED_FILES = /srv/{a,b}' 'BLOCKED_FILES = /srv/a{1..3}'
    refused 'not run' 'BLOCKED_FILES = $(pwd)/a' 'BLOCKED_FILES = `pwd`/a'
    refused 'globs' 'BLOCKED_FILES = ^/srv/a' 'BLOCKED_FILES = /srv/.*\.key' 'BLOCKED_FILES = /srv/(a|b)' \
        'PROJECT_SECRETS += ".*\.p12$"'
    refused 'one level' 'BLOCKED_FILES = /srv/**/keys'
    refused 'path alone' 'DENIED_WRITABLE_PATHS = /srv:ro'
    refused 'placeholder' 'BLOCKED_FILES = /home/<user>/a'
    refused '/dev/fuse' 'DEVICES_BLACKLIST += fuse'
    refused EXTRA_BLOCKED_PATHS 'PROJECT_SECRETS += config/mine.yml' 'PROJECT_SECRETS += private/' 'PROJECT_SECRETS += **/*.p12'
}

@test "a variable's value, a regular expression and a range are errors" {
    refused 'bare name' 'BLOCKED_ENV_VARS += $MINE' 'BLOCKED_ENV_VARS += "${MINE}"' 'BLOCKED_ENV_PATTERNS += MINE=made-up'
    never_says made-up
    refused 'globs' 'BLOCKED_ENV_PATTERNS += '{'^MY_','MY_.*','".*_KEY"','_KEY$','MY_[A-Z]+','/MY/i'}
    refused 'blanks or commas' 'BLOCKED_ENV_VARS += "AB CD"' 'BLOCKED_ENV_VARS += AB:CD'
    refused '192.0.2.0/24' 'NETWORK_BLOCKLIST += 6000-6010' 'NETWORK_BLOCKLIST += 192.0.2.1-192.0.2.9'
    user_config '[credential mine]' 'SOURCE_VARIABLES = MY_*'
    is_rejected
    says sandbox.ini:2 'no patterns'
}

@test "missing or misplaced quotes are errors when the files show what was meant" {
    canary "$SCRATCH/my own files/a" $SCRATCH/{a,b,my/a} 'my notes'
    refused 'in quotes' "BLOCKED_FILES = $SCRATCH/my own files" "BLOCKED_FILES = /a $SCRATCH/my own files/later" \
        'PROJECT_SECRETS += my notes'
    refused 'each path by itself' "BLOCKED_FILES = \"$SCRATCH/a"{' ',', ',:,\;}"$SCRATCH/b\""
}

@test "a project section that names several directories is an error" {
    refused 'repeat the section' '[project /srv/a'{' ',', ',:,\|}'/srv/b]' '[project /srv/{a,b}]' '[project = /srv/a]'
}

@test "odd names that are meant still protect" {
    odd=('a#b' 'c;d' 'e:/f' '{g..h}' 'h$' 'with space' S1 '[x]' plain last)
    canary "${odd[@]/#/$SCRATCH/}" "$SCRATCH/shown" 'rel#1' deep/er/.env "$SCRATCH/by option;/x"
    user_config "BLOCKED_FILES = $SCRATCH/a#b /scratch/\$USER/c;d $SCRATCH/e:/f $SCRATCH/{g..h} $SCRATCH/h\$ rel#1" \
        "    \"$SCRATCH/with space\" $SCRATCH/[Ss][0-9] $SCRATCH/[x] \${UNSET:-$SCRATCH}/plain \\" "BLOCKED_FILES += [ $SCRATCH/last ]" \
        '    "/absent;/a#b" "/absent/{c}" /absent/0000:00:1f.0 /absent/[ab]* /absent elsewhere /absent/.*' \
        'PROJECT_SECRETS += deep/er/.env [Ss]ecret* .#* *~' '[project /srv/my work/[ab]]' 'BLOCKED_FILES += other#2'
    run -0 --separate-stderr jail --ro $SCRATCH --hide "$SCRATCH/by option;/x" --hide '/absent:/a\' grep -rl canary $SCRATCH .
    [[ $output == "$SCRATCH/shown" && ${#stderr_lines[@]} == 1 && $stderr == *'hidden from the jail: deep/er/.env.'* ]]
    user_config 'BLOCKED_ENV_VARS += ONE_* [Tt]wo odd:name "absent:name" spring.*' 'BLOCKED_ENV_PATTERNS += *three*/i'
    run -0 as_user env ONE_A=x two=x odd:name=x spring.a=x MY_THREE=x KEPT=x agent-sandbox -q env
    [[ $(grep '=x$' <<<"$output") == KEPT=x ]]
}
