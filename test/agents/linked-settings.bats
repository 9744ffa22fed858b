# bats file_tags=slow
# seconds: 25
# shellcheck disable=SC2016,SC2088
# The real agents, with settings that are links into a directory of dotfiles.

load ../lab/jailed-agents
load ../lab/pointers

@test "claude: a blocking hook in ~/scripts blocks, and linked rules and skills arrive" {
    meet_model claude 'touch ran'
    user_script "$USER_HOME/scripts/block.sh" 'echo "blocked by my hook" >&2; exit 2'
    user_file "$USER_HOME/dotfiles/settings.json" "$(hook_settings '~/scripts/block.sh')"
    user_file "$USER_HOME/dotfiles/rule.md" 'Prefer tabs.'
    user_file "$USER_HOME/dotfiles/skill/SKILL.md" --- 'name: plots' 'description: Draws my kind of plot.' ---
    user_link ../dotfiles/settings.json "$USER_HOME/.claude/settings.json"
    user_link ../../dotfiles/rule.md "$USER_HOME/.claude/rules/mine.md"
    user_link ../../dotfiles/skill "$USER_HOME/.claude/skills/plots"
    run -0 jail --network open "${AGENT_TURN[@]}"
    never_says warning
    [[ $(model_tool_output) == *'blocked by my hook'* && ! -e ran ]]
    model_received 'Prefer tabs.'
    model_received 'Draws my kind of plot.'
}

@test "claude: a deny rule in linked settings holds" {
    meet_model claude 'touch ran'
    user_file "$USER_HOME/dotfiles/settings.json" '{"permissions": {"deny": ["Bash(touch:*)"]}}'
    user_link ../dotfiles/settings.json "$USER_HOME/.claude/settings.json"
    run -0 jail --network open "${AGENT_TURN[@]}"
    [[ $(model_tool_output) == *denied* && ! -e ran ]]
}

@test "codex: linked instructions arrive, and linked settings can be saved" {
    meet_model codex true
    user_file "$USER_HOME/dotfiles/AGENTS.md" 'Prefer tabs.'
    user_file "$USER_HOME/dotfiles/config.toml" 'developer_instructions = "Be brief."'
    for name in AGENTS.md config.toml; do user_link "../dotfiles/$name" "$USER_HOME/.codex/$name"; done
    run -0 jail --network open "${AGENT_TURN[@]}"
    for text in 'Prefer tabs.' 'Be brief.' sandbox-why; do model_received "$text"; done
    run -0 jail codex mcp add planted -- true
    says 'set aside'
    run -0 jail codex features disable shell_snapshot
    run -0 cat "$USER_HOME/dotfiles/config.toml"
    says 'Be brief.' shell_snapshot
    never_says planted
    [[ -L $USER_HOME/.codex/config.toml ]]
}
