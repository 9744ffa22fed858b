# bats file_tags=slow
# seconds: 20
# shellcheck disable=SC2016,SC2088
# What the user's and root's pointers lead to is shown. planted-pointers.bats has those that a jail could have written.

load ../lab/helpers
load ../lab/checks
load ../lab/backends
load ../lab/pointers

## Root's links

@test "root's links out of /etc and /usr are followed, also with FOLLOW_TOOLCHAINS off" {
    root_file /var/lib/ca-certificates/pem/a.pem certificate
    root_file /var/lib/ca-certificates/openssl/b.pem beside
    root_file /var/lib/texmf/ls-R index
    root_file /var/lib/texmf/web2c/pdflatex.fmt format
    root_file /srv/java/bin/java java
    root_file /srv/java/other canary
    root_link /var/lib/ca-certificates/pem /etc/ssl/suse-certs
    root_link /var/lib/texmf/ls-R /usr/share/texmf/ls-R-lab
    root_link /srv/java/bin/java /etc/alternatives/lab-java
    for SANDBOX_BACKEND in bwrap firejail landlock; do
        run -0 jail --backend $SANDBOX_BACKEND --set FOLLOW_TOOLCHAINS=false cat /etc/ssl/suse-certs/a.pem \
            /var/lib/texmf/web2c/pdflatex.fmt /etc/alternatives/lab-java
        says certificate format java
    done
    is_absent /srv/java/other
    run -0 ctl explain path /srv/java/bin/java
    says 'a pointer in /etc/alternatives/lab-java'
}

@test "root's links show no logs, homes, data or blocked paths, and a new link is noticed" {
    run -0 jail true
    root_file /var/log/web/access canary
    root_file /srv/data/table canary
    root_file /srv/site/settings shown
    root_file /srv/blocked/file canary
    canary "$USER_HOME/notes/file"
    root_link /var/log/web /etc/web-logs
    root_link /srv/data /opt/data
    root_link /srv/site /etc/ssl/site
    root_link /srv/blocked /etc/blocked
    root_link "$USER_HOME/notes" /etc/notes
    admin_config 'EXTRA_BLOCKED_PATHS = /srv/blocked'
    is_readable /etc/ssl/site/settings
    for path in /etc/web-logs/access /opt/data/table /etc/blocked/file /etc/notes/file; do is_unreadable $path; done
}

@test "/etc is not searched at every launch" {
    for options in '' '' "--ro $SCRATCH"; do
        run -0 as_user strace -f -e trace=openat agent-sandbox -q $options true
        searches+=("$(grep -c '"/etc/alternatives"' <<<"$output" || true)")
    done
    [[ ${searches[*]} == '1 0 0' ]]
}

@test "/var/run leads to a granted directory of /run" {
    root_file /run/postgresql/socket here
    [[ -L /var/run ]] || root_link /run /var/run
    for SANDBOX_BACKEND in bwrap landlock; do
        is_readable /var/run/postgresql/socket --backend $SANDBOX_BACKEND --ro /run/postgresql
    done
    is_absent /var/run/postgresql/socket
}

@test "what the site's start-up files source is shown" {
    root_file /srv/site/env.sh 'echo from-the-site'
    root_file /etc/profile.d/lab-site.sh '. /srv/site/env.sh'
    defer rm /etc/profile.d/lab-site.sh
    run -0 jail --set FOLLOW_TOOLCHAINS=false bash -lc true
    says from-the-site
}

## Variables and settings

