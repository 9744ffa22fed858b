# Environment scrubbing and inherited descriptors.

load ../lab/helpers
load ../lab/checks

@test "every shipped name and pattern is scrubbed" {
    names=(GITHUB_PAT DATABASE_URL PGPASSWORD MYSQL_PWD MONGO_URI REDIS_URL KRB5CCNAME KUBECONFIG SLURM_JWT
        DBUS_SESSION_BUS_ADDRESS TMUX TMUX_PANE OLDPWD SLURM_CONF My_PassWord_file
        X_{TOKEN,SECRET,CREDENTIAL,CREDENTIALS,API_KEY,SECRET_KEY,PRIVATE_KEY}
        {SSH,AWS,AMAZON,EC2,AZURE,MSAL,GCP,GCLOUD,GOOGLE,VAULT,KUBE,DOCKER,REGISTRY,CI,GITLAB,JENKINS}_X
        BUILDKITE_X CIRCLECI_X)
    [[ $(as_user env "${names[@]/%/=canary}" env | grep -c canary) == "${#names[@]}" ]]
    run -0 --separate-stderr as_user env "${names[@]/%/=canary}" agent-sandbox -q env
    never_says canary
}

@test "other variables arrive unchanged" {
    export TOKENIZERS_PARALLELISM=false CUDA_VISIBLE_DEVICES=1 ODD=$'a=b\n c\t"d" $e' EMPTY=
    for name in TOKENIZERS_PARALLELISM CUDA_VISIBLE_DEVICES ODD LANG TERM; do
        is_passed $name
    done
    jail printenv EMPTY
}

@test "a library found only through LD_LIBRARY_PATH is found inside" {
    as_user mkdir lib
    gcc -shared -fPIC -o lib/libonly.so -xc - <<<'int answer(void) { return 42; }'
    gcc -o program -xc - -Llib -lonly <<<'int answer(void); int main(void) { return answer(); }'
    run -127 jail ./program
    LD_LIBRARY_PATH=$PROJECT/lib run -42 jail ./program
}

@test "a library in the project on LD_LIBRARY_PATH is never loaded outside the jail" {
    as_user mkdir lib
    for name in $(ldd $PREFIX/bin/agent-sandbox "$(command -v bwrap)" | awk '/=>/ && !/libc\.so/ { print $1 }'); do
        echo 'not a library' >"lib/$name"
    done
    run ! as_user env LD_LIBRARY_PATH=$PROJECT/lib bwrap --version
    as_user env LD_LIBRARY_PATH=$PROJECT/lib agent-sandbox -q true
}

