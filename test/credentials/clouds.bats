# bats file_tags=slow
# seconds: 25
# The routes bedrock, vertex and vertex-key, with the real claude, gemini, AWS CLI and gcloud.

load ../lab/routes

CLAUDE=(claude -p go --allowedTools Bash)
GEMINI=(gemini --skip-trust --yolo -m gemini-2.5-flash -p go)
FINISHED='mock turn finished'
MODEL=arn:aws:bedrock:eu-west-1:1:inference-profile/lab.model-v1:0
INVOKE="aws bedrock-runtime invoke-model --model-id $MODEL --cli-binary-format raw-in-base64-out --body {} answer"
RUNTIME_HOST=https://bedrock-runtime.eu-west-1.amazonaws.com

setup() {
    services_setup
    use_tool node claude gemini
    install_program aws aws
    export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
    user_file $USER_HOME/.gemini/settings.json '{"privacy": {"usageStatisticsEnabled": false}}'
}

aws_keys() {
    export AWS_REGION=eu-west-1 AWS_ACCESS_KEY_ID=ASIALAB AWS_SECRET_ACCESS_KEY=$SECRET-ASIALAB AWS_SESSION_TOKEN=$SECRET-session
}

# signed CURL_ARGUMENT...: for scripts. curl signs the request, and the status is printed.
SIGNED="$STATUS_OF"'; signed() { status_of --aws-sigv4 aws:amz:${REGION-eu-west-1}:bedrock -u $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY "$@"; }'

google_login() {
    user_file $USER_HOME/.config/gcloud/application_default_credentials.json \
        "{\"type\": \"authorized_user\", \"client_id\": \"a\", \"client_secret\": \"b\", \"refresh_token\": \"$SECRET-refresh\"," \
        ' "quota_project_id": "billed"}'
    user_file $USER_HOME/.config/gcloud/configurations/config_default '[core]' 'project = study' \
        'disable_usage_reporting = true' '[component_manager]' 'disable_update_check = true'
}

# gcloud is slow to start, so one test runs it, and the others have a command of their own.
quick_google_login() {
    google_login
    user_file $USER_HOME/token $SECRET-google
    user_config '[credential vertex]' "SOURCE_COMMAND = cat $USER_HOME/token"
}

@test "claude on Bedrock gets its settings and its route by itself, with a bearer token" {
    export CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=eu-west-1 AWS_BEARER_TOKEN_BEDROCK=$SECRET-bedrock
    keeps_secret --profile allowlist "${CLAUDE[@]}"
    [[ $output == "$FINISHED" ]]
    served "^200 POST bedrock-runtime.eu-west-1.amazonaws.com /model/.*-stream $SECRET-bedrock"
    searched --env AWS_BEARER_TOKEN_BEDROCK "${CLAUDE[@]}"
    [[ $FOUND == *environment*memory* ]]
}

@test "claude on Bedrock signs with stand-ins, and the broker signs again" {
    aws_keys
    export AWS_PROFILE=lab
    user_file $USER_HOME/.bashrc "export AWS_REGION=eu-west-1 AWS_SECRET_ACCESS_KEY=$AWS_SECRET_ACCESS_KEY"
    CLAUDE_CODE_USE_BEDROCK=1 keeps_secret "${CLAUDE[@]}"
    [[ $output == "$FINISHED" ]]
    served '^200 GET bedrock.eu-west-1.amazonaws.com /inference-profiles\?.* ASIALAB'
    served '^200 POST bedrock-runtime.eu-west-1.amazonaws.com /model/.*-stream ASIALAB'
    never_served ^403
    unset AWS_PROFILE
    CLAUDE_CODE_USE_MANTLE=1 run -0 jail "${CLAUDE[@]}"
    served '^200 POST bedrock-mantle.* ASIALAB'
}