variables_are_followed() {
    user_file "$USER_HOME/certs/ca.pem" '-----BEGIN CERTIFICATE-----' public '-----END CERTIFICATE-----'
    user_file "$USER_HOME/lib/py/mine.py" 'print("imported")'
    user_file "$USER_HOME/lib/py/.env" canary
    user_file "$USER_HOME/jars/a.jar" jar
    user_file "$USER_HOME/env.sh" 'greet() { echo greeted; }'
    canary "$USER_HOME/certs/other" "$USER_HOME/lib/notes"
    SSL_CERT_FILE=$USER_HOME/certs/ca.pem PYTHONPATH=.:$USER_HOME/lib/py CLASSPATH="$USER_HOME/jars/*" \
        BASH_ENV=$USER_HOME/env.sh run -0 jail bash -c 'cat $SSL_CERT_FILE $CLASSPATH; python3 -m mine; greet
            cat $0/{certs/other,lib/notes,lib/py/.env}; ! touch $0/lib/py/new' "$USER_HOME"
    says public jar imported greeted
    never_says canary
}

@test "variables that name certificates, libraries and start-up files are followed, narrowly and read-only" {
    on_each variables_are_followed bwrap firejail landlock
}

@test "no variable shows home, scratch, a secret, a block or a private key" {
    canary "$USER_HOME"/{notes,.ssh/id_rsa,blocked/file,data/file,key.json} "$SCRATCH/file"
    user_file "$USER_HOME/both.pem" '-----BEGIN CERTIFICATE-----' public '-----END CERTIFICATE-----' \
        '-----BEGIN PRIVATE KEY-----' canary '-----END PRIVATE KEY-----'
    admin_config "EXTRA_BLOCKED_PATHS = $USER_HOME/blocked"
    export SCRATCH PYTHONPATH=$USER_HOME:$USER_HOME/.ssh:$USER_HOME/blocked:$SCRATCH:/scratch:/home MY_DATA=$USER_HOME/data \
        PYTHONSTARTUP=$USER_HOME/.ssh/id_rsa CURL_CA_BUNDLE=$USER_HOME/both.pem SSL_CERT_FILE=$USER_HOME/key.json
    for path in "$USER_HOME"/{notes,.ssh/id_rsa,blocked/file,data/file,key.json} "$SCRATCH/file"; do
        is_unreadable "$path"
    done
    run -0 jail cat "$USER_HOME/both.pem"
    says public '$SSL_CERT_FILE names' "--ro $USER_HOME/key.json"
    never_says canary
}

@test "the user's pointers are not followed with FOLLOW_TOOLCHAINS off, for untrusted code, or from a blocked variable" {
    canary "$USER_HOME/lib/file" "$USER_HOME/sourced"
    user_file "$USER_HOME/.bashrc" 'source ~/sourced'
    export PYTHONPATH=$USER_HOME/lib
    for path in "$USER_HOME"/{lib/file,sourced}; do
        is_readable "$path"
        is_absent "$path" --set FOLLOW_TOOLCHAINS=false
        is_absent "$path" --profile untrusted
    done
    is_absent "$USER_HOME/lib/file" --set BLOCKED_ENV_VARS+=PYTHONPATH
    run -0 jail --dry-run true
    says 'a pointer in $PYTHONPATH' "a pointer in $USER_HOME/.bashrc"
}

@test "paths in copied settings are followed, but not a client's key" {
    user_file "$USER_HOME/ca.pem" '-----BEGIN CERTIFICATE-----'
    canary "$USER_HOME"/{envs/one/file,wheels/a.whl,client.pem}
    user_file "$USER_HOME/.npmrc" 'cafile=~/ca.pem' "keyfile=$USER_HOME/client.pem"
    user_file "$USER_HOME/.mambarc" 'envs_dirs:' '  - ~/envs' 'client_ssl_cert:' '  - ~/client.pem'
    user_file "$USER_HOME/.pip/pip.conf" '[global]' "find-links = file://$USER_HOME/wheels" 'client-cert = ~/client.pem'
    for path in ca.pem envs/one/file wheels/a.whl; do is_readable "$USER_HOME/$path"; done
    is_absent "$USER_HOME/client.pem"
}

