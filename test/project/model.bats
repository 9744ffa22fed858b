# bats file_tags=slow
# seconds: 50
# Random ordinary work by a person and two jails loses nothing, and lets nothing out. See test/lab/bin/random-work.

load ../lab/helpers

@test "random work by a person and two jails loses nothing, shows no secret and leaves no hook live" {
    run -0 random-work 1-48
    says '48 sequences passed' 'drafts applied' 'files accepted' kills
}

@test "the model finds no fault when there is no jail" {
    run -0 random-work --no-jail 1-12
    says '12 sequences passed'
}

@test "the model notices when the guard is off" {
    run -1 random-work --jail-option=--set --jail-option=AUTORUN_GUARD=off 1-8
    says 'FAILED, live during the run' 'FAILED, live after the run'
}

@test "the model notices when secrets are not masked" {
    run -1 random-work --jail-option=--set --jail-option=PROJECT_SECRETS= 1-2
    says 'FAILED, secret readable'
}

@test "the model notices when the person's work is undone" {
    root_file /opt/careless/agent-sandbox '#!/bin/sh' "$PREFIX/bin/agent-sandbox \"\$@\"" 'git reset -q --hard'
    chmod 755 /opt/careless/agent-sandbox
    PATH=/opt/careless:$PATH run -1 random-work 1-8
    says 'FAILED, work undone'
}
