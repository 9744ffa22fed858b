# bats file_tags=slow
# seconds: 25
# Granting paths to a running jail.

load ../lab/helpers
load ../lab/checks
load ../lab/backends
load ../lab/live

setup() {
    lab_setup
    DATA=/srv/data-$BATS_TEST_NUMBER
    install -d -o tester "$DATA"
    canary "$DATA/file"
}

@test "--ro and then --rw act at once, and sandbox-why, explain, report and the log know" {
    obedient_jail
    cannot "cat $DATA/file" 'No such file'
    run -0 ctl allow --ro "$DATA"
    says "$DATA is read-only in"
    obeys "cat $DATA/file; sandbox-why $DATA/file" canary 'read-only (agent-sandbox-ctl allow)'
    cannot "touch $DATA/new" 'Read-only file system'
    cannot 'touch /srv/new' 'Read-only file system'
    ctl allow --ro "$DATA"
    ctl allow --rw "$DATA"
    obeys "touch $DATA/new; sandbox-why $DATA" writable
    [[ -e $DATA/new ]]
    run -0 ctl allow --ro "$DATA/file"
    says 'is writable' already
    run -1 ctl explain path "$DATA"
    says 'In the running jail' 'is writable'
    run -0 ctl explain path "$DATA" --run "$(basename "$(dirname "$(run_log)")")"
    run -0 ctl report
    says "granted   --ro $DATA" "granted   --rw $DATA"
    run -0 ctl log
    says "allow --rw $DATA"
}

@test "files, relative names, patterns and links are granted, in home and in /tmp too" {
    canary "$USER_HOME/notes.txt" "$USER_HOME/a b/deep/file" "$DATA/x1/file" "$DATA/x2/file" "$DATA/real/file" /tmp/live-$$/file
    defer rm -r /tmp/live-$$
    as_user ln -s "$DATA/real" "$USER_HOME/link"
    obedient_jail --set HOME_ACCESS=restricted
    ctl allow --ro ../notes.txt --rw '~/a b/deep' --ro "$DATA/x*" --ro "$USER_HOME/link" --ro /tmp/live-$$
    obeys "cat ~/notes.txt ~/a*b/deep/file $DATA/x{1,2}/file ~/link/file /tmp/live-$$/file | grep -c canary" 6
    cannot "cat $DATA/file" 'No such file'
    end_obedient_jail
    [[ ! -e $(dirname "$(run_log)")/home ]]
}

@test "secrets and blocks beneath it never show, also when they appear or are replaced later" {
    canary "$USER_HOME"/{.ssh/id_rsa,.netrc,private/file,agent.sock}
    user_file "$USER_HOME/paper.txt" text
    user_file "$USER_HOME/.gitconfig" '[user]' 'name = Tester' '[github]' 'token = ghp_canary0123456789012345678901234567890'
    SSH_AUTH_SOCK=$USER_HOME/agent.sock obedient_jail --hide "$USER_HOME/private"
    order 'until [[ -e ~/paper.txt ]]; do cat ~/.ssh/id_rsa ~/.netrc ~/private/file 2>/dev/null; done; echo arrived'
    ctl allow --ro "$USER_HOME"
    outcome
    [[ $output == $'arrived\nstatus 0' ]]
    order 'cat ~/{paper.txt,.gitconfig,.ssh/id_rsa,.netrc,private/file,agent.sock}; ls -A ~/.local/state/agent-sandbox'
    outcome
    says text Tester
    never_says canary runs
    canary "$USER_HOME/new" "$USER_HOME/.aws/credentials"
    mv "$USER_HOME/new" "$USER_HOME/.netrc"
    obeys 'while grep -qs canary ~/.netrc ~/.aws/credentials; do sleep 0.05; done'
}

@test "a credential is granted only by its own name, with a warning" {
    canary "$USER_HOME"/.ssh/{id_rsa,config} .env
    obedient_jail --ro "$USER_HOME"
    run -0 ctl allow --ro "$USER_HOME/.ssh/config"
    says 'holds credentials'
    obeys 'cat ~/.ssh/config' canary
    cannot 'cat ~/.ssh/id_rsa' 'No such file'
    cannot 'touch ~/.ssh/new' 'Read-only'
    cannot 'grep canary .env' status
    ctl allow --rw .env --ro "$USER_HOME/.ssh"
    obeys 'sleep 1.2; cat .env ~/.ssh/id_rsa | grep -c canary' 2
}

@test "above the project, the project keeps its masks, also for a process that was in it before" {
    as_user git init -q
    canary a/.env .env "$USER_HOME/beside"
    obedient_jail
    obeys 'mv a b; echo mine >/tmp/scratch'
    ctl allow --ro "$USER_HOME"
    obeys "cat ~/beside /tmp/scratch; touch $PROJECT/new; git status" canary mine
    cannot "grep canary .env b/.env $PROJECT/.env $PROJECT/b/.env" 'status 1'
    canary replacement
    mv replacement .env
    obeys "while grep -qs canary .env $PROJECT/.env; do sleep 0.05; done"
    obeys "echo 'echo hook' >$PROJECT/.git/hooks/pre-commit"
    [[ ! -e .git/hooks/pre-commit ]]
}