@test "variables in copied settings are expanded, and what NODE_OPTIONS loads is shown" {
    canary "$SCRATCH"/{envs,more}/one/file "$USER_HOME"/{preload.js,licence,other.js}
    user_file "$USER_HOME/.mambarc" 'envs_dirs: [/scratch/$USER/envs, ${SCRATCH}/more]'
    export SCRATCH NODE_OPTIONS="--require $USER_HOME/preload.js --title=$USER_HOME/other.js" FS_LICENSE=$USER_HOME/licence
    for path in "$SCRATCH"/{envs,more}/one/file "$USER_HOME"/{preload.js,licence}; do is_readable "$path"; done
    is_absent "$USER_HOME/other.js"
}

@test "a library is shown without its credentials and its remote's password" {
    canary "$USER_HOME"/lib/{credentials,token}.json
    user_file "$USER_HOME/lib/tokenizer.json" vocabulary
    user_file "$USER_HOME/lib/.git/config" '[remote "origin"]' 'url = https://me:canary@example.org/lib'
    PYTHONPATH=$USER_HOME/lib run -0 jail bash -c 'cat ~/lib/*.json ~/lib/.git/config; true'
    says vocabulary example.org
    never_says canary
}

## Start-up files

start_up_files_work() {
    user_file "$USER_HOME/.bashrc" 'if [ -d ~/.bashrc.d ]; then' '  for rc in ~/.bashrc.d/*; do' \
        '    [ -f "$rc" ] && . "$rc"' '  done' 'fi' 'DOTS="${XDG_DOTS:-$HOME/dots}"' 'source "$DOTS/main.sh"' \
        'for f in ~/.{one,two}; do source $f; done' '. ~/.secrets' '# source ~/commented'
    user_file "$USER_HOME/.bashrc.d/a" 'a() { echo from-a; }' 'export GITHUB_TOKEN=canary'
    user_file "$USER_HOME/dots/main.sh" 'source "$(dirname "${BASH_SOURCE[0]}")/inner.sh"' '. ~/dots/main.loop'
    user_file "$USER_HOME/dots/main.loop" 'false && . ~/dots/main.sh; true'
    user_file "$USER_HOME/dots/inner.sh" 'b() { echo from-b; }'
    user_file "$USER_HOME/.one" 'echo from-one'
    user_file "$USER_HOME/.two" 'echo from-two'
    user_file "$USER_HOME/.secrets" 'innocent=canary'
    canary "$USER_HOME"/{commented,dots/notes}
    run -0 jail bash -c '. ~/.bashrc; a; b; cat ~/.bashrc.d/a ~/.secrets {~,$0}/{commented,dots/notes} $0/.bashrc.d/a 2>&-; true' \
        "$USER_HOME"
    says from-a from-b from-one from-two
    never_says canary 'No such file' denied
}

@test "what start-up files source is copied without secrets, through loops, variables and further files" {
    on_each start_up_files_work bwrap firejail landlock
}

computed_paths_work() {
    local names=(".rc.$(hostname -s)" ".host.$HOSTNAME" .os.Linux .kernel.Linux ".$(uname -m)" .tester called wrapped
        each1 each2 sh/named.sh last tilde sh/default evaluated redirected piped dots/beside dots/real dots/up
        found/a.sh found/deep/b.sh)
    for name in "${names[@]}"; do user_file "$USER_HOME/$name" "echo 'got $name.'"; done
    user_file "$USER_HOME/dots/rc" <<'END'
[ -f ~/.rc.$(hostname -s) ] && . ~/.rc.$(hostname -s)
. ~/.host.$HOSTNAME; . ~/.os.$(uname); . ~/.kernel.`uname -s`; . ~/."$(uname -m)"; . ~/.$(whoami)
src(){ [ -f "$1" ] && . "$1"; }; src ~/called
function load {
    local file=$1
    [ -f "$file" ] || { return; }
    src "$file"
}
all() { for f in "$@"; do . "$f"; done; }
part () { . ~/sh/$1.sh; }
load ~/wrapped; all ~/each1 ~/each2; part named
test -f ~/last && source $_
. ~tester/tilde
: "${D:=$HOME/sh}"; . $D/default
eval "$(cat ~/evaluated)"; eval "$(<~/redirected)"; source <(cat ~/piped)
. "$(cd "$(dirname "$(realpath ~/.bashrc)")" && pwd)/beside"
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/real"
. "$(cd "$(dirname "$(readlink -f ~/.bashrc)")/.." >/dev/null 2>&1 && pwd)/dots/up"
for f in $(find -L ~/found -type f -name '*.sh' 2>/dev/null | sort); do . $f; done
END
    user_link dots/rc "$USER_HOME/.bashrc"
    run -0 jail bash -c '. ~/.bashrc'
    for name in "${names[@]}"; do says "got $name."; done
}

