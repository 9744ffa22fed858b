# bats file_tags=slow
# Installed copies, modules, and the Gemini CLI from module load to a finished turn.

load ../lab/helpers
load ../lab/checks
load ../lab/agents
load ../lab/modules

@test "with either module system, load finds the commands and the manual, and unload leaves nothing" {
    require man
    for MODULE_SYSTEM in lmod environment-modules; do
        run -0 with_modules 'before="$PATH ${MANPATH-unset}"
            module help agent-sandbox; module whatis agent-sandbox
            module load agent-sandbox; command -v agent-sandbox agent-sandbox-ctl; man -w agent-sandbox.ini man
            module unload agent-sandbox; test "$before" = "$PATH ${MANPATH-unset}"'
        says 'cd my-project' 'A kernel-enforced jail for' $PREFIX/bin/agent-sandbox$'\n'$PREFIX/bin/agent-sandbox-ctl \
            $PREFIX/share/man/man5/agent-sandbox.ini.5 /usr/share/man/man1/man.1
    done
}

@test "module load agent-sandbox, then agent-sandbox gemini" {
    canary $USER_HOME/.ssh/id_rsa
    export GITHUB_TOKEN=canary-token
    start_model 127.0.0.1:8080 'echo made >result.txt; cat ~/.ssh/id_rsa; echo "token [$(printenv GITHUB_TOKEN)]"'
    prepare_agent gemini
    user_file "$AGENT_INSTRUCTIONS" 'Own instructions: prefer tabs.'

    run -0 with_modules 'module load agent-sandbox; agent-sandbox --network open "$@"' "${AGENT_TURN[@]}"
    says "$MODEL_FINISHED"
    [[ $(<result.txt) == made ]]
    run -0 model_tool_output
    says '.ssh/id_rsa: No such file or directory' 'token []'
    model_received 'Own instructions: prefer tabs.'
    model_received sandbox-why
    run ! model_received canary-token
    [[ $(<"$AGENT_INSTRUCTIONS") == 'Own instructions: prefer tabs.' ]]
}

@test "SANDBOX_MODULES loads modules for the jail" {
    root_file /opt/site-tool/bin/site-tool '#!/bin/sh' 'echo "site tool $SITE_VERSION [$SITE_TOKEN]"'
    chmod 755 /opt/site-tool/bin/site-tool
    root_file /opt/modulefiles/site-tool/1.0.lua 'prepend_path("PATH", "/opt/site-tool/bin")' \
        'setenv("SITE_VERSION", "1.0")' 'setenv("SITE_TOKEN", "canary")'
    run -127 with_modules 'module load agent-sandbox; agent-sandbox -q site-tool'
    user_config 'SANDBOX_MODULES += site-tool/1.0'
    run -0 with_modules 'module load agent-sandbox; agent-sandbox -q site-tool'
    says 'site tool 1.0 []'
    user_config 'SANDBOX_MODULES += no-such-module'
    run -125 with_modules 'module load agent-sandbox; agent-sandbox -q true'
    says no-such-module
}

@test "your own modules still load when home is writable" {
    user_file $USER_HOME/modulefiles/mine/1.0.lua 'setenv("MINE", "loaded")'
    user_config 'SANDBOX_MODULES += mine' 'HOME_ACCESS = write'
    run -0 with_modules 'module load agent-sandbox; module use ~/modulefiles; agent-sandbox -q printenv MINE'
    says loaded
}

@test "a prefix works when moved, made read-only and reached through a link" {
    as_user mkdir $SCRATCH/cellar $SCRATCH/bin
    as_user cp -R $PREFIX "$SCRATCH/cellar/with space"
    as_user ln -s "$SCRATCH/cellar/with space"/bin/agent-sandbox{,-ctl} $SCRATCH/bin
    chmod -R a-w $SCRATCH/cellar
    mv $PREFIX $PREFIX.away
    defer mv $PREFIX.away $PREFIX
    PATH=$SCRATCH/bin:$PATH
    hash -r
    run -77 jail mail
    jail sandbox-why $PROJECT
    ctl config init
    as_user test -w $USER_CONFIG/sandbox.ini
    [[ $(with_modules "module use '$SCRATCH/cellar/with space/share/modulefiles'; module load agent-sandbox
        command -v agent-sandbox") == "$SCRATCH/cellar/with space/bin/agent-sandbox" ]]
}

@test "the jail cannot write our programs or data, even inside a writable grant" {
    as_user cp -R $PREFIX $PROJECT/prefix
    PATH=$PROJECT/prefix/bin:$PATH
    inside 'find prefix/{bin/*,{libexec,share}/agent-sandbox} -writable
            for path in prefix/bin/* prefix/*/agent-sandbox prefix/* prefix; do mv $path $path.moved 2>/dev/null; done' ''
    [[ -z $output && -z $(find . -name '*.moved') ]]
}

@test "make install and uninstall honour PREFIX and DESTDIR" {
    [[ $(cd $PREFIX && echo bin/*) == 'bin/agent-sandbox bin/agent-sandbox-ctl' ]]
    cp -R $PREFIX "$BATS_TEST_TMPDIR/staged"
    make -s -C /src uninstall DESTDIR="$BATS_TEST_TMPDIR" PREFIX=/staged
    [[ -z $(find "$BATS_TEST_TMPDIR/staged" ! -type d) ]]
}

@test "the demonstration of make try works" {
    run -0 as_user bash -s $PREFIX/bin </src/test/try
    says 'No such file' 'result.txt says: the project is writable'
}
