# bats file_tags=slow
# A SOURCE_COMMAND is run again when its token expires.

load ../lab/service

# token_command SCRIPT [LINE...]: each run of it is counted, and makes the service take a new $token.
token_command() {
    unset LAB_TOKEN
    : >$SERVICE/runs
    chmod 666 $SERVICE/{runs,key}
    user_script $USER_HOME/get-token "echo \"run \$AGENT_SANDBOX_REFUSED_KEY \$LAB_PROFILE \$LAB_OTHER\" >>$SERVICE/runs" \
        "token=made-up-token-\$(wc -l <$SERVICE/runs)" "$1" "echo \$token >$SERVICE/key"
    lab_route "SOURCE_COMMAND = $USER_HOME/get-token" "${@:2}"
}

runs() {
    wc -l <$SERVICE/runs
}

@test "a token with no known end is fetched once" {
    token_command 'echo $token'
    in_shell "keyed $URL/ $URL/; keyed $URL/"
    [[ $(grep -c served <<<"$output") == 3 && $(runs) == 1 ]]
}

@test "it is fetched again before it expires, by the output, a JWT or SOURCE_LIFETIME" {
    twice="keyed $URL/; sleep 1.1; keyed $URL/"
    token_command 'echo "{\"access_token\": \"$token\",
        \"expires_in\": 1}"'
    in_shell "$twice"
    [[ $(grep -c served <<<"$output") == 2 && $(runs) == 2 ]]
    token_command 'token=e30.$(echo "{\"exp\": $(date +%s)}" | basenc --base64url | tr -d =).$token; echo $token'
    in_shell "$twice"
    [[ $(grep -c served <<<"$output") == 2 && $(runs) == 2 ]]
    token_command 'echo $token' 'SOURCE_LIFETIME = 1s'
    in_shell "$twice"
    [[ $(grep -c served <<<"$output") == 2 && $(runs) == 2 ]]
    [[ $(wc -l <$SERVICE/requests) == 6 ]]
}

@test "after a 401 it is fetched again, and the request is repeated with its body" {
    token_command 'echo $token'
    in_shell "keyed $URL/; echo revoked >$SERVICE/key; keyed -d hello $URL/" --rw $SERVICE
    says 'served 0 bytes' 'served 5 bytes'
    never_says 'wrong key'
    grep -q 'run made-up-token-1' $SERVICE/runs
}

@test "a jail cannot have it run without end by provoking 401s" {
    token_command 'echo $token; token=other'
    in_shell "keyed '$URL/[1-20]'"
    [[ $(grep -c 'wrong key' <<<"$output") == 20 ]]
    (($(runs) < 10))
}

@test "it gets the variables in SOURCE_ENV, unless one names a file that a jail could write" {
    token_command 'echo $token' 'SOURCE_ENV = LAB_PRO*'
    LAB_PROFILE=work LAB_OTHER=private in_shell "keyed $URL/"
    [[ $(<$SERVICE/runs) == 'run  work ' ]]
    LAB_PROFILE=$PROJECT/profile is_rejected
    says LAB_PROFILE 'a jail could write'
}

@test "a command that fails gives an error that says so" {
    token_command 'exit 1'
    in_shell "keyed -i $URL/"
    says 502 'SOURCE_COMMAND of lab gave no key'
}