@test "a start-up file may spell its paths with common commands, defaults and functions" {
    on_each computed_paths_work bwrap firejail landlock
}

@test "what a start-up file only reads, lists or passes to a function is not shown" {
    local names=(value argument second .rc.other found/notes some/skipped.sh code/file)
    for name in "${names[@]}"; do canary "$USER_HOME/$name"; done
    user_file "$USER_HOME/found/a.sh" true
    user_file "$USER_HOME/.bashrc" 'X=$(cat ~/value); eval "Y=$(cat ~/value)"' 'src() { . "$1"; }; show() { cat "$1"; }' \
        'show ~/argument; src ~/found/a.sh ~/second' '. ~/.rc.$(hostname -s); . ~/.rc.$(touch ~/ran)' \
        'for f in $(find ~/found -name "*.sh") $(find ~/some ! -name "skip*"); do . $f; done' \
        'PYTHONPATH=$(find ~/code -name src)'
    is_readable "$USER_HOME/found/a.sh"
    for name in "${names[@]}"; do is_absent "$USER_HOME/$name"; done
    [[ ! -e $USER_HOME/ran ]]
}

@test "a sourced file is filtered in a real home too, and a blocked one stays out" {
    user_file "$USER_HOME/.bashrc" '. ~/.extra; . ~/.netrc; . ~/.aws/env.sh; . ~/blocked.sh'
    user_file "$USER_HOME/.extra" 'echo kept' 'export GITHUB_TOKEN=canary'
    canary "$USER_HOME"/{.netrc,.aws/env.sh,blocked.sh}
    admin_config "EXTRA_BLOCKED_PATHS = $USER_HOME/blocked.sh"
    for access in tmpwrite read; do
        run -0 jail --set HOME_ACCESS=$access bash -c 'cat ~/{.extra,.netrc,.aws/env.sh,blocked.sh}; true'
        says kept
        never_says canary
    done
}

@test "a tool that a start-up file sets up is shown, though it is not on PATH" {
    user_script "$USER_HOME/miniforge/bin/conda" 'echo "conda() { cat $HOME/miniforge/lib/data; }"'
    user_file "$USER_HOME/miniforge/lib/data" conda-works
    user_file "$USER_HOME/miniforge/conda-meta/history" ''
    user_file "$USER_HOME/miniforge/etc/profile.d/conda.sh" ''
    user_script "$USER_HOME/.cargo/bin/cargo" 'echo cargo-works'
    user_file "$USER_HOME/.cargo/env" 'export PATH="$HOME/.cargo/bin:$PATH"'
    user_script "$USER_HOME/.local/bin/uv" 'echo uv-works'
    user_file "$USER_HOME/.local/bin/env" 'case ":${PATH}:" in' '*) export PATH="$HOME/.local/bin:$PATH" ;;' 'esac'
    user_file "$USER_HOME/.bashrc" "__conda_setup=\"\$('$USER_HOME/miniforge/bin/conda' 'shell.bash' 'hook' 2> /dev/null)\"" \
        'if [ $? -eq 0 ]; then eval "$__conda_setup"' "else . \"$USER_HOME/miniforge/etc/profile.d/conda.sh\"; fi" \
        '. "$HOME/.cargo/env"' '. "$HOME/.local/bin/env"'
    run -0 jail bash -ec '. ~/.bashrc; conda; cargo; uv'
    says conda-works cargo-works uv-works
}

## Links in home

