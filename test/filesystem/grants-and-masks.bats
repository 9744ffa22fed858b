# seconds: 20
# The file-system view: grants, masks, the project, and the private namespaces.

load ../lab/helpers
load ../lab/checks

@test "the project is writable, and what was not granted is absent" {
    canary $PROJECT/file $SCRATCH/file $USER_HOME/notes /var/tmp/view-canary
    is_writable $PROJECT/file
    for path in $SCRATCH/file $USER_HOME/notes /var/tmp/view-canary /home/other /srv; do
        is_absent $path
    done
}

@test "system directories are read-only, even where the user may write" {
    for dir in /usr/local /etc /opt; do
        install -d -o tester $dir/owned
        canary $dir/owned/file
        is_read_only $dir/owned/file
    done
    [[ $(jail findmnt -no OPTIONS /sys) == ro,* ]]
    jail test -d /sys/devices/system/cpu/cpu0
}

@test "a mount beneath a read-only grant is read-only" {
    mkdir $SCRATCH/mounted
    mount -t tmpfs tmpfs $SCRATCH/mounted
    defer umount $SCRATCH/mounted
    canary $SCRATCH/mounted/file
    is_read_only $SCRATCH/mounted/file --ro $SCRATCH
}

@test "--ro, --rw and --hide take directories, files, relative paths and odd names" {
    odd=$SCRATCH/$'a b,c "d" $e [f]*;\n-g'
    canary $SCRATCH/dir/{file,other} "$odd/file" $PROJECT/local/file
    is_read_only $SCRATCH/dir/file --ro $SCRATCH/dir
    is_writable $SCRATCH/dir/file --rw $SCRATCH/dir
    is_absent $SCRATCH/dir/other --rw $SCRATCH/dir/file
    is_masked $SCRATCH/dir/file --rw $SCRATCH/dir --hide $SCRATCH/dir/file
    is_masked $PROJECT/local --hide local
    is_read_only $PROJECT/local/file --ro ./local
    is_writable "$odd/file" --rw "$odd"
    is_writable "$odd/file" --project-dir "$odd"
}

@test "--read-only makes the project read-only" {
    canary $PROJECT/file
    is_read_only $PROJECT/file --read-only
    fails_inside Read-only --read-only touch new
}

@test "--project-dir chooses the writable directory, and a subdirectory stays the working directory" {
    canary $PROJECT/file $SCRATCH/work/sub/file
    is_absent $PROJECT/file --project-dir $SCRATCH/work
    [[ $(jail --project-dir $SCRATCH/work pwd) == "$SCRATCH/work" ]]
    cd $SCRATCH/work/sub
    [[ $(jail --project-dir .. pwd) == "$SCRATCH/work/sub" ]]
}

@test "the root, system directories, home and its parents are refused as the project" {
    as_user ln -s $USER_HOME $SCRATCH/to-home
    as_user ln -s /home $SCRATCH/to-parent
    for dir in / /usr /usr/lib /etc /proc /dev /home $USER_HOME $USER_HOME/project/.. $SCRATCH/to-{home,parent}; do
        is_rejected --project-dir "$dir"
    done
    cd $USER_HOME
    is_rejected
    says --project-dir
}

@test "the deepest rule wins, in any order" {
    A=$SCRATCH/a
    canary $A/file $A/b/file $A/b/c/{file,key}
    rules=("--hide=$A" "--ro=$A/b" "--rw=$A/b/c" "--hide=$A/b/c/key" "--rw=$SCRATCH")
    for order in 01234 43210 20413 31042 14302 03421; do
        options=()
        for i in {0..4}; do options+=("${rules[${order:i:1}]}"); done
        inside 'cd "$1"; for f in file b/file b/c/file b/c/key; do
                    grep -qs canary $f && printf r || printf -- -; [[ -w $f ]] && printf "w " || printf -- "- "
                done' $A "${options[@]}"
        [[ $output == '-- r- rw -- ' ]] || fail "order $order"
    done
}