@test "a writable tree that the jail has moved is not mounted afresh" {
    canary "$USER_HOME"/work/{out/file,beside}
    obedient_jail --rw "$USER_HOME/work/out"
    obeys 'mv ~/work ~/moved'
    run -1 ctl allow --ro "$USER_HOME/work"
    says 'cannot carry over'
    obeys 'mv ~/moved ~/work'
    ctl allow --ro "$USER_HOME/work"
    obeys 'cat ~/work/beside && touch ~/work/out/new' canary
}

@test "a writable home keeps our own files safe" {
    obedient_jail
    ctl allow --rw "$USER_HOME"
    obeys 'touch ~/new'
    cannot 'echo HOME_ACCESS=write >~/.config/agent-sandbox/sandbox.ini' 'Read-only'
    cannot 'touch ~/.local/state/agent-sandbox/new' 'Read-only'
    cannot 'mv ~/.config ~/other' busy
    [[ -e $USER_HOME/new ]]
}

@test "our own files are those of the launch, though ctl has another environment" {
    XDG_CONFIG_HOME=$DATA/config obedient_jail
    ctl allow --rw "$DATA"
    cannot "mkdir -p $DATA/config/agent-sandbox && touch $DATA/config/agent-sandbox/sandbox.ini" 'Read-only'
}

@test "guarded files are guarded once they become writable" {
    user_file .exrc 'set number'
    ORDERS=$SCRATCH/signals
    user_config 'PROJECT_ACCESS = read'
    obedient_jail
    ctl allow --rw "$PROJECT"
    obeys "cd $PROJECT; touch new; echo planted >.envrc"
    cannot "echo planted >>$PROJECT/.exrc" 'Read-only'
    end_obedient_jail
    [[ -e new && ! -e .envrc ]]
    as_user git init -q
    obedient_jail
    run -1 ctl allow --rw "$PROJECT"
    says 'private copy' "--rw $PROJECT --"
    cannot "touch $PROJECT/.git/hooks/pre-commit" 'Read-only'
}

@test "a program that the run uses outside does not become writable" {
    user_script "$DATA/print-key" '#!/bin/sh' 'echo key'
    user_config 'CREDENTIALS += mine' '[credential mine]' "SOURCE_COMMAND = $DATA/print-key" 'UPSTREAM = https://good.test' \
        'HEADER = "Authorization: Bearer {key}"' 'INSIDE_ENV = MINE={key}'
    obedient_jail
    run -1 ctl allow --rw "$DATA"
    says "uses $DATA/print-key outside"
    ctl allow --ro "$DATA" --rw "$DATA/file"
    cannot "echo planted >>$DATA/print-key" 'Read-only'
}

@test "a file that was replaced outside is shown anew by a second grant" {
    obedient_jail --ro "$DATA/file"
    user_file "$DATA/new" second
    mv "$DATA/new" "$DATA/file"
    ctl allow --ro "$DATA/file"
    obeys "cat $DATA/file" second
}

@test "the admin's blocks and locks hold, and each refusal is on record" {
    canary "$DATA"/{blocked,kept}/file
    admin_config "EXTRA_BLOCKED_PATHS += $DATA/blocked" "DENIED_WRITABLE_PATHS += $DATA/kept" 'LOCKED += HOME_READONLY'
    obedient_jail
    run -1 ctl allow --ro "$DATA/blocked/file"
    says EXTRA_BLOCKED_PATHS
    run -1 ctl allow --rw "$DATA/kept"
    says DENIED_WRITABLE_PATHS
    run -1 ctl allow --ro "$USER_HOME"
    says 'has locked HOME_READONLY'
    run -1 ctl allow --ro "$RUNTIME"
    ctl allow --rw "$DATA"
    cannot "cat $DATA/blocked/file" 'No such file'
    cannot "touch $DATA/kept/new" 'Read-only'
    admin_config 'LOCKED += EXTRA_WRITABLE_PATHS'
    run -1 ctl allow --rw "$SCRATCH"
    run -0 ctl report --json
    (($(jq '.refused | length' <<<"$output") == 5))
}

@test "a link that the jail planted is not followed, in this run or a later one" {
    canary "$USER_HOME/private/file"
    obedient_jail
    ctl allow --rw "$DATA"
    obeys "ln -s ~/private link; ln -s ~/private $DATA/link"
    for link in "$PROJECT/link" "$DATA/link"; do
        run -125 ctl allow --ro "$link"
        says 'which a jail could have made'
    done
    cannot 'cat link/file' 'No such file'
    is_rejected --ro "$DATA/link"
}