editor_links_work() {
    user_file "$USER_HOME/dotfiles/init.lua" from-init
    user_file "$USER_HOME/dotfiles/lua/keymaps.lua" from-lua
    canary "$USER_HOME"/{dotfiles/notes,.ssh/id_rsa,elsewhere}
    user_link ../../dotfiles/init.lua "$USER_HOME/.config/nvim/init.lua"
    user_link ~tester/dotfiles/lua "$USER_HOME/.config/nvim/after/lua"
    user_link ~tester/.ssh/id_rsa "$USER_HOME/.config/nvim/key"
    user_link ~tester "$USER_HOME/.config/nvim/home"
    run -0 jail bash -c 'cd ~/.config/nvim; cat init.lua after/lua/* key home/elsewhere $0/dotfiles/notes; true' "$USER_HOME"
    says from-init from-lua
    never_says canary
}

@test "an editor's set-up may be made of links" {
    on_each editor_links_work bwrap firejail landlock
}

agent_links_work() {
    user_file "$USER_HOME/dotfiles/settings.json" '{"permissions": {"deny": ["Bash(rm:*)"]}}'
    user_file "$USER_HOME/dotfiles/rule.md" my-rule
    user_file "$USER_HOME/dotfiles/skill/SKILL.md" my-skill
    user_file "$USER_HOME/dotfiles/AGENTS.md" my-instructions
    canary "$USER_HOME/dotfiles/notes"
    user_link ../dotfiles/settings.json "$USER_HOME/.claude/settings.json"
    user_link ~tester/dotfiles/rule.md "$USER_HOME/.claude/rules/mine.md"
    user_link ~tester/dotfiles/skill "$USER_HOME/.claude/skills/mine"
    user_link ~tester/dotfiles/AGENTS.md "$USER_HOME/.codex/AGENTS.md"
    for _ in first second; do
        run -0 claude_runs --agent codex 'cat ~/.claude/{settings.json,rules/*,skills/mine/*} ~/.codex/AGENTS*.md
            cat ~tester/dotfiles/notes; ! echo more >>~/.claude/skills/mine/SKILL.md'
        says 'Bash(rm:*)' my-rule my-skill my-instructions
        never_says canary 'will not work'
    done
    [[ ! -e $USER_HOME/.codex/AGENTS.override.md && $(<"$USER_HOME/dotfiles/AGENTS.md") == my-instructions ]]
}

@test "an agent's settings, rules, skills and instructions may be links" {
    on_each agent_links_work bwrap firejail landlock
}

@test "linked settings get a private copy: a harmless change is saved, and a hook is set aside" {
    user_file "$USER_HOME/dotfiles/settings.json" '{"model": "a"}'
    user_file "$USER_HOME/dotfiles/rules/mine.md" my-rule
    user_link ../dotfiles/settings.json "$USER_HOME/.claude/settings.json"
    user_link ../dotfiles/rules "$USER_HOME/.claude/rules"
    run -0 claude_runs 'cat ~/.claude/rules/*
        echo "{\"model\": \"b\", \"hooks\": {\"Stop\": [\"planted\"]}}" >~/.claude/settings.json'
    says my-rule sandbox-why 'set aside'
    [[ -L $USER_HOME/.claude/settings.json && $(ls "$USER_HOME/dotfiles/rules") == mine.md ]]
    run -0 cat "$USER_HOME/dotfiles/settings.json"
    says '"b"'
    never_says planted
}

## Hooks and servers