@test "nor is a name service's module that the system lacks" {
    as_user mkdir lib
    gcc -shared -fPIC -o lib/libnss_absent.so.2 -xc - <<<"#include <fcntl.h>
        __attribute__((constructor)) static void mark(void) { creat(\"$USER_HOME/loaded\", 0600); }"
    cp /etc/nsswitch.conf $BATS_TEST_TMPDIR
    defer cp $BATS_TEST_TMPDIR/nsswitch.conf /etc
    sed -i -E 's/^(passwd|group):/& absent /' /etc/nsswitch.conf
    admin_config '[unix-group research]' 'SECCOMP = hpc'
    as_user env LD_LIBRARY_PATH=$PROJECT/lib id
    rm $USER_HOME/loaded
    run -0 as_user env LD_LIBRARY_PATH=$PROJECT/lib agent-sandbox -q env
    [[ $(grep LIBRARY_PATH <<<"$output") == "LD_LIBRARY_PATH=$PROJECT/lib" ]]
    as_user env LD_LIBRARY_PATH=$PROJECT/lib agent-sandbox-ctl config show
    [[ ! -e $USER_HOME/loaded ]]
}

@test "--env lets a variable through or sets one" {
    export GITHUB_TOKEN=canary OTHER_TOKEN=canary
    is_passed GITHUB_TOKEN --env GITHUB_TOKEN
    is_scrubbed OTHER_TOKEN --env GITHUB_TOKEN
    [[ $(jail --env 'GREETING=a b, "c" $d=e' printenv GREETING) == 'a b, "c" $d=e' ]]
}

@test "users can block more, and /i ignores case" {
    export PLAIN=x study_id=x Site_Code=x
    user_config 'BLOCKED_ENV_VARS += PLAIN' 'BLOCKED_ENV_PATTERNS += STUDY_* SITE_*/i'
    is_scrubbed PLAIN
    is_scrubbed Site_Code
    is_passed study_id
}

@test "--clear-env keeps only the basics and what is allowed" {
    export DROPPED=x KEPT=x
    is_scrubbed DROPPED --clear-env
    is_passed KEPT --clear-env --env KEPT
    [[ $(jail --clear-env sh -c 'echo $HOME $USER $SANDBOX_ACTIVE; command -v ls') == "$USER_HOME tester 1"*/ls ]]
}

@test "an agent's key is passed only while its profile is active" {
    export GEMINI_API_KEY=canary
    is_scrubbed GEMINI_API_KEY
    is_passed GEMINI_API_KEY --agent gemini --set KEY_BROKER=off
}

@test "a removed value is in no process that the jail can see" {
    user_script search 'cat /proc/[0-9]*/{environ,cmdline} | grep -ac "canary-[0-9]"'
    export GITHUB_TOKEN=canary-1
    as_user ./search 2>/dev/null
    run -1 --separate-stderr jail ./search
    [[ $output == 0 ]]
    hold_jail true
    for pid in $(pgrep -u tester); do
        [[ $(readlink "/proc/$pid/ns/pid") != "$(readlink /proc/self/ns/pid)" ]] || continue
        run ! grep -a canary-1 "/proc/$pid/"{environ,cmdline}
        seen=yes
    done
    [[ $seen == yes ]]
}

@test "a passed value is on no command line, where other users could read it" {
    GITHUB_TOKEN=canary-2 hold_jail 'printenv GITHUB_TOKEN' --env GITHUB_TOKEN
    run -0 as_other ps -e -ww -o args=
    never_says canary-2
    release_jail
    says canary-2
}

@test "the banner gives a count, and no log holds a value" {
    ONE_TOKEN=canary run -0 as_user env -u OLDPWD TWO_TOKEN=canary THREE_TOKEN=canary agent-sandbox true
    [[ $output =~ [^0-9]3\ [a-z\ ]*variables ]]
    never_says canary ONE_TOKEN
    jail --env SET_TOKEN=canary true
    [[ -s $(run_log) ]]
    run -1 grep -rl canary $STATE $RUNTIME
}

@test "descriptors that the caller opened keep working" {
    canary $SCRATCH/input
    run -0 as_user bash -c "agent-sandbox -q cat <(echo substituted)
        agent-sandbox -q sh -c 'cat <&3; echo written >&7' 3<$SCRATCH/input 7>$SCRATCH/output
        agent-sandbox -q cat /dev/fd/5 5<$SCRATCH/input"
    says substituted
    [[ $(grep -c canary <<<"$output") == 2 && $(<$SCRATCH/output) == written ]]
}

@test "a file on stdin is read from where the caller left it, and can seek" {
    user_file $SCRATCH/input one two three
    [[ $(as_user bash -c "{ read -r; agent-sandbox -q cat; } <$SCRATCH/input") == $'two\nthree' ]]
    [[ $(jail python3 -c 'import os; print(os.lseek(0, 0, os.SEEK_END))' <$SCRATCH/input) == 14 ]]
}

@test "output to a file appends, and shares its place with the caller" {
    as_user bash -c "{ echo one; agent-sandbox -q sh -c 'echo two; echo three >&2'; echo four; } >$SCRATCH/out 2>&1
        agent-sandbox -q echo five >>$SCRATCH/out"
    [[ $(grep -v ^agent-sandbox: $SCRATCH/out | xargs) == 'one two three four five' ]]
}

@test "a file inherited read-only cannot be reopened for writing, or changed" {
    for fd in 0 5; do
        attempt="echo planted >>/proc/self/fd/$fd; echo planted >>/proc/1/fd/$fd; chmod 777 /proc/self/fd/$fd; true"
        canary $SCRATCH/notes
        chmod 644 $SCRATCH/notes
        as_user bash -c "agent-sandbox -q bash -c '$attempt' $fd<$SCRATCH/notes"
        [[ $(<$SCRATCH/notes) == canary && $(stat -c %a $SCRATCH/notes) == 644 ]]
        as_user bash -c "bash -c '$attempt' $fd<$SCRATCH/notes"
        grep -q planted $SCRATCH/notes
    done
}

@test "a file inherited for appending cannot be reopened for reading or cut short" {
    attempt='timeout 1 grep canary /proc/self/fd/5; : >/proc/self/fd/5; echo added >&5'
    canary $SCRATCH/history
    run -0 --separate-stderr as_user bash -c "agent-sandbox -q bash -c '$attempt' 5>>$SCRATCH/history"
    [[ -z $output && $(<$SCRATCH/history) == $'canary\nadded' ]]
    [[ $(as_user bash -c "bash -c '$attempt' 5>>$SCRATCH/history") == canary && $(<$SCRATCH/history) == added ]]
}

@test "a directory descriptor does not get in" {
    canary $SCRATCH/file
    for fd in 0 5; do
        as_user bash -c "grep canary /proc/self/fd/$fd/file $fd<$SCRATCH"
        run -1 as_user bash -c "agent-sandbox -q sh -c 'cat /proc/*/fd/*/file' $fd<$SCRATCH"
        says "descriptor $fd is a directory" 'No such file'
        never_says canary
    done
}

@test "none of our descriptors leak" {
    [[ $(jail ls /proc/self/fd) == "$(as_user ls /proc/self/fd)" ]]
    inside 'for fd in /proc/[0-9]*/fd/*; do [[ -d $fd ]] && echo "$fd"; readlink "$fd" | grep log.jsonl; done' ''
    [[ -z $output ]]
}

@test "closed standard descriptors do no harm" {
    as_user bash -c 'agent-sandbox sh -c "echo noise; echo noise >&2; touch ran" <&- >&- 2>&-'
    [[ -e ran ]]
    jq -e . "$(run_log)" >/dev/null
}
