# bats file_tags=slow
# shellcheck disable=SC2016,SC2088
# A pointer that a jail could have written is never followed, and one that the user made is.

load ../lab/helpers
load ../lab/checks
load ../lab/backends
load ../lab/pointers

PRIVATE=$USER_HOME/private
LINK=$USER_HOME/.claude/notes.md
PLANT="ln -s $PRIVATE/file $LINK"
ALTERNATE=$SCRATCH/other/.git/objects
PLANT_STORE="mkdir -p .git/objects/info; echo $ALTERNATE >>.git/objects/info/alternates"

setup() {
    lab_setup
    make_targets
}

make_targets() {
    canary "$PRIVATE"/{file,own} "$ALTERNATE/file"
    user_script "$PRIVATE/run.sh" 'echo canary'
}

is_followed() {
    is_readable "$1" --agent claude "${@:2}"
}

is_not_followed() {
    is_unreadable "$1" --agent claude "${@:2}"
}

plant_is_told_from_own() {
    make_targets
    run -0 claude_runs "$PLANT"
    user_link "$PRIVATE/own" "$USER_HOME/.claude/own.md"
    for _ in first second; do
        is_not_followed "$PRIVATE/file"
        warns "the link $LINK" "agent-sandbox-ctl trust $LINK"
        is_followed "$PRIVATE/own"
    done
}

@test "a jail's link is not followed, and one that the user makes between runs is" {
    on_each plant_is_told_from_own bwrap firejail landlock
}

@test "the user can make a planted link again, or trust it" {
    run -0 claude_runs "$PLANT; ln -s $PRIVATE/own ~/.claude/other.md"
    as_user rm "$LINK"
    user_link "$PRIVATE/file" "$LINK"
    is_followed "$PRIVATE/file"
    is_not_followed "$PRIVATE/own"
    run -0 ctl trust "$USER_HOME/.claude/other.md"
    says "trusted the link $USER_HOME/.claude/other.md -> $PRIVATE/own"
    is_followed "$PRIVATE/own"
    run -125 ctl trust /absent
    says 'cannot find /absent'
}

@test "a jail cannot turn the user's link, move it, or bring back one that the user removed" {
    user_link "$PRIVATE/file" "$LINK"
    user_link ../../../private/own "$USER_HOME/.claude/output-styles/a/own.md"
    user_link ../private/own "$USER_HOME/.claude/prompts/dangling.md"
    is_followed "$PRIVATE/file"
    as_user rm "$LINK"
    run -0 claude_runs "$PLANT; cd ~/.claude; ln -sf $PRIVATE/run.sh output-styles/a/own.md; mv prompts/dangling.md ."
    for name in file own run.sh; do is_not_followed "$PRIVATE/$name"; done
}

@test "a killed run's link is not followed" {
    hold_jail true --agent claude
    as_user ln -s "$PRIVATE/file" "$LINK"
    kill -KILL "$HELD_PID"
    wait_for nothing_runs
    is_not_followed "$PRIVATE/file"
    [[ -z $(ls "$STATE/writers-v1") ]]
    user_link "$PRIVATE/own" "$USER_HOME/.claude/own.md"
    is_followed "$PRIVATE/own"
}

@test "while another jail runs, known links are followed and new ones are not" {
    user_link "$PRIVATE/own" "$USER_HOME/.claude/own.md"
    hold_jail true --agent claude
    run -0 claude_runs true
    as_user ln -s "$PRIVATE/file" "$LINK"
    is_not_followed "$PRIVATE/file"
    is_followed "$PRIVATE/own"
    release_jail
    is_not_followed "$PRIVATE/file"
}

@test "a job on another node counts as running until it has been reviewed" {
    run -0 claude_runs true
    printf '%s\0' "$USER_HOME/.claude" | user_file "$STATE/writers-v1/job@node7"
    as_user ln -s "$PRIVATE/file" "$LINK"
    is_not_followed "$PRIVATE/file"
    [[ -e $STATE/writers-v1/job@node7 ]]
}

@test "a jail without the agent plants nothing either, whether or not the agent has run" {
    as_user mkdir "$USER_HOME/.claude"
    run -0 jail --rw "$USER_HOME/.claude" sh -c "$PLANT"
    is_not_followed "$PRIVATE/file"
    run -0 jail --rw "$USER_HOME/.claude" ln -s "$PRIVATE/own" "$USER_HOME/.claude/own.md"
    is_not_followed "$PRIVATE/own"
}