@test "botocore takes the new signature for an encoded model id, and an echoed session token is scrubbed" {
    aws_keys
    user_file $USER_HOME/.bashrc 'export AWS_PROFILE=lab AWS_REGION=eu-west-1'
    AWS_PROFILE=lab keeps_secret_in ". ~/.bashrc; $INVOKE --profile lab; cat answer" --set CREDENTIALS=bedrock
    says '"echo": "*****'
    served '^200 POST .*/model/arn%3Aaws.*%2Flab.model-v1%3A0/invoke ASIALAB'
}

@test "keys come from the profile's files, or from the AWS CLI" {
    user_file $USER_HOME/.aws/credentials '[lab]' 'aws_access_key_id = AKIALAB' "aws_secret_access_key = $SECRET-AKIALAB"
    user_file $USER_HOME/keys.json "{\"Version\": 1, \"AccessKeyId\": \"ASIALAB\", \"SecretAccessKey\": \"$SECRET-ASIALAB\"," \
        "\"SessionToken\": \"$SECRET-session\", \"Expiration\": \"2099-01-01T00:00:00Z\"}"
    user_file $USER_HOME/.aws/config '[profile lab]' 'region = eu-west-1' '[profile site]' 'region = us-east-1' \
        "credential_process = cat $USER_HOME/keys.json"
    try="$SIGNED"'; eval "$(sed -n "s/^\(.*\) = /\U\1=/p" $AWS_SHARED_CREDENTIALS_FILE)"
        REGION=$AWS_REGION signed -d {} https://bedrock-runtime.$AWS_REGION.amazonaws.com/model/m/invoke'
    AWS_PROFILE=lab keeps_secret_in "$try" --set CREDENTIALS=bedrock
    served '^200 POST bedrock-runtime.eu-west-1.* AKIALAB'
    AWS_PROFILE=site keeps_secret_in "$try" --set CREDENTIALS=bedrock
    served '^200 POST bedrock-runtime.us-east-1.* ASIALAB'
    as_user cp $USER_HOME/.aws/config config
    AWS_PROFILE=site AWS_CONFIG_FILE=$PROJECT/config run -0 jail --set CREDENTIALS=bedrock true
    says 'a jail could have written' 'bedrock is not offered'
}

@test "the command is run again when its keys expire, or AWS says that they have" {
    export AWS_REGION=eu-west-1
    user_script $USER_HOME/keys 'read -r name until < <(sed -i -e "1w /dev/stdout" -e 1d ~/queue)' \
        "jq -n --arg name \$name --arg until \$until '{AccessKeyId: \$name, SecretAccessKey: \"$SECRET-\\(\$name)\",
            SessionToken: \"$SECRET-session\", Expiration: \$until}'"
    user_file $USER_HOME/queue 'ASIAOLD 2001-01-01T01:00:00+01:00' 'ASIAEXPIRED 2099-01-01T00:00:00Z' \
        'ASIANEW 2099-01-01T00:00:00.123+00:00' 'ASIAUNUSED 2099-01-01T00:00:00Z'
    user_config 'CREDENTIALS += bedrock' '[credential bedrock]' "SOURCE_COMMAND = $USER_HOME/keys"
    run -0 jail bash -c "$SIGNED; for turn in \$(seq 300); do signed -d {} $RUNTIME_HOST/model/m/invoke
        grep -q ASIANEW $SERVICES/requests && break; sleep 0.1; done; signed -d {} $RUNTIME_HOST/model/m/invoke"
    never_says 403
    [[ $(cut -d' ' -f1,5 $SERVICES/requests | uniq) == $'200 ASIAOLD\n403 ASIAEXPIRED\n200 ASIANEW' ]]
}

