# bats file_tags=slow
# NETWORK_READ_ONLY: downloads from a host pass, and uploads to it do not.

load ../lab/service

takes_only_downloads() {
    user_config 'NETWORK_READ_ONLY += good.test'
    for mode in filtered proxied; do
        : >$SERVICE/requests
        in_shell "curl -sS $URL/open http://good.test/; curl -sSI $URL/open; curl -sS -d data https://twin.test:9443/open
            for url in $URL/open http://good.test/; do curl -sS -d upload \$url; done" --network $mode
        says 'served 0 bytes' welcome '200 OK' 'served 4 bytes'
        [[ $(grep -c 'good.test.* takes only GET, HEAD and git fetches.*sandbox.ini:1.*user can remove' <<<"$output") == 2 ]]
        [[ $(grep -c ^POST $SERVICE/requests) == 1 ]]
    done
}

@test "GET and HEAD pass, and a POST is refused with the reason, over https and http, on every back end" {
    curl -sSf -d upload $URL/open
    on_each takes_only_downloads bwrap firejail landlock
}

@test "an upload cannot pass as a download" {
    user_config 'NETWORK_READ_ONLY += good.test'
    fetch='-H Content-Type:application/x-git-upload-pack-request'
    tries=('-X GET -d data @/open' '-H X-HTTP-Method-Override:DELETE @/open' '-H Upgrade:websocket @/open/socket'
        '-d data @/open/git-upload-pack' "$fetch -d data @/open?/git-upload-pack" "-X PUT $fetch -d data @/open/git-upload-pack"
        "-d {\\\"operation\\\":\\\"upload\\\"} @/open/info/lfs/objects/batch")
    in_shell "$(printf 'curl -sS %s\n' "${tries[@]//@/$URL}")"
    [[ $(grep -c 'takes only GET' <<<"$output") == "${#tries[@]}" && ! -s $SERVICE/requests ]]
    in_shell "curl -sS $fetch -d data $URL/open/git-upload-pack
        curl -sS -d '{\"operation\":\"download\"}' $URL/open/info/lfs/objects/batch"
    says 'served 4 bytes' 'served 24 bytes'
}

@test "it holds by address, without a server name, and in other protocols" {
    user_config 'NETWORK_READ_ONLY += good.test'
    in_shell "getent hosts good.test >/dev/null; curl -sSk -d data https://192.0.2.10:9443/open
        exec 3<>/dev/tcp/good.test/9443; echo SSH-2.0-lab >&3; cat <&3"
    never_says served
    [[ $(logged '.decision == "denied" and .rule == "good.test"') == 1 && ! -s $SERVICE/requests ]]
    user_config 'NETWORK_READ_ONLY += 192.0.2.0/28'
    in_shell "curl -sS -d data $URL/open https://192.0.2.10:9443/open https://bad.test:9443/open; curl -sS $URL/open"
    [[ $(grep -c 'takes only GET' <<<"$output") == 2 ]]
    says 'served 4 bytes' 'served 0 bytes'
}

@test "an entry for an address holds for a route, which connects by name" {
    lab_route "UPSTREAM = $URL" 'URL_VARIABLES = LAB_URL'
    admin_config 'NETWORK_READ_ONLY += 192.0.2.10'
    for mode in filtered isolated; do
        in_shell "keyed $URL/; keyed -d data $URL/ \$LAB_URL/" --network $mode
        says 'served 0 bytes'
        [[ $(grep -c 'takes only GET' <<<"$output") == 2 ]]
    done
}

@test "git fetches from such a host, and shows why it cannot push" {
    repos=$BATS_TEST_TMPDIR/repos
    git clone -q --bare $HOSTS_DIR/source $repos/ours.git
    background ip netns exec remote mock-upstream 192.0.2.10 9444 $KEY $repos $SERVICE/pem
    wait_for test -e $repos/requests
    as_user git config --global http.extraHeader "X-Lab: $KEY"
    git="git -c 'http.extraHeader=X-Lab: $KEY'"
    in_shell "$git clone -q https://good.test:9444/ours.git && $git -C ours push origin HEAD:refs/heads/new" \
        --set NETWORK_READ_ONLY=good.test
    says 'remote: agent-sandbox: good.test:9444 takes only GET'
    [[ $(git -C $repos/ours.git branch) != *new* ]]
    as_user git -C ours push -q origin HEAD:refs/heads/new
}

@test "an authority that only git's or npm's settings name is trusted, beside the run's" {
    use_tool node
    unset CURL_CA_BUNDLE SSL_CERT_FILE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS
    fails_inside certificate --set NETWORK_READ_ONLY=good.test curl -sS --fail-with-body $URL/open
    user_file $USER_HOME/site.pem "$(<$HOSTS_DIR/cert.pem)"
    as_user git config --global http.sslCAInfo $USER_HOME/site.pem
    run -0 jail --set NETWORK_READ_ONLY=good.test sh -c 'git ls-remote https://good.test/repo.git && git ls-remote https://twin.test/repo.git'
    rm $USER_HOME/.gitconfig
    user_file $USER_HOME/.npmrc "cafile=$USER_HOME/site.pem" "registry=$URL/open/" fetch-retries=0 update-notifier=false
    run -0 jail --set NETWORK_READ_ONLY=good.test npm ping
    service_saw 'GET /open/-/ping'
}

@test "a user cannot lift the admin's entry, by the open network or by a route" {
    admin_config 'NETWORK_READ_ONLY += @lab' '[group lab]' 'HOSTS = good.test'
    lab_route "UPSTREAM = $URL" 'URL_VARIABLES = LAB_URL'
    for mode in filtered open isolated; do
        in_shell "keyed $URL/; keyed -d data $URL/ \$LAB_URL/" --network $mode --set NETWORK_READ_ONLY= --allow-host good.test
        says 'served 0 bytes'
        [[ $(grep -c 'the admin can remove good.test' <<<"$output") == 2 ]]
    done
}

@test "the user's * makes every host read-only, but for requests that get a key" {
    lab_route
    in_shell "curl -sS https://twin.test/; curl -sS -d data https://twin.test:9443/open $URL/open; keyed -d keyed $URL/" \
        --set 'NETWORK_READ_ONLY=*'
    says welcome 'served 5 bytes'
    [[ $(grep -c 'takes only GET' <<<"$output") == 2 ]]
    run -0 jail --network open --set NETWORK_READ_ONLY=good.test true
    says 'NETWORK_READ_ONLY has no effect in the open network'
}

@test "explain and sandbox-why tell that a host is read-only" {
    user_config 'NETWORK_READ_ONLY += good.test'
    run -0 ctl explain host good.test
    says 'takes only GET' sandbox.ini:1
    run -0 jail sandbox-why https://good.test/
    says 'takes only GET' sandbox.ini:1
}
