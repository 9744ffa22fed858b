# shellcheck disable=SC2016
# The user's instructions, rules and skills, kept as links into a repository of dotfiles.

load ../lab/helpers
load ../lab/backends

NOTE='You cannot switch it off'
DOTFILES=$USER_HOME/dotfiles

# linked NAME TARGET: in home.
linked() {
    as_user mkdir -p "$(dirname "$USER_HOME/$1")"
    as_user ln -s "$2" "$USER_HOME/$1"
}

@test "linked instructions, rules and skills arrive, at each launch and on each back end" {
    arrive() {
        user_file "$DOTFILES/AGENTS.md" 'Prefer tabs.'
        user_file "$DOTFILES/rule.md" 'A rule.'
        user_file "$DOTFILES/skill/SKILL.md" 'A skill.'
        linked .codex/AGENTS.md "$DOTFILES/AGENTS.md"
        linked .claude/rules/mine.md "$DOTFILES/rule.md"
        linked .codex/skills/mine "$DOTFILES/skill"
        for _ in 1 2; do
            fails_inside 'SKILL.md: ' --agent codex --agent claude sh -c \
                'cat ~/.codex/AGENTS*.md ~/.claude/rules/mine.md ~/.codex/skills/mine/SKILL.md && echo x >~/.codex/skills/mine/SKILL.md'
            says 'Prefer tabs.' 'A rule.' 'A skill.'
            never_says 'no note' 'could have'
            [[ $SANDBOX_BACKEND != bwrap ]] || says "$NOTE"
        done
        [[ ! -e $USER_HOME/.codex/AGENTS.override.md && $(<"$DOTFILES/AGENTS.md") == 'Prefer tabs.' ]]
    }
    on_each arrive bwrap firejail landlock
}

@test "the note does not bring in a linked file that the jail may not see" {
    user_file "$DOTFILES/AGENTS.md" canary
    linked .codex/AGENTS.md "$DOTFILES/AGENTS.md"
    run -0 jail --agent codex cat "$USER_HOME/.codex/AGENTS.md"
    says canary
    for option in --set=FOLLOW_TOOLCHAINS=false --hide="$DOTFILES" --hide="$DOTFILES/AGENTS.md" --profile=untrusted; do
        run_inside --agent codex "$option" sh -c 'cat ~/.codex/AGENTS*.md ~/dotfiles/*'
        never_says canary
    done
    user_file "$USER_HOME/.netrc" canary
    as_user ln -sf "$USER_HOME/.netrc" "$USER_HOME/.codex/AGENTS.md"
    run_inside --agent codex --blacklist cat "$USER_HOME/.codex/AGENTS.md"
    never_says canary
}

@test "instructions that are kept in the project stay as they are" {
    user_file "$PROJECT/mine.md" 'Prefer tabs.'
    linked .codex/AGENTS.md "$PROJECT/mine.md"
    run -0 jail --agent codex sh -c 'echo more >>mine.md; cat ~/.codex/AGENTS*.md'
    says $'Prefer tabs.\nmore' 'codex gets no note'
    never_says "$NOTE"
}