@test "the keys are good only for models, and never for a host that a stranger could own" {
    export AWS_REGION=eu-west-1 AWS_BEARER_TOKEN_BEDROCK=$SECRET-bedrock
    try="$STATUS_OF"'; bear() { status_of -d {} -H "Authorization: Bearer $AWS_BEARER_TOKEN_BEDROCK" "$@"; }
        bear '$RUNTIME_HOST'/model/m/invoke; bear https://bedrock.eu-west-1.amazonaws.com/model-customization-jobs
        bear https://bedrock-runtime.s3.amazonaws.com/model/m/invoke'
    run -0 as_user bash -c "$try"
    says '200 200 200'
    : >$SERVICES/requests
    run -0 jail --set CREDENTIALS=bedrock bash -c "$try"
    says '200 403 403'
    AWS_REGION=s3 run -0 jail --set CREDENTIALS=bedrock bash -c "$try"
    says "leaves out the region 's3'"
    never_served "(s3|jobs).* $SECRET"
}

@test "AWS keys sign large bodies and requests to a base URL, and are never sent as they are" {
    aws_keys
    head -c 3M /dev/zero >large
    head -c 33M /dev/zero >too-large
    ANTHROPIC_BEDROCK_BASE_URL=$RUNTIME_HOST:443/to run -0 jail --set CREDENTIALS=bedrock bash -c "$SIGNED"'
        signed -d {} $ANTHROPIC_BEDROCK_BASE_URL/model/m/invoke
        url=$0/to/model/m/invoke; signed --data-binary @large $url
        signed --data-binary @large -H "Transfer-Encoding: chunked" $url; signed --data-binary @too-large $url
        status_of -d {} -H "Authorization: Bearer $AWS_ACCESS_KEY_ID" $url' $RUNTIME_HOST
    says '200 200 200 413 403'
    [[ $(wc -l <$SERVICES/requests) == 3 ]]
}

@test "a section of your own with a shipped name and an UPSTREAM works as it did before that name was shipped" {
    export MY_TOKEN=$SECRET-bedrock
    user_config 'CREDENTIALS += bedrock' '[credential bedrock]' 'SOURCE_VARIABLES = MY_TOKEN' 'URL_VARIABLES = MY_URL' \
        'UPSTREAM = https://bedrock.example.org'
    run -0 jail bash -c "$STATUS_OF"'; status_of -X PUT -H "Authorization: Bearer $MY_TOKEN" $MY_URL/any; env'
    says '200 '
    never_says AWS_REGION authorities.pem
}

# bats test_tags=matrix
@test "claude on Vertex works with application default credentials, which gcloud refreshes outside" {
    install_program gcloud gcloud
    google_login
    export CLAUDE_CODE_USE_VERTEX=1 CLOUD_ML_REGION=us-east5 ANTHROPIC_VERTEX_PROJECT_ID=study
    keeps_secret --profile allowlist "${CLAUDE[@]}"
    [[ $output == "$FINISHED" ]]
    served "^200 POST us-east5-aiplatform.googleapis.com /v1/projects/study/.*:streamRawPredict $SECRET-google"
    [[ $(grep -c oauth2 $SERVICES/requests) == 1 ]]
}

@test "gemini on Vertex works with application default credentials, in a multi-region" {
    quick_google_login
    export GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_CLOUD_PROJECT=study GOOGLE_CLOUD_LOCATION=eu
    keeps_secret --profile allowlist "${GEMINI[@]}"
    says "$FINISHED"
    never_says 'agent-sandbox:'
    served "^200 POST aiplatform.eu.rep.googleapis.com .*:streamGenerateContent.* $SECRET-google"
    never_served oauth2
}

# bats test_tags=matrix
@test "gemini on Vertex works with an API key" {
    export GOOGLE_GENAI_USE_VERTEXAI=true GOOGLE_API_KEY=$SECRET-google-key
    keeps_secret --set KEY_BROKER=required "${GEMINI[@]}"
    says "$FINISHED"
    served "^200 POST aiplatform.googleapis.com .* $SECRET-google-key"
    searched --set KEY_BROKER=off --agent gemini sh $SERVICES/pause
    [[ $FOUND == *environment* ]]
}