hooks_work() {
    user_script "$USER_HOME/scripts/block.sh" '. "$(dirname "$0")/lib.sh"' 'refuse'
    user_file "$USER_HOME/scripts/lib.sh" 'refuse() { echo refused; }'
    user_file "$USER_HOME/scripts/server.py" 'import helper'
    user_file "$USER_HOME/scripts/helper.py" 'print("serving")'
    user_script "$USER_HOME/scripts/status" 'echo status-line'
    user_script "$USER_HOME/scripts/notify.sh" 'echo notified'
    user_script "$USER_HOME/scripts/key.sh" 'echo canary'
    user_script "$USER_HOME/scripts/unnamed.sh" 'echo canary'
    user_file "$USER_HOME/.claude/settings.json" '{"apiKeyHelper": "~/scripts/key.sh",' \
        '"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "bash \"$HOME/scripts/block.sh\""}]}]},' \
        '"statusLine": {"type": "command", "command": "~/scripts/status"}}'
    user_file "$USER_HOME/.claude.json" "{\"projects\": {\"/elsewhere\": {\"mcpServers\": {\"x\": {\"command\":" \
        "\"$USER_HOME/scripts/unnamed.sh\"}}}, \"$PROJECT\": {\"mcpServers\": {\"mine\": {\"command\": \"python3\"," \
        "\"args\": [\"$USER_HOME/scripts/server.py\"]}}}}}"
    user_file "$USER_HOME/.codex/config.toml" "notify = ['$USER_HOME/scripts/notify.sh']"
    run -0 claude_runs --agent codex '~/scripts/block.sh; ~/scripts/status; cd ~tester/scripts
        python3 -B $PWD/server.py; ./notify.sh; cat key.sh unnamed.sh; true'
    says refused status-line notified
    never_says canary
    # Python finds its neighbours by listing the directory, which Landlock cannot allow alone.
    if [[ $SANDBOX_BACKEND == landlock ]]; then
        says 'the MCP server mine' "--ro $USER_HOME/scripts"
    else
        says serving
        never_says 'not work inside'
    fi
}

@test "the scripts of hooks, status lines and MCP servers are shown, with what they load" {
    on_each hooks_work bwrap firejail landlock
}

@test "the launch says which hook or server cannot work, and what would fix that" {
    user_script "$USER_HOME/scripts/block.sh" 'grep -f ~/forbidden'
    user_file "$USER_HOME/forbidden" rm
    user_file "$USER_HOME/papers/one" text
    claude_hook '~/scripts/block.sh' '"mcpServers": {"db": {"url": "http://localhost:7001/mcp"},' \
        "\"files\": {\"command\": \"npx\", \"args\": [\"$USER_HOME/papers\"]}}"
    run -0 claude_runs true
    says 'the hook PreToolUse in' "--ro $USER_HOME/forbidden" 'the MCP server files' "--ro $USER_HOME/papers" \
        'the MCP server db' '--host-port 7001'
    run -0 claude_runs --ro ~tester/forbidden --ro ~tester/papers --host-port 7001 true
    [[ -z $output ]]
    run -0 claude_runs --set FOLLOW_TOOLCHAINS=false true
    says 'the hook PreToolUse in' "--ro $USER_HOME/scripts/block.sh"
    admin_config "EXTRA_BLOCKED_PATHS = $USER_HOME/scripts"
    run -0 claude_runs '! cat ~/scripts/block.sh'
    says 'the hook PreToolUse in' EXTRA_BLOCKED_PATHS 'ask your admin'
}

@test "a hook is followed through sh -c, cd, quoted paths and the settings' variables" {
    for name in inner variable called; do user_script "$USER_HOME/$name/a.sh" "echo got-$name"; done
    user_script "$USER_HOME/cd/a.sh" 'cd "$(dirname "$0")"; python3 c.py; ./d; . ./e'
    user_file "$USER_HOME/cd/c.py" 'import os' 'os.system(os.path.expanduser("~/called/a.sh"))'
    user_script "$USER_HOME/cd/d" 'echo got-relative'
    user_file "$USER_HOME/cd/e" 'echo got-sourced'
    user_file "$USER_HOME/server/srv.py" 'print("got-server")'
    canary "$USER_HOME"/{cd/notes,data/file}
    claude_hook "bash -lc 'timeout 5 ~/inner/a.sh'; \$H/a.sh; ~/cd/a.sh" \
        "\"env\": {\"H\": \"$USER_HOME/variable\", \"D\": \"$USER_HOME/data\", \"A_KEY\": \"/canary\"}," \
        "\"mcpServers\": {\"s\": {\"command\": \"python3\", \"env\": {\"PYTHONPATH\": \"$USER_HOME/server\"}}}"
    run -0 claude_runs '~/inner/a.sh; ~/variable/a.sh; ~/cd/a.sh; python3 ~/server/srv.py; ! cat ~/cd/notes ~/data/file'
    says got-inner got-variable got-called got-relative got-sourced got-server
    never_says canary 'not work inside'
    run -1 grep -q canary "$STATE/pointers.v1"
}

