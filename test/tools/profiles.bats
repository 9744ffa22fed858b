# bats file_tags=slow
# seconds: 25
# How tool profiles work, with a made-up tool. The other suites here use the real ones.
# shellcheck disable=SC2016,SC2088

load ../lab/helpers
load ../lab/checks
load ../lab/backends

setup() {
    lab_setup
    user_file $USER_CONFIG/tools/gadget.ini 'TOOL_SETTINGS = ~/.gadgetrc ~/.gadget/settings' 'TOOL_SECRETS = ~/.gadget/parts/login' \
        'TOOL_KEPT = ${GADGET_HOME:-~/.gadget}' 'TOOL_READONLY = ${GADGET_HOME:-~/.gadget}/parts/*'
}

mine() {
    user_file $USER_HOME/.gadget/parts/$1/file "my $1"
}

install_part() {
    jail "${@:2}" sh -c 'mkdir -p ~/.gadget/parts/$0 && echo "project $0" >~/.gadget/parts/$0/file' "$1"
}

parts() {
    jail "$@" sh -c 'cat ~/.gadget/parts/*/file'
}

@test "the project's installations sit beside the user's, last, and are its own, on every back end" {
    mine old
    as_user mkdir $SCRATCH/second
    for backend in bwrap firejail landlock bwrap; do
        export SANDBOX_BACKEND=$backend
        install_part new
        [[ $(parts) == $'project new\nmy old' ]]
        [[ $(parts --project-dir $SCRATCH/second) == 'my old' ]]
        fails_inside old/file sh -c 'echo x >~/.gadget/parts/old/file'
    done
    [[ $(ls $USER_HOME/.gadget/parts) == old && $(cat $USER_HOME/.gadget/parts/old/file) == 'my old' ]]
    as_user sh -c 'echo x >~/.gadget/parts/old/file'
}

@test "what the user removes leaves no empty shell, and the project's own of the same name wins" {
    mine gone
    user_file $USER_HOME/.gadget/parts/single text
    as_user ln -s gone $USER_HOME/.gadget/parts/link
    install_part both
    [[ $(jail sh -c 'ls ~/.gadget/parts') == $'both\ngone\nlink\nsingle' ]]
    as_user rm -r $USER_HOME/.gadget/parts/{gone,single,link}
    mine both
    [[ $(jail sh -c 'ls ~/.gadget/parts') == both && $(parts) == 'project both' ]]
}

@test "settings come without secrets, follow the real file, and credentials stay out" {
    user_file $USER_HOME/.gadgetrc 'safe=true' 'token=canary'
    user_file $USER_HOME/.gadget/settings 'one'
    canary $USER_HOME/.gadget/parts/login
    run -0 jail sh -c 'cat ~/.gadgetrc ~/.gadget/settings; echo changed >~/.gadget/settings'
    says safe=true one
    never_says canary
    is_absent $USER_HOME/.gadget/parts/login
    [[ $(jail sh -c 'cat ~/.gadget/settings') == one ]]
    as_user rm $USER_HOME/.gadget/settings
    fails_inside 'No such file' cat $USER_HOME/.gadget/settings
    run -0 jail --ro $USER_HOME/.gadgetrc cat $USER_HOME/.gadgetrc
    says token=canary
}

@test "a settings file in SECRET_PATHS is copied if it is the shipped list that has it" {
    user_file $USER_CONFIG/tools/more.ini 'TOOL_SETTINGS = ~/.pypirc'
    user_file $USER_HOME/.pypirc safe=true
    [[ $(jail cat $USER_HOME/.pypirc) == safe=true ]]
    fails_inside 'No such file' --set SECRET_PATHS+=.pypirc cat $USER_HOME/.pypirc
    admin_config 'SECRET_PATHS += .pypirc'
    fails_inside 'No such file' cat $USER_HOME/.pypirc
    says '.pypirc is not copied into the jail'
    [[ -z $(jail true 2>&1) ]]
}

@test "FOLLOW_TOOLCHAINS, TOOL_PROFILES and the untrusted profile turn it off" {
    mine old
    user_file $USER_HOME/.gadgetrc safe=true
    install_part new
    [[ $(parts --set FOLLOW_TOOLCHAINS=false) == 'project new' ]]
    jail --set FOLLOW_TOOLCHAINS=false test -s $USER_HOME/.gadgetrc
    for option in --set=TOOL_PROFILES= '--set=TOOL_PROFILES+=!gadget' --profile=untrusted; do
        jail "$option" sh -c 'test ! -e ~/.gadget && test ! -e ~/.gadgetrc'
    done
}