@test "the route vertex gives the projects' names, and is good only for models" {
    quick_google_login
    run -0 jail --set CREDENTIALS=vertex bash -c "$STATUS_OF"'; echo $GOOGLE_CLOUD_PROJECT $GOOGLE_CLOUD_QUOTA_PROJECT
        token=$(curl -s -d @$GOOGLE_APPLICATION_CREDENTIALS https://oauth2.googleapis.com/token | jq -r .access_token)
        for path in publishers/google/models/m:generateContent customJobs endpoints/1:deployModel; do
            status_of -d {} -H "Authorization: Bearer $token" https://aiplatform.googleapis.com/v1/projects/study/$path; done'
    says 'study billed' '200 403 403'
    [[ $(wc -l <$SERVICES/requests) == 1 ]]
}

@test "an agent with no cloud credential is told how to get that, and not an Anthropic key" {
    user_config '[credential bedrock]' 'SOURCE_COMMAND =' '[credential vertex]' 'SOURCE_COMMAND ='
    CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=eu-west-1 run -0 jail --agent claude printenv AWS_REGION
    says eu-west-1 AWS_BEARER_TOKEN_BEDROCK
    never_says ANTHROPIC_API_KEY 'not offered'
    CLAUDE_CODE_USE_VERTEX=1 ANTHROPIC_API_KEY=unused run -0 jail --agent claude true
    says 'gcloud auth application-default login'
    GOOGLE_GENAI_USE_VERTEXAI=true run -0 jail --agent gemini --set KEY_BROKER=off true
    says 'set to use vertex, and KEY_BROKER is off'
    CLAUDE_CODE_USE_BEDROCK=0 run -0 jail --agent claude true
    says 'export ANTHROPIC_API_KEY'
}

@test "no route turns on by a file that a jail can write, for an idle agent, or against the user's choice" {
    aws_keys
    user_file $USER_HOME/.claude/settings.json '{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}'
    run -1 jail --agent claude printenv AWS_ACCESS_KEY_ID
    says 'CREDENTIALS += bedrock'
    run -0 jail --agent claude --set CREDENTIALS=bedrock printenv AWS_ACCESS_KEY_ID
    [[ $output == agent-sandbox-stand-in-* ]]
    export CLAUDE_CODE_USE_BEDROCK=1
    run -1 jail printenv AWS_ACCESS_KEY_ID AWS_REGION
    [[ -z $output ]]
    run -1 jail --agent claude --profile untrusted printenv AWS_ACCESS_KEY_ID
    run -0 jail --agent claude --env AWS_ACCESS_KEY_ID --env AWS_SECRET_ACCESS_KEY printenv AWS_ACCESS_KEY_ID
    [[ $output == ASIALAB ]]
}

@test "an agent's own route yields to the user's block of its host, and to the admin's allow list" {
    aws_keys
    export CLAUDE_CODE_USE_BEDROCK=1
    try="$SIGNED; signed -d {} $RUNTIME_HOST/model/m/invoke"
    run_inside --agent claude --set 'NETWORK_BLOCKLIST+=*.amazonaws.com' bash -c "$try"
    admin_config 'NETWORK_BLOCKLIST += *'
    run_inside --agent claude bash -c "$try"
    never_served .
    admin_config 'NETWORK_BLOCKLIST += *' "NETWORK_BLOCKLIST_EXCEPT += ${RUNTIME_HOST#https://}"
    run -0 jail --agent claude bash -c "$try"
    says 200
}

@test "the AWS CLI is not run if its settings name a program that a jail could write" {
    install_program aws aws
    user_script $USER_HOME/keys.sh true
    user_file $USER_HOME/.aws/config '[default]' 'source_profile = other' '[profile other]' 'credential_process = sh ~/keys.sh'
    run -0 jail --set CREDENTIALS=bedrock printenv AWS_ACCESS_KEY_ID
    sed -i 's|~/keys.sh|"$HOME"/project/keys.sh|' $USER_HOME/.aws/config
    run -1 jail --set CREDENTIALS=bedrock printenv AWS_ACCESS_KEY_ID
    says "settings name $PROJECT/keys.sh"
}