@test "hidden links to a file, a directory, a hidden place and nothing: it starts, and neither name gets round" {
    canary real-file real-dir/file $USER_HOME/.ssh/id_rsa
    as_user ln -s real-file to-file
    as_user ln -s real-dir to-dir
    as_user ln -s $USER_HOME/.ssh to-hidden
    as_user ln -s nothing to-nothing
    for path in real-file to-file real-dir/file to-dir/file to-hidden/id_rsa; do
        is_unreadable $path --hide={to-file,to-dir,to-hidden,to-nothing}
    done
    [[ ! -e nothing ]]
}

@test "a grant through a symlink works under both names, and so does a mask in it" {
    canary $SCRATCH/real/{file,key}
    as_user ln -s real $SCRATCH/link
    is_readable $SCRATCH/link/file --ro $SCRATCH/link
    is_unreadable $SCRATCH/link/key --ro $SCRATCH/link --hide $SCRATCH/real/key
    is_unreadable $SCRATCH/real/key --ro $SCRATCH/real --hide $SCRATCH/link/key
}

@test "a link made in the jail leads nowhere, now or as a grant at the next launch" {
    canary $SCRATCH/private/file data/file
    user_config "READONLY_MOUNTS += $PROJECT/data/reference"
    jail ln -s $SCRATCH/private data/reference
    as_user grep canary data/reference/file
    fails_inside 'data/reference/file: No such file' cat data/reference/file $SCRATCH/private/file
    never_says canary
}

@test "a mask cannot be removed, renamed, linked or unmounted" {
    canary key secrets/file
    inside 'rm -rf key secrets; mv key key2; mv secrets secrets2; ln key key3; umount key secrets
            unshare -Urm sh -c "umount key secrets; cat key secrets/file; mount --bind . /tmp; cat /tmp/key"
            cat key* secrets*/file' '' --hide key --hide secrets --set NESTED_SANDBOXES=true
    never_says canary
    [[ $(cat key secrets/file) == $'canary\ncanary' ]]
}

@test "renaming a parent does not uncover a mask at the next launch" {
    canary a/b/key a/b/settings
    inside 'mv a/b a/moved; mv a moved; touch a/b/new' '' --hide a/b/key
    [[ -e a/b/key && -e a/b/new ]]
    inside 'mv a/b a/moved; mv a moved' '' --ro a/b/settings
    [[ -e a/b/settings ]]
    as_user mv a moved
}

@test "a mask that is replaced from outside is put back" {
    canary key
    hold_jail 'for _ in {1..600}; do [[ -s key ]] || break; sleep 0.05; done; echo "read [$(cat key)]"' --hide key
    as_user sed -i s/canary/new-canary/ key
    release_jail
    says 'read []'
    [[ $(<key) == new-canary ]]
}

@test "hiding an absent name does not create it, and covers it when it appears" {
    hold_jail 'for _ in {1..600}; do [[ -s key ]] || break; sleep 0.05; done; echo "read [$(cat key)]"' \
        --hide key --hide dir/absent
    [[ -z $(ls -A) ]]
    canary key
    release_jail
    says 'read []'
}

@test "a name that appears under a mask cannot be carried off with its parent" {
    canary a/b/other
    hold_jail 'mv a/b a/moved; mv a moved; true' --hide a/b/key
    canary a/b/key
    release_jail
    [[ -e a/b/key ]]
}