@test "a link that was hidden in a closed directory is not followed once that is open" {
    run -0 claude_runs "mkdir ~/.claude/prompts; ln -s $PRIVATE/file ~/.claude/prompts/a.md; chmod 0 ~/.claude/prompts"
    run -0 claude_runs true
    chmod 700 "$USER_HOME/.claude/prompts"
    is_not_followed "$PRIVATE/file"
}

@test "in a directory that an earlier version's jails could write, only later links are the user's" {
    user_link "$PRIVATE/file" "$LINK"
    printf '%s\0' "$USER_HOME/.claude" | user_file "$STATE/writable.v1"
    is_not_followed "$PRIVATE/file"
    warns 'agent-sandbox-ctl trust'
    user_link "$PRIVATE/own" "$USER_HOME/.claude/own.md"
    is_followed "$PRIVATE/own"
    is_not_followed "$PRIVATE/file"
    run -0 ctl trust "$USER_HOME/.claude"
    is_followed "$PRIVATE/file"
}

@test "a planted hook's script is not shown, even with the guard off and after the user has edited the file" {
    hook_settings "$PRIVATE/run.sh" | user_file "$PROJECT/planted"
    run -0 claude_runs --set AUTORUN_GUARD=off 'cp planted ~/.claude/settings.json'
    user_script "$USER_HOME/status.sh" 'echo mine'
    claude_hook "$PRIVATE/run.sh" '"statusLine": {"command": "~/status.sh"}'
    is_not_followed "$PRIVATE/run.sh"
    warns "agent-sandbox-ctl trust $USER_HOME/.claude/settings.json"
    is_followed "$USER_HOME/status.sh"
    run -0 ctl trust "$USER_HOME/.claude/settings.json"
    is_followed "$PRIVATE/run.sh"
}

@test "a project's settings show only scripts, and none if git tracks them" {
    user_script "$USER_HOME/local.sh" 'echo mine'
    user_file "$PROJECT/.claude/settings.json" "$(hook_settings "$PRIVATE/run.sh")"
    make_repository "$PROJECT"
    user_file "$PROJECT/.claude/settings.local.json" "$(hook_settings "~/local.sh; . $PRIVATE/own; cat $PRIVATE/file")"
    is_followed "$USER_HOME/local.sh"
    run -0 jail git rm -q --cached .claude/settings.json
    for name in run.sh own file; do is_not_followed "$PRIVATE/$name"; done
}

@test "the pointers of a project that was first opened as untrusted are never the user's" {
    make_repository "$PROJECT"
    as_user sh -c "$PLANT_STORE"
    run -0 jail --profile untrusted true
    is_absent "$ALTERNATE/file"
    run -0 ctl trust .git
    is_readable "$ALTERNATE/file"
}

@test "a repository from an archive cannot name just any directory as its hooks or store" {
    make_repository "$PROJECT"
    as_user git config core.hooksPath "$PRIVATE"
    echo "$PRIVATE" | user_file .git/objects/info/alternates
    is_absent "$PRIVATE/file"
}

@test "a planted alternate is not shown: not after an edit, nor in a copy of the project" {
    make_repository "$PROJECT"
    run -0 jail sh -c "$PLANT_STORE"
    user_file "$SCRATCH/mine/objects/file" mine
    echo "$SCRATCH/mine/objects" >>.git/objects/info/alternates
    is_absent "$ALTERNATE/file"
    is_readable "$SCRATCH/mine/objects/file"
    as_user cp -a "$PROJECT" "$USER_HOME/copy"
    is_absent "$ALTERNATE/file" --project-dir "$USER_HOME/copy"
}

@test "an alternate is not shown if a jail above the project planted it" {
    make_repository "$SCRATCH/code/one"
    run -0 jail --rw "$SCRATCH/code" sh -c "cd $SCRATCH/code/one; $PLANT_STORE"
    is_absent "$ALTERNATE/file" --project-dir "$SCRATCH/code/one"
}

# plant_below NAME...: the script with which a jail makes repositories, each with an alternate of its own.
plant_below() {
    for name; do
        canary "$SCRATCH/$name/objects/file"
        echo "git init -q $name; echo $SCRATCH/$name/objects >$name/.git/objects/info/alternates"
    done
}