@test "a kept directory does not hide what is visible anyway, nor replace a writable grant" {
    mine old
    [[ $(parts --set FOLLOW_TOOLCHAINS=false --set HOME_ACCESS=read) == 'my old' ]]
    install_part real --rw $USER_HOME/.gadget
    GADGET_HOME=$PROJECT/own jail sh -c 'mkdir own; touch own/file'
    GADGET_HOME=$PROJECT/own jail touch own/second
    [[ -s $USER_HOME/.gadget/parts/real/file && -e own/second ]]
}

@test "an admin's lock on the view keeps the shipped profiles out, and the user is told" {
    user_file $USER_HOME/.local/lib/python3.0/site-packages/mine.py text
    user_file $USER_HOME/.npmrc ignore-scripts=true
    jail cat $USER_HOME/{.npmrc,.local/lib/python3.0/site-packages/mine.py}
    rm -r $USER_CONFIG/tools
    admin_config 'LOCKED = HOME_READONLY'
    fails_inside 'No such file' cat $USER_HOME/.local/lib/python3.0/site-packages/mine.py
    says '.npmrc is not copied into the jail'
    for key in HOME_READONLY READONLY_MOUNTS HOME_SEEDED_FILES; do
        admin_config "LOCKED = $key"
        fails_inside 'No such file' cat $USER_HOME/.npmrc
        never_says overruled
    done
}

@test "a variable moves the directory, out of home too, and never shows home" {
    user_file $SCRATCH/gadget/parts/old/file 'my old'
    canary $SCRATCH/gadget/private $USER_HOME/notes
    export GADGET_HOME=$SCRATCH/gadget:$SCRATCH/absent
    jail sh -c "mkdir $SCRATCH/gadget/parts/new"
    [[ $(jail ls $SCRATCH/gadget/parts) == $'new\nold' ]]
    is_absent $SCRATCH/gadget/private
    user_file $USER_CONFIG/tools/wide.ini 'TOOL_READONLY = $WIDE' 'TOOL_KEPT = $WIDE'
    WIDE=$USER_HOME is_absent $USER_HOME/notes
}

@test "a tool that is absent gets no directory, and what it installs later is kept, also after a kill" {
    jail test ! -e $USER_HOME/.gadget
    background as-user agent-sandbox -q sh -c 'mkdir -p ~/.gadget/parts/new; echo late >~/.gadget/parts/new/file; touch saved; sleep 300'
    wait_for test -e saved
    kill -KILL "$(pgrep -u tester -x agent-sandbox)"
    wait_for nothing_runs
    jail true
    [[ $(parts) == late ]]
}

@test "variables get a lasting directory and the scrubbed values, and PATH its programs" {
    user_file $USER_CONFIG/tools/sh.ini 'TOOL_ENV = STORE={kept}:${STORE:-~/own} COPY=${MY_TOKEN} FIXED=tool' 'TOOL_PATH = {kept}/bin:/usr/bin'
    for backend in bwrap landlock; do
        MY_TOKEN=canary SANDBOX_BACKEND=$backend run -0 jail --env FIXED=user sh -c 'echo x >>${STORE%%:*}/count
            wc -l <${STORE%%:*}/count; echo "$STORE [$COPY] $FIXED"; echo $PATH | grep -o "/sh/bin:/usr/bin:"'
        says "/sh:$USER_HOME/own [] user" /sh/bin:/usr/bin:
    done
    says $'\n2\n'
}

@test "links that a jail leaves in its directory lead neither a launch nor ctl outside" {
    canary $SCRATCH/outside/old/file
    as_user mkdir $USER_HOME/.gadget
    jail ln -s $SCRATCH/outside $USER_HOME/.gadget/parts
    run -1 ctl kept remove '~/.gadget/parts/old'
    mine other
    [[ $(parts) == 'my other' && $(ls $SCRATCH/outside) == old && -s $SCRATCH/outside/old/file ]]
}

@test "twenty launches at once share the directory" {
    for name in {1..10}; do mine old$name; done
    user_file $USER_HOME/.gadget/settings one
    run -0 as_user bash -c 'for i in {1..20}; do agent-sandbox -q sh -c "cat ~/.gadget/settings ~/.gadget/parts/*/file" & done | wc -l'
    [[ $output == 220 ]]
}

