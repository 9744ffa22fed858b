# What `report` says about the project's files and commits.

load ../lab/helpers
load ../lab/checks
load ../lab/drafts

# rows SECTION: of the latest run, without the ids of commits.
rows() {
    ctl report --json | jq -r ".$1[].subject" | sed -E 's/^[0-9a-f]{12} //' | sort | xargs
}

busy_run() {
    new_repository
    outside "echo node_modules >.gitignore; touch untracked before; git add .gitignore before; git commit -qm earlier; rm before"
    run -0 jail "$@" bash -ec "git rm -q other; $(adds a); rm text untracked; mkdir node_modules; touch node_modules/{1..200}"
}

tells_all() {
    run -0 ctl report
    says '200 that git ignores, in node_modules/' Deleted Committed
    never_says node_modules/1
    [[ $(rows deleted) == 'other text untracked' && $(rows committed) == a ]]
    [[ $(rows changed | wc -w) -ge 201 && $(ctl report --ignored --html | grep -c node_modules/) -ge 200 ]]
}

@test "report lists deletions and commits, and sums up ignored files" {
    busy_run
    outside "$(adds later)"
    tells_all
    [[ $(ctl runs | wc -l) == 1 ]]
}

@test "report does the same for a draft, also after it is applied" {
    busy_run --draft
    tells_all
    ctl apply
    tells_all
}

@test "deep in a large project, git knows what was deleted" {
    new_repository
    outside 'for name in {1..60}; do mkdir -p $name/deep; touch $name/deep/{a,b,c}; done; git add .; git commit -qm many'
    outside 'rm 2/deep/a'
    wait_for eval '(($(date +%s) > $(stat -c %Z 2/deep)))'
    jail sh -ec 'git rm -q 9/deep/a; git commit -qm removes; rm 9/deep/b'
    [[ $(rows deleted) == '9/deep/a 9/deep/b' ]]
}

@test "deletions are listed without git too, and go with the log" {
    outside 'mkdir d; touch d/a d/b kept'
    jail rm -r d
    [[ $(rows deleted) == 'd/ d/a d/b' ]]
    touch -d '60 days ago' "$(run_log)"
    ctl gc
    [[ -z $(ls $STATE/runs) ]]
}

@test "a run that is still going has its commits and deletions listed" {
    new_repository
    for option in --draft --quiet; do
        background as-user agent-sandbox -q $option sh -c "$(adds going); rm text; sleep 60"
        wait_for pgrep -x sleep -u tester
        [[ $(rows committed) == *going* && $(rows deleted) == text && $(rows changed) == *going* ]]
        ctl stop
    done
}

@test "the jail that report asks git in does not use up the notice of a new secret" {
    new_repository
    jail true
    user_file .env canary
    run -0 ctl report
    says 'may hold secrets' .env
}