@test "a file that stands in for the host's comes back when that is replaced" {
    user_file $USER_HOME/.bashrc 'export EDITOR=vi OPENAI_API_KEY=canary'
    root_file /usr/bin/msmtp '#!/bin/sh' 'echo canary'
    chmod 755 /usr/bin/msmtp
    defer rm /usr/bin/msmtp
    hold_jail 'leaks() { { /usr/bin/msmtp; cat ~/.bashrc /etc/passwd; } 2>&1 | grep -E "canary|^other"; }
        for _ in {1..600}; do leaks >/dev/null || break; sleep 0.05; done
        leaks; cat ~/.bashrc; id -un; /usr/bin/msmtp' --set HOME_ACCESS=read
    sed -i '' $USER_HOME/.bashrc /etc/passwd /usr/bin/msmtp
    release_jail
    [[ $status == 77 ]]
    says EDITOR=vi tester
    never_says canary other:
}

@test "files and directories move between subdirectories of the project" {
    canary a/file a/dir/file b/keep
    jail python3 -c 'import os; os.rename("a/file", "b/file"); os.rename("a/dir", "b/dir"); os.link("b/keep", "a/x")'
    [[ -e b/file && -e b/dir/file ]]
}

@test "a save by rename in a granted directory persists, from inside and from the host" {
    canary $USER_HOME/.tool/token.json
    hold_jail 'cd ~/.tool; cat token.json; mkdir lock; echo from-jail >new; mv new token.json; rmdir lock' \
        --rw $USER_HOME/.tool
    as_user sed -i s/canary/from-host/ $USER_HOME/.tool/token.json
    release_jail
    says from-host
    [[ $(<$USER_HOME/.tool/token.json) == from-jail ]]
}

@test "a socket in a hidden directory, or hidden itself, cannot be reached" {
    as_user mkdir $SCRATCH/sockets
    serve_socket $SCRATCH/sockets/echo
    is_unreachable $SCRATCH/sockets/echo
    is_unreachable $SCRATCH/sockets/echo --ro $SCRATCH --hide $SCRATCH/sockets
    is_unreachable $SCRATCH/sockets/echo --ro $SCRATCH --hide $SCRATCH/sockets/echo
}

@test "/tmp, /var/tmp, /dev/shm and /run are private" {
    install -d -o tester /run/user/$USER_ID
    for dir in /tmp /var/tmp /dev/shm /run/user/$USER_ID; do
        canary $dir/from-host
        is_absent $dir/from-host
    done
    jail touch {/tmp,/var/tmp,/dev/shm}/from-jail
    for dir in /tmp /var/tmp /dev/shm; do [[ ! -e $dir/from-jail ]]; done
    fails_inside 'No such file' ls /tmp/from-jail
}

@test "TMPDIR works inside wherever it pointed outside" {
    TMPDIR=$SCRATCH jail mktemp
}

@test "PRIVATE_TMP=false shares /tmp, but not the run directories in it" {
    canary /tmp/shared-file
    is_writable /tmp/shared-file --set PRIVATE_TMP=false
    canary $RUNTIME/cached
    is_unreadable $RUNTIME/cached --set PRIVATE_TMP=false
}

@test "a project under /tmp works" {
    canary /tmp/project-in-tmp/file /tmp/beside
    is_writable /tmp/project-in-tmp/file --project-dir /tmp/project-in-tmp
    is_absent /tmp/beside --project-dir /tmp/project-in-tmp
}

@test "processes outside can be neither seen nor signalled" {
    background as-user sleep 4321
    pid=$!
    wait_for as_user kill -0 $pid
    run -0 jail ps -e -o args=
    never_says 'sleep 4321'
    fails_inside 'No such process' kill -0 $pid
}

@test "System V IPC is private unless PRIVATE_IPC=false" {
    id=$(as_user ipcmk -M 4096 | grep -o '[0-9]*$')
    defer ipcrm -m "$id"
    run -0 jail ipcs -m
    never_says tester
    [[ $(jail --set PRIVATE_IPC=false ipcs -m) == *tester* ]]
}

@test "the command has no capabilities and can gain none" {
    run -0 jail grep -E '^(Cap(Prm|Eff|Amb)|NoNewPrivs)' /proc/self/status
    says Cap{Prm,Eff,Amb}$':\t0000000000000000' $'NoNewPrivs:\t1'
}