@test "the launch names a hook's directories, data and logs, but not the paths that it forbids" {
    canary "$USER_HOME"/{make/Makefile,py/rules.json,lib/util,logs/old,forbidden/file}
    user_file "$USER_HOME/py/bin/a.py" 'sys.path.insert(0, os.path.join(os.path.dirname(__file__), "..", "..", "none"))' \
        'rules = Path(__file__).parent.parent / "rules.json"' 'sys.path.append(expanduser("~/lib"))' \
        'FORBIDDEN = ["~/forbidden", "~/forbidden/file"]'
    user_script "$USER_HOME/log.sh" 'echo x >>~/logs/hook.log 2>/dev/null' 'test "$1" != ~/forbidden'
    claude_hook 'make -C ~/make; python3 ~/py/bin/a.py; ~/log.sh'
    run -0 claude_runs '! cat ~/make/Makefile ~/py/rules.json ~/lib/util ~/logs/old'
    says "--ro $USER_HOME/"{make,py/rules.json,lib} "--rw $USER_HOME/logs"
    never_says canary forbidden
    run -0 claude_runs --ro ~tester/make --ro ~tester/py --ro ~tester/lib --rw ~tester/logs true
    [[ -z $output ]]
}

@test "a hook that holds a secret runs without it, and the launch says so" {
    user_script "$USER_HOME/hook.sh" 'SLACK_TOKEN=canary' 'echo "ran $SLACK_TOKEN"'
    claude_hook '~/hook.sh'
    run -0 claude_runs '~/hook.sh'
    says ran 'a copy without' "--ro $USER_HOME/hook.sh"
    never_says canary
    run -0 claude_runs --ro ~tester/hook.sh '~/hook.sh'
    says 'ran canary'
}

@test "a hook that only speaks of secrets is left as it is" {
    user_script "$USER_HOME/hook.sh" 'TOKEN=$(cat); SECRET="$1"' 'case $TOKEN in *password=*) echo found ;; esac'
    claude_hook '~/hook.sh'
    run -0 claude_runs 'echo password=x | ~/hook.sh'
    [[ $output == found ]]
}

@test "the site's hooks are followed even if the user's are not" {
    root_file /srv/site/audit.sh 'echo audited'
    root_file /etc/claude-code/managed-settings.json '{"hooks": {"Stop": [{"hooks": [{"command": "sh /srv/site/audit.sh"}]}]}}'
    defer rm -r /etc/claude-code
    run -0 claude_runs --set FOLLOW_TOOLCHAINS=false 'sh /srv/site/audit.sh'
    says audited
}

## Git

stores_work() {
    make_repository "$SCRATCH/first"
    as_user git clone -q --shared "$SCRATCH/first" "$SCRATCH/second"
    as_user git clone -q --shared "$SCRATCH/second" "$PROJECT"
    user_file "$SCRATCH/lfs/objects/ab" large
    as_user git config lfs.storage "$SCRATCH/lfs"
    for _ in first second; do
        run -0 jail bash -c 'git show HEAD:file && cat $0/lfs/objects/ab && ! cat $0/first/.git/config' "$SCRATCH"
        says committed large
    done
}

@test "a repository's alternates and LFS store are shown" {
    on_each stores_work bwrap firejail landlock
}