@test "ctl lists and removes what a project keeps" {
    mine old
    jail true
    [[ $(ctl kept) == 'This project keeps nothing.' ]]
    install_part one
    install_part two
    jail sh -c 'echo x >~/.cache/file; chmod -R a-w ~/.gadget/parts/two'
    run -0 ctl kept
    says gadget "$USER_HOME/.gadget" "$USER_HOME/.cache"
    [[ $(cd /; ctl kept --all --json | jq -r '.[] | select(.tool == "gadget") | .project') == "$PROJECT" ]]
    hold_jail true
    run -1 ctl kept remove gadget
    says 'end it first'
    release_jail
    ctl kept remove $USER_HOME/.gadget/parts/one
    [[ $(parts) == $'my old\nproject two' ]]
    ctl kept remove gadget
    [[ $(parts) == 'my old' ]]
    run -1 ctl kept remove gadget
    ctl kept remove all
    [[ $(ctl kept --json) == '[]' ]]
}

@test "a profile's mistakes are errors with their place" {
    user_file $USER_CONFIG/tools/bad.ini 'HOME_READONLY += x'
    run -125 jail true
    says bad.ini:1 'only TOOL_ keys'
    example docs/tools.md ini | user_file $USER_CONFIG/tools/bad.ini
    jail true
    user_config 'TOOL_KEPT = x'
    run -125 jail true
    says tools/NAME.ini
}

@test "a directory that the settings name is used, unless a jail could have written them" {
    user_file $USER_CONFIG/tools/gadget.ini 'TOOL_SETTINGS = ~/.gadgetrc' 'TOOL_READONLY = ${.store-dir}' 'TOOL_ENV = STORE=?${.store-dir}' 'TOOL_COMMANDS = sh'
    canary $USER_HOME/store/file
    user_file $USER_HOME/.gadgetrc 'store-dir = "~/store"'
    [[ $(jail sh -c 'cat $STORE/file') == canary ]]
    as_user mv $USER_HOME/.gadgetrc settings
    as_user ln -s $PROJECT/settings $USER_HOME/.gadgetrc
    is_absent $USER_HOME/store/file
}

@test "a profile's files and links are made inside, and cover nothing" {
    user_file $USER_CONFIG/tools/sh.ini 'TOOL_ENV = STORE={kept}' 'TOOL_LINKS = {kept}/link={home}/.own/file' \
        'TOOL_FILES = "~/.own/file=one" "~/.own/file=two" "/etc/hostname=ours" "~/project/real=ours"'
    user_file real theirs
    for backend in bwrap landlock firejail; do
        [[ $(SANDBOX_BACKEND=$backend jail sh -c 'cat $STORE/link real') == $'one\ntwo\ntheirs' ]]
    done
}

@test "each tool sees only its own settings, also in XML, and ctl knows the directory that they name" {
    user_file $USER_CONFIG/tools/gadget.ini 'TOOL_SETTINGS = ~/.gadgetrc' 'TOOL_KEPT = ${.prefix}' 'TOOL_COMMANDS = sh'
    user_file $USER_CONFIG/tools/widget.ini 'TOOL_SETTINGS = ~/.widgetrc'
    user_file $USER_HOME/.gadgetrc "  <prefix>$SCRATCH/gadget</prefix>"
    user_file $USER_HOME/.widgetrc "prefix=$SCRATCH/widget"
    jail sh -c "echo text >$SCRATCH/gadget/file && test ! -e $SCRATCH/widget"
    run -0 ctl kept remove gadget
    says $SCRATCH/gadget
}

@test "a kept directory is not covered by a pattern's match, nor by the toolchain that PATH leads to" {
    user_file $USER_CONFIG/tools/gadget.ini 'TOOL_KEPT = ~/.gadget ~/.gadget/store' 'TOOL_READONLY = ~/.gadget/[!b]* ~/.gadget/bin/*'
    user_script $USER_HOME/.gadget/bin/old 'echo old'
    canary $USER_HOME/.gadget/{store,other}/file
    PATH=$USER_HOME/.gadget/bin:$PATH run -0 jail sh -c 'old; cd ~/.gadget; touch bin/new; ls */file'
    [[ $output == $'old\nother/file' && ! -e $USER_HOME/.gadget/bin/new ]]
}