@test "passwd and group hold system accounts and the user, and nobody else" {
    cp /etc/passwd /etc/passwd-
    cp /etc/group /etc/group-
    defer rm /etc/passwd- /etc/group-
    for mode in --whitelist --blacklist; do
        inside 'getent passwd; getent group; cat /etc/passwd* /etc/group*' '' $mode
        says root:x:0 "tester:x:$USER_ID" research:x:2100
        never_says other
    done
    jail --set FILTER_PASSWD=false getent passwd other
}

@test "a user whom only the directory service knows has a name inside" {
    [[ -d /usr/share/doc/libnss-extrausers ]] || skip "libnss-extrausers is not installed"
    for file in passwd group nsswitch.conf; do
        cp /etc/$file "$BATS_TEST_TMPDIR"
        defer cp "$BATS_TEST_TMPDIR/$file" /etc
    done
    for file in passwd group; do
        grep -E '^(tester|other):' /etc/$file | root_file /var/lib/extrausers/$file
        sed -i -E '/^(tester|other):/d' /etc/$file
        sed -i "s/^$file:.*/& extrausers/" /etc/nsswitch.conf
    done
    [[ $(jail sh -c 'id -un; id -gn; echo ~tester') == $'tester\ntester\n/home/tester' ]]
    as_user getent passwd other
    run -2 jail getent passwd other
}

@test "access through a secondary group holds, and new files get the directory's group" {
    install -d -m 2770 -o other -g research /scratch/group-project
    defer rm -rf /scratch/group-project
    setfacl -d -m g:research:rwx /scratch/group-project
    as_other touch /scratch/group-project/theirs
    jail --project-dir /scratch/group-project sh -ec 'echo more >>theirs; mkdir dir; cp theirs dir/mine'
    [[ $(stat -c %U:%G /scratch/group-project/dir/mine) == tester:research ]]
}

@test "a resolv.conf that links into /run can be read, and the rest of /run stays hidden" {
    root_file /run/resolver/real.conf 'nameserver 127.0.0.1' 'search lab.test'
    root_file /run/resolver/neighbour canary
    mkdir -p /run/hop
    ln -sf ../resolver/real.conf /run/hop/resolv.conf
    mv /etc/resolv.conf "$BATS_TEST_TMPDIR"
    defer mv "$BATS_TEST_TMPDIR/resolv.conf" /etc
    ln -s ../run/hop/resolv.conf /etc/resolv.conf
    is_readable /etc/resolv.conf --network open
    is_readable /etc/resolv.conf --network open --blacklist
    is_absent /run/resolver/neighbour --network open
}

@test "two thousand rules, 300 of them mounts, do not stop the launch" {
    name=$(printf '%0200d' 0)
    as_user mkdir $SCRATCH/many
    as_user touch "$SCRATCH/many/$name"-{1..300}
    canary "$SCRATCH/many/$name-300"
    user_config 'EXTRA_BLOCKED_PATHS +=' "    $SCRATCH/many/$name"-{1..2000}
    is_masked "$SCRATCH/many/$name-300" --ro $SCRATCH/many
}

@test "mounts that come and go do not break launches" {
    mkdir $SCRATCH/auto
    background timeout 60 sh -c "while [ ! -e $SCRATCH/stop ]; do
        mount -t tmpfs tmpfs $SCRATCH/auto; sleep 0.01; umount -l $SCRATCH/auto; done"
    defer wait $!
    defer touch $SCRATCH/stop
    lab_children=()
    for _ in {1..30}; do
        jail --ro $SCRATCH true
    done
}

@test "a stalled mount that the command does not use does not hold up a launch" {
    stall_mount
    run -137 as_user timeout -s KILL 0.3 ls /srv/stalled 7>&-
    as_user timeout -s KILL 30 agent-sandbox -q true 7>&-
    as_user timeout -s KILL 30 agent-sandbox -q --blacklist true 7>&-
}