@test "later launches tell a link that was left in a granted directory from the user's own" {
    canary "$USER_HOME"/{dotfiles/rule.md,private/file}
    user_file "$USER_HOME/dotfiles/settings.json" '{}'
    as_user mkdir -p "$USER_HOME/.claude/rules"
    as_user ln -s "$USER_HOME/dotfiles/rule.md" "$USER_HOME/.claude/rules/mine.md"
    as_user ln -s "$USER_HOME/dotfiles/settings.json" "$USER_HOME/.claude/"
    obedient_jail --agent claude
    ctl allow --ro "$DATA" --ro "$USER_HOME/dotfiles"
    obeys 'cat ~/.claude/rules/mine.md && echo {} >~/.claude/settings.json' canary
    end_obedient_jail
    obedient_jail
    ctl allow --rw "$USER_HOME/.claude"
    obeys 'ln -s ~/private/file ~/.claude/rules/planted.md'
    end_obedient_jail
    is_readable "$USER_HOME/.claude/rules/mine.md" --agent claude
    is_unreadable "$USER_HOME/.claude/rules/planted.md" --agent claude
}

@test "nothing becomes writable unless later launches can know" {
    obedient_jail
    chmod a-w "$USER_HOME/.local/state/agent-sandbox/writable.v1"
    run -125 ctl allow --rw "$DATA"
    cannot "ls $DATA" 'No such file'
}

@test "a jail that can nest gets no writable tree with a protected path in it" {
    canary "$DATA/blocked/file" "$SCRATCH/plain/file"
    admin_config "EXTRA_BLOCKED_PATHS += $DATA/blocked"
    obedient_jail --set NESTED_SANDBOXES=true
    run -1 ctl allow --rw "$DATA"
    says NESTED_SANDBOXES "--rw $DATA --"
    ctl allow --ro "$DATA" --rw "$SCRATCH/plain"
    cannot "unshare -rm sh -c 'cat $DATA/file; umount $DATA/blocked; cat $DATA/blocked/file'" canary 'No such file'
}

@test "a draft stays a draft" {
    ORDERS=$SCRATCH/signals
    obedient_jail --draft
    ctl allow --ro "$DATA" --ro "$USER_HOME"
    obeys "cp $DATA/file $PROJECT/copy; cat copy" canary
    [[ ! -e copy ]]
}

@test "bad input is refused, and a path that has vanished stops no later grant" {
    obedient_jail --ro "$DATA/file"
    run -125 ctl allow
    run -125 ctl allow --ro "$DATA/absent"
    run -125 ctl allow --ro /proc/1
    run -125 ctl allow --ro "$DATA" --for 1m
    run -125 ctl allow "$DATA"
    says "allow --ro $DATA"
    run -1 ctl allow --ro /
    rm "$DATA/file"
    ctl allow --ro "$DATA"
    obeys "ls $DATA"
}

# What a jail can read and write in the home, less what differs from one run to the next.
survey_home() {
    obeys 'cd; find . -path ./.cache -prune -o -printf "%p %y " \( -writable -printf w -o -true \) -printf " " \
        \( -type f -exec grep -c canary {} \; -o -printf "\n" \) -o -true | grep -v "orders\|result\|partial" | sort'
}

@test "a live grant shows what the same option shows at launch" {
    as_user git init -q
    canary .env "$USER_HOME"/{.config/{gh/hosts.yml,plain/file},.ssh/id_rsa,.local/share/file,work/{a,b}/file,.claude/file}
    user_file "$USER_HOME/.config/git/config" '[github]' 'token = ghp_canary0123456789012345678901234567890'
    ORDERS=$SCRATCH/signals
    for grant in "--rw $USER_HOME/.config" "--ro $USER_HOME/.local" "--rw $USER_HOME/work" "--ro $USER_HOME" "--rw $USER_HOME"; do
        obedient_jail --ro "$USER_HOME/work/a"
        ctl allow $grant
        survey_home
        live=$output
        end_obedient_jail
        obedient_jail --ro "$USER_HOME/work/a" $grant
        survey_home
        diff <(echo "$live") - <<<"$output"
        end_obedient_jail
    done
}

relaunches() {
    user_script "$USER_HOME/bin/claude" '#!/bin/sh' "case \"\$*\" in *--continue*) cat $DATA/file ;; *) touch ready; sleep 100 ;; esac"
    export PATH=$USER_HOME/bin:$PATH
    background as-user agent-sandbox -q --env 'NAME=a b' claude 'a prompt'
    wait_for test -e ready
    run -1 --separate-stderr ctl allow --ro "$DATA"
    warns "${1:-$SANDBOX_BACKEND back end cannot}" 'resumes the agent'
    [[ $output == "  cd $PROJECT && agent-sandbox -q --env 'NAME=a b' --ro $DATA -- claude --continue" ]]
    ctl stop
    run -0 as_user bash -c "$output"
    says canary
}

@test "firejail and Landlock give the command that relaunches and resumes" {
    on_each relaunches firejail landlock
}

@test "so does a kernel before Linux 5.12" {
    pretend_without own-mounts
    relaunches 'needs Linux 5.12'
}

@test "where the jail enforces the agent's own sandbox, nothing else becomes writable" {
    user_script "$USER_HOME/bin/codex" '#!/bin/sh' 'touch ready; sleep 100'
    PATH=$USER_HOME/bin:$PATH background as-user agent-sandbox -q --set NESTED_SANDBOXES=false codex --sandbox workspace-write
    wait_for test -e ready
    run -1 ctl allow --rw "$DATA"
    says "agent's own sandbox"
    ctl allow --ro "$DATA"
}