@test "a profile's lines end the copy of the settings, or make one" {
    user_file $USER_CONFIG/tools/gadget.ini 'TOOL_SETTINGS = ~/.gadgetrc' 'TOOL_KEPT = ~/.gadget' 'TOOL_COMMANDS = sh' \
        'TOOL_LINES = ~/.gadgetrc=store=?~/.gadget ~/.gadgetrc=other=?~/absent ~/.gadgetrc=third=$UNSET'
    [[ $(jail cat $USER_HOME/.gadgetrc) == "store=$USER_HOME/.gadget" ]]
    printf safe=true | user_file $USER_HOME/.gadgetrc
    [[ $(jail cat $USER_HOME/.gadgetrc) == $'safe=true\n'"store=$USER_HOME/.gadget" ]]
    [[ $(<$USER_HOME/.gadgetrc) == safe=true ]]
    user_file $USER_CONFIG/tools/sh.ini 'TOOL_LINES = ~/.gadgetrc=store'
    run -125 jail true
    says sh.ini:1 PATH=NAME=VALUE
}

@test "variables and links lead to a kept directory and its settings on every back end" {
    user_file $USER_CONFIG/tools/gadget.ini 'TOOL_SETTINGS = $GADGET_HOME/settings' 'TOOL_KEPT = $GADGET_HOME' \
        'TOOL_READONLY = $GADGET_HOME/bin/*'
    export GADGET_HOME=$SCRATCH/gadget
    PATH=$GADGET_HOME/bin:$PATH
    user_script $GADGET_HOME/bin/old 'echo old'
    as_user ln -s ../../../$USER_HOME/dotfiles/gadget $GADGET_HOME/settings
    for backend in bwrap firejail landlock bwrap; do
        user_file $USER_HOME/dotfiles/gadget "for $backend"
        SANDBOX_BACKEND=$backend run -0 jail --network isolated sh -c 'cp -n /bin/echo $GADGET_HOME/bin/new; old; new own; cat $GADGET_HOME/settings'
        [[ $output == $'old\nown\n'"for $backend" ]]
    done
    [[ $(ls $GADGET_HOME/bin) == old ]]
}

@test "every back end starts with a kept directory inside a tree that is shown" {
    user_file $USER_CONFIG/tools/gadget.ini 'TOOL_KEPT = ~/.gadget/parts' 'TOOL_READONLY = ~/.gadget ~/.gadget/parts/*'
    mine old
    for backend in bwrap firejail landlock; do
        [[ $(SANDBOX_BACKEND=$backend parts --network isolated) == 'my old' ]]
    done
}

@test "a mark such as R's %v in a variable stands for any name" {
    user_file $USER_CONFIG/tools/gadget.ini 'TOOL_READONLY = $LIBRARY'
    canary $SCRATCH/R/{linux-library/4.2,other}/file
    export LIBRARY=$SCRATCH/R/%p-library/%v
    is_readable $SCRATCH/R/linux-library/4.2/file
    is_absent $SCRATCH/R/other/file
}

@test "with its profile off, a settings file in an installation shows only without its secrets, and only with it" {
    user_file $USER_CONFIG/tools/gadget.ini 'TOOL_FILTERED = ./settings' 'TOOL_READONLY = ~/.gadget'
    user_file $USER_HOME/.gadget/settings safe=true token=canary
    [[ $(jail --set HOME_SEEDED_FILES= cat $USER_HOME/.gadget/settings) == $'safe=true\ntoken='"''" ]]
    is_absent $USER_HOME/.gadget/settings --profile untrusted
    user_script $USER_HOME/.gadget/bin/gadget 'cat ~/.gadget/settings'
    as_user mkdir $USER_HOME/.gadget/conda-meta
    PATH=$USER_HOME/.gadget/bin:$PATH run -0 jail --profile untrusted gadget
    says safe=true token=
    never_says canary
}

@test "a program that is no longer shown leaves no empty file, unless another jail still has it" {
    user_file $USER_HOME/.gadget/parts/single text
    hold_jail 'cat ~/.gadget/parts/single'
    jail --set FOLLOW_TOOLCHAINS=false true
    release_jail
    [[ $output == text ]]
    jail --set FOLLOW_TOOLCHAINS=false test ! -e $USER_HOME/.gadget/parts/single
}