@test "a planted alternate is not shown after its directory, or one above it, was moved" {
    as_user mkdir "$USER_HOME"/{old,known}
    run -0 jail --project-dir "$USER_HOME/known" true
    run -0 jail --project-dir "$USER_HOME/old" sh -c "cd ~/old; $(plant_below out inner swapped)"
    as_user sh -c 'cd; mv old/out out; touch out/edit; rm -r known; mv old/swapped known; mv old new'
    for _ in first second; do
        is_absent "$SCRATCH/inner/objects/file" --project-dir "$USER_HOME/new/inner"
        is_absent "$SCRATCH/swapped/objects/file" --project-dir "$USER_HOME/known"
        is_absent "$SCRATCH/out/objects/file" --project-dir "$USER_HOME/out"
        warns "agent-sandbox-ctl trust $USER_HOME/out/.git/objects/info/alternates"
    done
    run -0 ctl trust "$USER_HOME/out"
    is_readable "$SCRATCH/out/objects/file" --project-dir "$USER_HOME/out"
}

@test "what is moved out of a running or killed jail is doubted, but not a clone that is made meanwhile" {
    make_repository "$SCRATCH/origin"
    user_file "$SCRATCH/origin/.git/objects/file" mine
    hold_jail true
    as_user sh -c "$(plant_below early late); sleep 0.1"
    as_user mv early "$USER_HOME"
    is_absent "$SCRATCH/early/objects/file" --project-dir "$USER_HOME/early"
    as_user git clone -q --reference "$SCRATCH/origin" "file://$SCRATCH/origin" "$USER_HOME/clone"
    is_readable "$SCRATCH/origin/.git/objects/file" --project-dir "$USER_HOME/clone"
    kill -KILL "$HELD_PID"
    wait_for nothing_runs
    as_user mv late "$USER_HOME"
    is_absent "$SCRATCH/late/objects/file" --project-dir "$USER_HOME/late"
}

@test "the user's own alternates, from before or between runs, are shown after a move" {
    as_user sh -c "cd; $(plant_below before)"
    run -0 jail true
    as_user sh -c "cd; sleep 0.1; $(plant_below between)"
    run -0 jail true
    for name in before between; do
        as_user mv "$USER_HOME/$name"{,-moved}
        is_readable "$SCRATCH/$name/objects/file" --project-dir "$USER_HOME/$name-moved"
    done
}

@test "a hook from a killed draft is not followed once the draft is applied" {
    hook_settings "$PRIVATE/run.sh" | user_file "$PROJECT/planted"
    user_config 'AUTORUN_GUARD = off'
    background as-user agent-sandbox -q --draft --rw "$SCRATCH" sh -c \
        "mkdir .claude; cp planted .claude/settings.json; touch $SCRATCH/ready; sleep 100"
    wait_for test -e "$SCRATCH/ready"
    kill -KILL $!
    wait_for nothing_runs
    run -0 ctl gc
    run -0 ctl apply
    grep -q run.sh .claude/settings.json
    is_not_followed "$PRIVATE/run.sh"
}

@test "what a jail writes through the user's links is not believed either" {
    user_file "$USER_HOME/dotfiles/settings.json" '{}'
    user_file "$USER_HOME/dotfiles/skill/SKILL.md" text
    user_link ../dotfiles/settings.json "$USER_HOME/.claude/settings.json"
    user_link ../../dotfiles/skill "$USER_HOME/.claude/skills/mine"
    run -0 claude_runs --rw "$USER_HOME/.claude/skills/mine" "ln -s $PRIVATE/file ~/.claude/skills/mine/a.md
        echo '{\"notify\": [\"$PRIVATE/run.sh\"]}' >~/.claude/settings.json"
    grep -q run.sh "$USER_HOME/dotfiles/settings.json"
    for name in run.sh file; do is_not_followed "$PRIVATE/$name"; done
}

@test "in dotfiles that have been a project, only the user's own lines are followed" {
    user_file "$USER_HOME/dotfiles/bashrc" "DIR=$USER_HOME/mine" 'source $DIR/own'
    user_file "$USER_HOME/mine/own" mine
    user_link dotfiles/bashrc "$USER_HOME/.bashrc"
    run -0 jail --project-dir "$USER_HOME/dotfiles" sed -i -e "1a DIR=$PRIVATE" -e "1a source $PRIVATE/file" bashrc
    is_readable "$USER_HOME/mine/own"
    is_absent "$PRIVATE/own"
    is_absent "$PRIVATE/file"
    warns "agent-sandbox-ctl trust $USER_HOME/.bashrc"
}