@test "git-lfs checks files out of a store elsewhere, and finds them unchanged" {
    require git-lfs
    as_user git init -q
    as_user git lfs install
    as_user git config lfs.storage "$SCRATCH/lfs"
    as_user git lfs track file
    make_repository "$PROJECT"
    run -0 jail sh -ec 'rm file; git checkout -q file; touch file; git status -s; cat file'
    [[ $output == committed ]]
}

@test "git's hooks and programs outside the repository run" {
    make_repository "$PROJECT"
    user_script "$USER_HOME/scripts/check.sh" 'echo checked; exit 1'
    user_script "$USER_HOME/scripts/hello.sh" 'echo hello'
    user_link ~tester/scripts/check.sh "$PROJECT/.git/hooks/pre-commit"
    as_user git config --global alias.hi '!~/scripts/hello.sh'
    fails_inside checked git commit --allow-empty -m new
    run -0 jail git hi
    says hello
    user_link ../scripts/check.sh "$USER_HOME/hooks/pre-commit"
    as_user git config core.hooksPath '~/hooks'
    as_user rm .git/hooks/pre-commit
    fails_inside checked git commit --allow-empty -m new
    never_says warning
}

## Modules

modules_work() {
    root_file /srv/odd/blast-2/bin/blastn '#!/bin/sh' 'cat $BLASTDB/nt $BLAST_ROOT/data/matrix'
    chmod 755 /srv/odd/blast-2/bin/blastn
    root_file /srv/odd/blast-2/data/matrix blosum
    root_file /srv/db/blast/nt sequences
    root_file /srv/db/other/file canary
    root_file /srv/everyone/file canary
    rm -rf /opt/modulefiles
    root_file "/opt/modulefiles/blast/$1" "${@:2}"
    local try='blastn; cat /srv/db/other/file /srv/everyone/file || true'
    for launch in "module load blast; $PREFIX/bin/agent-sandbox sh -c '$try'" \
        "$PREFIX/bin/agent-sandbox --set SANDBOX_MODULES=blast sh -c '$try'" \
        "$PREFIX/bin/agent-sandbox bash -c 'module load blast; $try'"; do
        run -0 with_modules "$launch"
        says sequences blosum
        never_says canary
    done
}

@test "what a module points at is shown: loaded before, by SANDBOX_MODULES, or inside" {
    load ../lab/modules
    defer rm -rf /opt/modulefiles
    MODULE_SYSTEM=lmod modules_work 2.lua 'local root = pathJoin("/srv/odd", "blast-" .. myModuleVersion())' \
        'prepend_path("PATH", pathJoin(root, "bin"))' 'setenv("BLAST_ROOT", root)' 'setenv("BLASTDB", "/srv/db/blast")' \
        'setenv("SCRATCH", "/srv/everyone")'
    MODULE_SYSTEM=environment-modules modules_work 2 '#%Module' 'set root /srv/odd/blast-2' \
        'prepend-path PATH $root/bin' 'setenv BLAST_ROOT ${root}' 'setenv BLASTDB "/srv/db/blast"' 'setenv SCRATCH /srv/everyone'
}

@test "an admin's lock on the view keeps the user's pointers from widening it" {
    canary $SCRATCH/python/mine.py
    export PYTHONPATH=$SCRATCH/python
    is_readable $SCRATCH/python/mine.py
    for key in READONLY_MOUNTS HOME_READONLY; do
        admin_config "LOCKED = $key"
        is_absent $SCRATCH/python/mine.py
    done
}

@test "a hook's library keeps its code though its name speaks of secrets, and an emptied one is warned of" {
    user_script "$USER_HOME/hooks/check.sh" '. "$(dirname "$0")/secret-patterns.sh"; . ~/.secrets; check && exit 2; exit 0'
    user_file "$USER_HOME/hooks/secret-patterns.sh" 'check() { token=$1; true; }'
    user_file "$USER_HOME/.secrets" 'innocent=canary'
    claude_hook '~/hooks/check.sh'
    run -2 claude_runs 'cat ~/.secrets; ~/hooks/check.sh'
    says '.secrets and may not work inside'
    never_says canary secret-patterns
}