@test "a program that a jail has installed is not run in place of the user's agent" {
    user_file $USER_CONFIG/tools/gadget.ini 'TOOL_KEPT = ~/.gadget' 'TOOL_READONLY = ~/.gadget/bin/* ~/.gadget/lib/*' \
        'TOOL_PATH = {kept}/bin:~/.gadget/bin'
    user_script $USER_HOME/.gadget/lib/agent/start 'echo genuine'
    as_user mkdir $USER_HOME/.gadget/bin
    as_user ln -s ../lib/agent/start $USER_HOME/.gadget/bin/claude
    export PATH=$USER_HOME/.gadget/first:$USER_HOME/.gadget/bin:$PATH
    for place in $USER_HOME/.gadget/{first/claude,bin/claude,lib/agent/start} /run/agent-sandbox-tools/gadget/bin/claude; do
        jail sh -c 'mv ~/.gadget/lib ~/.gadget/old; mkdir -p ${0%/*}; rm -f $0; echo "echo planted" >$0; chmod +x $0' $place
        run -125 jail claude
        says 'in place of your'
        ctl kept remove "${output##* }" $USER_HOME/.gadget/old || true
        [[ $(jail claude) == genuine ]]
    done
    jail ln -sf /bin/false $USER_HOME/.gadget/bin/claude
    [[ $(jail claude) == genuine ]]
}

@test "a directory of installations that is a link, or is granted, is kept by itself and hides nothing" {
    user_file $SCRATCH/parts/old/file 'my old'
    canary $USER_HOME/.gadget/data
    as_user ln -s $SCRATCH/parts $USER_HOME/.gadget/parts
    install_part new
    [[ $(parts) == $'project new\nmy old' && $(parts --ro $USER_HOME/.gadget) == $'project new\nmy old' ]]
    is_readable $USER_HOME/.gadget/data --ro $USER_HOME/.gadget
    is_readable $USER_HOME/.gadget/data --set HOME_ACCESS=read
}

@test "settings that a jail wrote are kept when the user's own take their place" {
    as_user mkdir $USER_HOME/.gadget
    jail sh -c 'echo theirs >~/.gadget/settings'
    user_file $USER_HOME/.gadget/settings mine
    run -0 jail sh -c 'cat ~/.gadget/settings ~/.gadget/settings.from-jail'
    says $'mine\ntheirs' 'is kept as'
}

@test "a person's SECRET_PATHS holds under any name, and a live grant shows the real settings" {
    user_file $USER_HOME/dotfiles/gadgetrc safe=true token=canary
    as_user ln -s dotfiles/gadgetrc $USER_HOME/.gadgetrc
    fails_inside 'No such file' --set 'SECRET_PATHS+=dotfiles/gad*' cat $USER_HOME/.gadgetrc
    hold_jail 'cat ~/.gadgetrc'
    ctl allow --ro $USER_HOME/.gadgetrc
    release_jail
    says token=canary
}

@test "a variable that names a data directory, a device or a very long path shows nothing and stops nothing" {
    canary $SCRATCH/lab/file $USER_HOME/Documents/tax/file
    R_LIBS=$SCRATCH/lab is_readable $SCRATCH/lab/file
    (export SCRATCH; R_LIBS=$SCRATCH is_absent $SCRATCH/lab/file)
    R_LIBS_USER='~/%p/%v' is_absent $USER_HOME/Documents/tax/file
    GOPATH=/dev/null GADGET_HOME=/dev/null jail true
    as_user mkdir -p "$(printf "$SCRATCH/%0200d/%0200d" 0 0)"
    GADGET_HOME=$(printf "$SCRATCH/%0200d/%0200d" 0 0) jail true
}

@test "the untrusted profile copies no more than the user's own list, and a dead link to the caches is named" {
    user_file $USER_HOME/.bashrc 'alias a=b'
    user_file $USER_HOME/.condarc 'channels: [mine]'
    is_readable $USER_HOME/.bashrc --profile untrusted
    is_absent $USER_HOME/.condarc --profile untrusted
    user_config 'HOME_SEEDED_FILES ='
    is_absent $USER_HOME/.bashrc --profile untrusted
    rm -r $USER_HOME/.cache
    as_user ln -s $SCRATCH/purged $USER_HOME/.cache
    run -125 jail true
    says '.cache, which is a link to nothing'
}
