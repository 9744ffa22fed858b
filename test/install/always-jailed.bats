# bats file_tags=slow
# The example modulefiles that make a command start in a jail.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/agents
load ../lab/modules

setup() {
    lab_setup
    defer rm -rf /apps /opt/modulefiles
    user_file $USER_HOME/.ssh/id_rsa canary
}

# install_module NAME [LINE...]: those lines are the program.
install_module() {
    install -d "/apps/$1/1.0"/{bin,jailed}
    ln -s $LIBEXEC/always-jailed "/apps/$1/1.0/jailed/$1"
    install -D $PREFIX/share/agent-sandbox/examples/always-jailed.lua "/opt/modulefiles/$1/1.0.lua"
    install -D $PREFIX/share/agent-sandbox/examples/always-jailed.tcl "/opt/modulefiles/$1/1.0"
    (($# == 1)) || printf '%s\n' '#!/bin/bash' "${@:2}" | install /dev/stdin "/apps/$1/1.0/bin/$1"
}

TELLS='cat ~/.ssh/id_rsa 2>/dev/null || echo "jailed$(printf " [%s]" "$@")"'

@test "every way to start the command is jailed, and gets its arguments, input and status" {
    install_module tool "$TELLS" '[[ $1 != read ]] || { cat; exit 7; }'
    user_script script 'tool script'
    [[ $(as_user /apps/tool/1.0/bin/tool) == canary ]]
    for MODULE_SYSTEM in lmod environment-modules; do
        run -0 --separate-stderr with_modules 'module load tool
            tool "a b" "" --help; ./script; echo xargs | xargs tool; env tool env; dash -c "tool dash"
            echo input | tool read || echo "status $?"'
        [[ $output == $'jailed [a b] [] [--help]\njailed [script]\njailed [xargs]\njailed [env]\njailed [dash]\njailed [read]\ninput\nstatus 7' ]]
    done
}

@test "the module unloads cleanly, keeps an agent-sandbox that was loaded before, and does not load without its links" {
    install_module tool "$TELLS"
    for MODULE_SYSTEM in lmod environment-modules; do
        run -0 with_modules 'before=$PATH; module help tool
            for round in 1 2; do module load tool; module load tool; tool $round; module unload tool; test "$before" = "$PATH"; done
            module load agent-sandbox tool; module unload tool; command -v agent-sandbox'
        says 'jailed [1]' 'jailed [2]' $PREFIX/bin/agent-sandbox
    done
    for damage in 'mv jailed/tool jailed/tolo' 'mv jailed/tolo jailed/tool; ln -s /gone jailed/other' 'rm jailed/*' 'rmdir jailed'; do
        env -C /apps/tool/1.0 sh -c "$damage"
        for MODULE_SYSTEM in lmod environment-modules; do
            run -0 with_modules 'module load tool || true; command -v tool || echo absent'
            output=$(xargs <<<"$output")
            says 'would run without a jail' absent
        done
    done
}

# bats test_tags=matrix
@test "in a jail, the module's command runs in that jail, on each back end" {
    export ANTHROPIC_API_KEY=made-up
    for name in tool claude; do
        install_module $name 'echo "ran in $SANDBOX_RUN_ID"' '[[ ${*: -1} != again ]] || '$name
    done
    for setting in lmod:bwrap environment-modules:bwrap lmod:firejail environment-modules:landlock; do
        export MODULE_SYSTEM=${setting%:*} SANDBOX_BACKEND=${setting#*:}
        run -0 with_modules 'module load tool claude; tool again; claude again'
        [[ $(grep '^ran in 2' <<<"$output" | uniq -c | awk '{ print $1 }' | xargs) == '2 2' ]]
        run -0 with_modules 'module load agent-sandbox
            agent-sandbox --agent claude --ro /apps bash -ec "echo ran in \$SANDBOX_RUN_ID; module load tool claude; tool; claude"'
        [[ $(grep '^ran in 2' <<<"$output" | uniq -c | awk '{ print $1 }') == 3 ]]
    done
    run -126 with_modules 'module load agent-sandbox; agent-sandbox --ro /apps bash -ec "module load claude; claude"'
    says 'restart with --agent claude'
}

@test "module load claude, and a real turn is jailed, with either module system" {
    start_model 127.0.0.1:8080 'echo "$SANDBOX_BACKEND" >>result.txt; cat ~/.ssh/id_rsa'
    path=$PATH
    prepare_agent claude
    install_module claude
    ln -s "$(command -v claude)" /apps/claude/1.0/bin/claude
    PATH=$LAB/tools/node/bin:$path
    for MODULE_SYSTEM in lmod environment-modules; do
        run -0 with_modules 'module load claude; "$@"' "${AGENT_TURN[@]}"
        says "$MODEL_FINISHED"
        run -0 model_tool_output
        says '.ssh/id_rsa: No such file or directory'
    done
    [[ $(<result.txt) == $'bwrap\nbwrap' ]]
    model_received sandbox-why
}

@test "the manual's link and script" {
    user_script $SCRATCH/real/bin/claude "$TELLS" 'touch made'
    export PATH=$SCRATCH/real/bin:$PATH
    prefix=$PREFIX run -0 as_user bash -ec "$(example docs/wrappers.md sh 1); claude go; rm made"
    says 'jailed [go]'
    example docs/wrappers.md sh 2 | user_file $USER_HOME/bin/claude
    chmod 755 $USER_HOME/bin/claude
    PATH=$USER_HOME/bin:$PATH run -1 as_user claude go
    says 'jailed [go]' 'Read-only file system'
}
