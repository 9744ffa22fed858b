# bats file_tags=slow
# seconds: 20
# The routes npm and pip: real package managers install from private registries, with no login in the jail.

load ../lab/routes
load ../lab/backends
load ../lab/home/npm

NPM=https://npm.example.org
PYPI=https://pypi.example.org
AUTHORITY=$SERVICES/private-authority.pem

# Where publish_npm and publish_wheel put their files.
registry_file() {
    root_file "$REGISTRY_FILES/${1#*/}"
}

secret() {
    echo unused
}

REGISTRY='' load ../lab/home/pip

setup() {
    services_setup
    use_tool node
    [[ -d $SERVICES/www/npm.example.org ]] || publish
    user_file package.json '{"name": "project", "version": "1.0.0", "license": "MIT"}'
}

publish() {
    local part
    for part in team second other; do
        REGISTRY=$NPM/$part REGISTRY_FILES=$SERVICES/www/npm.example.org/$part publish_npm @$part/lib
        REGISTRY_FILES=$BATS_TEST_TMPDIR publish_wheel ${part}py 1.0
        mkdir -p $SERVICES/www/pypi.example.org/$part/packages
        mv $BATS_TEST_TMPDIR/simple/${part}py/* $SERVICES/www/pypi.example.org/$part/packages
        root_file $SERVICES/www/pypi.example.org/$part/simple/${part}py/index.html \
            "<a href=\"../../packages/${part}py-1.0-py3-none-any.whl\">${part}py-1.0-py3-none-any.whl</a>"
    done
    ln -s pypi.example.org $SERVICES/www/pypi.example.net
}

npmrc() {
    user_file $USER_HOME/.npmrc "registry=$NPM/team/" "@second:registry=$NPM/second/" "cafile=$AUTHORITY" \
        update-notifier=false fund=false fetch-retries=0 "$@"
}

two_npm_logins() {
    export LAB_LOGIN=$SECRET-team
    npmrc '//npm.example.org/team/:_authToken=${LAB_LOGIN}' //npm.example.org/second/:username=me \
        "//npm.example.org/second/:_password=\"$(printf %s $SECRET-p@ss | base64)\""
}

pip_conf() {
    user_file $USER_HOME/.config/pip/pip.conf '[global]' "cert = $AUTHORITY" 'disable-pip-version-check = true' \
        'no-input = true' "$@"
    unset REQUESTS_CA_BUNDLE
}

@test "npm installs with a token and with a password, and neither is in the jail" {
    two_npm_logins
    keeps_secret_in 'npm install @team/lib @second/lib; npm audit; node_modules/.bin/lib; cat ~/.npmrc' --set CREDENTIALS=npm
    says 'lib works' 'found 0 vulnerabilities'
    never_says "$(printf %s $SECRET-p@ss | base64)"
    served "^200 GET npm.example.org /team/tarballs/.* $SECRET-team"
    served "^200 GET npm.example.org /second/tarballs/.* me:$SECRET-p@ss"
    searched --ro $USER_HOME/.npmrc sh $SERVICES/pause
    [[ $FOUND == *environment* ]]
}

@test "without the route npm is refused, and the line to add can be found" {
    two_npm_logins
    as_user npm view @second/lib
    fails_inside E401 npm view @second/lib
    run -0 jail cat $USER_HOME/.npmrc
    says '--set CREDENTIALS+=npm'
    run jail sandbox-why $USER_HOME/.npmrc
    says '--set CREDENTIALS+=npm'
    run -1 ctl explain env NPM_TOKEN
    says 'CREDENTIALS += npm'
}

@test "a registry's login is good only for downloads from its own path, until the user allows more" {
    two_npm_logins
    tries="$STATUS_OF"'; authority=$(sed -n s/^cafile=//p ~/.npmrc | tail -n 1)
        for words in "$1/team/@team/lib" "$1/other/@other/lib" "$1/team/../other/@other/lib" "-X PUT $1/team/new"; do
            status_of --cacert $authority -H "Authorization: Bearer $LAB_LOGIN" $words; done'
    run -0 as_user bash -c "$tries" - $NPM
    says '200 200 200 200'
    run -0 jail --set CREDENTIALS=npm bash -c "$tries" - $NPM
    says '200 403 403 403'
    fails_inside 'METHODS' --set CREDENTIALS=npm npm publish
    user_config 'CREDENTIALS += npm' '[credential npm]' 'METHODS += PUT' 'PATHS += /other/*'
    run -0 jail bash -c "$tries" - $NPM
    says '200 200 403 200'
}

@test "settings that a jail could write never choose where a secret goes" {
    export OTHER_TOKEN=$SECRET-team
    user_file .npmrc "registry=$NPM/team/" "cafile=$AUTHORITY" '//npm.example.org/team/:_authToken=${OTHER_TOKEN}'
    as_user npm view @team/lib
    : >$SERVICES/requests
    fails_inside 'npm is not offered' --set CREDENTIALS=npm npm view @team/lib
    says 'npm login'
    NPM_CONFIG_USERCONFIG=$PROJECT/.npmrc fails_inside 'a jail could have written' --set CREDENTIALS=npm npm view @team/lib
    as_user ln -s $PROJECT/.npmrc $USER_HOME/.npmrc
    fails_inside 'a jail could have written' --set CREDENTIALS=npm npm view @team/lib
    never_served $SECRET
}

@test "a variable that the admin blocks is not used, and a registry without TLS is told of" {
    two_npm_logins
    admin_config 'BLOCKED_ENV_VARS += LAB_LOGIN'
    fails_inside E401 --set CREDENTIALS=npm npm view @team/lib
    npmrc @old:registry=http://old.example.org/ //old.example.org/:_authToken=$SECRET
    run -0 jail --set CREDENTIALS=npm true
    says 'leaves out old.example.org'
}

@test "the admin's hosts and paths limit which registries are served" {
    two_npm_logins
    admin_config '[credential npm]' 'INTERCEPT_HOSTS = *.example.org' 'PATHS = /second/*'
    jail --set CREDENTIALS=npm npm view @second/lib
    fails_inside E403 --set CREDENTIALS=npm npm view @team/lib
    admin_config '[credential npm]' 'INTERCEPT_HOSTS = other.example.org'
    run -0 jail --set CREDENTIALS=npm true
    says 'npm is not offered'
}

@test "a route of your own may set npm's variable, or add a line to its settings" {
    export LAB_TOKEN=$SECRET-team NODE_EXTRA_CA_CERTS=$AUTHORITY
    for inside in 'INSIDE_ENV = npm_config_//npm.example.org/team/:_authToken={key}' \
        "INSIDE_LINES = '~/.npmrc=//npm.example.org/team/:_authToken={key}'"; do
        user_config 'CREDENTIALS += lab' '[credential lab]' 'SOURCE_VARIABLES = LAB_TOKEN' \
            'INTERCEPT_HOSTS = npm.example.org' "$inside"
        run -0 jail npm view --prefer-online --registry $NPM/team/ @team/lib version
        says 1.0.0
    done
    user_config 'CREDENTIALS += lab' '[credential lab]' 'SOURCE_VARIABLES = LAB_TOKEN' \
        'INTERCEPT_HOSTS = npm.example.org' "INSIDE_LINES = '/etc/passwd={key}'"
    run -125 jail true
    says 'a file in home'
}

# bats test_tags=matrix
@test "pnpm, yarn and bun install through the same route" {
    use_tool pnpm yarn bun
    two_npm_logins
    for command in pnpm yarn bun; do
        : >$SERVICES/requests
        rm -rf node_modules ./*lock*
        run -0 jail --set CREDENTIALS=npm $command add @team/lib @second/lib
        served '^200 GET npm.example.org /team/tarballs/'
        served '^200 GET npm.example.org /second/tarballs/'
    done
}

@test "pip installs with logins from pip.conf and from a variable, and neither is in the jail" {
    pip_conf "index-url = https://me:$SECRET-team@pypi.example.org/team/simple/"
    export PIP_EXTRA_INDEX_URL=https://me:$SECRET-p%40ss@pypi.example.net/second/simple
    user_file $USER_HOME/.bashrc "export PIP_EXTRA_INDEX_URL=$PIP_EXTRA_INDEX_URL"
    keeps_secret_in '. ~/.bashrc; pip install -q --target got teampy secondpy; ls got' --set CREDENTIALS=pip
    says teampy.py secondpy.py
    served "^200 GET pypi.example.net /second/packages/.* me:$SECRET-p@ss"
    fails_inside 'No matching distribution' pip download teampy
    run -0 jail cat $USER_HOME/.config/pip/pip.conf
    says '--set CREDENTIALS+=pip'
}

@test "pip takes a login from .netrc for your own indexes, and the jail's .netrc has nothing else" {
    pip_conf "index-url = $PYPI/team/simple"
    user_file $USER_HOME/.netrc "machine pypi.example.org login me password $SECRET-team" \
        "machine cluster.example.org login me password $SECRET-other"
    user_file requirements.txt "--index-url $PYPI/other/simple" otherpy
    keeps_secret_in 'pip download -q teampy; cat ~/.netrc' --set CREDENTIALS=pip
    says pypi.example.org
    never_says cluster
    as_user pip download -q -d outside -r requirements.txt
    fails_inside 'No matching distribution' --set CREDENTIALS=pip pip download -r requirements.txt
    user_config 'CREDENTIALS += pip' '[credential pip]' "SOURCE_INDEXES = $PYPI/other/simple"
    jail pip download -q -r requirements.txt
    searched --no-config --ro $USER_HOME/.netrc sh $SERVICES/pause
    [[ $FOUND == *.netrc* ]]
}

@test "uv installs from the indexes in its own settings" {
    use_programs python-tools uv
    user_file $USER_HOME/.config/uv/uv.toml '[[index]]' "url = \"https://me:$SECRET-team@pypi.example.org/team/simple\"" \
        'default = true' '[[index]]' 'name = "lab"' "url = \"$PYPI/second/simple\""
    export UV_INDEX_LAB_USERNAME=me UV_INDEX_LAB_PASSWORD=$SECRET-p@ss SSL_CERT_FILE=$AUTHORITY
    keeps_secret_in 'uv pip install -q --python /usr/bin/python3 --target got teampy secondpy; ls got' --set CREDENTIALS=pip
    says teampy.py secondpy.py
}

views_in_each_network() {
    local mode
    two_npm_logins
    pip_conf "index-url = $PYPI/team/simple"
    user_file $USER_HOME/.netrc "machine pypi.example.org login me password $SECRET-team"
    for mode in proxied open isolated; do
        : >$SERVICES/requests
        run -0 jail --network $mode --set CREDENTIALS=npm,pip sh -ec \
            "npm view --prefer-online --registry $NPM/second/ @second/lib; pip download -q -i $PYPI/team/simple teampy"
        served '^200 GET npm'
        served '^200 GET pypi'
    done
}

# bats test_tags=matrix
@test "both work on every back end, and in every network" {
    on_each views_in_each_network bwrap firejail landlock
}
