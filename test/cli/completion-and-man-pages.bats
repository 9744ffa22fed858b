# Man pages, and completion in the real shells.

load ../lab/helpers

page() {
    MANWIDTH=400 man --warnings -M $PREFIX/share/man "$1"
}

names_in_help() {
    "$1" --help | sed -n 's/^  \([a-z-][a-z-]*\).*/\1/p'
}

@test "the man pages have every option, verb and key, and no fault" {
    require man
    for name in agent-sandbox agent-sandbox-ctl agent-sandbox.ini; do
        run -0 --separate-stderr page $name
        [[ -z $stderr && ! $output =~ @[A-Z_]+@ ]]
        case $name in
        *.ini) mapfile -t names < <(sed -n 's/^KEY(\([A-Z_]*\),.*/\1/p' /src/lib/config/keys.def) ;;
        *) mapfile -t names < <(names_in_help $name) ;;
        esac
        ((${#names[@]} > 10))
        says "${names[@]}"
    done
}

# completes TYPED RESULT
completes() {
    press C-u C-l
    terminal send-keys -l -- "$1"
    press Tab
    wait_for_screen "$2"
}

# completes_in COMMAND: in the shell that it starts.
completes_in() {
    open_terminal
    type_line "$1"
    type_line 'echo re""ady'
    wait_for_screen '^ready'
    completes 'agent-sandbox --project-d' 'agent-sandbox --project-dir'
    completes 'agent-sandbox --network iso' 'network isolated'
    completes 'agent-sandbox whoam' 'agent-sandbox whoami'
    completes 'agent-sandbox-ctl doc' 'ctl doctor'
    completes 'agent-sandbox-ctl exec whoam' 'exec whoami'
    completes 'agent-sandbox-ctl config imp' 'config import'
    completes 'agent-sandbox-ctl report --ht' 'report --html'
}

@test "bash completes" {
    completes_in "source $PREFIX/share/bash-completion/completions/agent-sandbox"
}

@test "zsh completes" {
    require zsh
    user_file $USER_HOME/.zshrc "fpath+=($PREFIX/share/zsh/site-functions)" 'autoload compinit' 'compinit -u'
    completes_in 'exec zsh'
}

@test "fish completes" {
    require fish
    as_user mkdir -p $USER_HOME/.local/share/fish/generated_completions
    completes_in "XDG_DATA_DIRS=$PREFIX/share exec fish"
}
