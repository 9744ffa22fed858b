# Real schedulers other than Slurm: `load ../lab/schedulers`. Their daemons run on the host "head", and the lab submits.

load ../lab/network

HEAD=192.0.2.10
CELL=/var/lib/gridengine/default

link_head() {
    [[ -e /run/netns/remote ]] || link_remote
    printf '%s\n' '127.0.0.1 localhost' '192.0.2.1 lab' "$HEAD head" >/etc/hosts
}

on_head() {
    ip netns exec remote unshare --uts sh -c 'hostname head && exec "$@"' - "$@" </dev/null 3>&- 4>&-
}

# unpack_tool NAME: as if its packages had been installed.
unpack_tool() {
    use_tool "$1"
    tar -c -C "$LAB/tools/$1/" --exclude=./usr/share/{doc,man} --exclude=./{etc,lib} . | tar -x -C / --keep-directory-symlink --no-overwrite-dir
}

queue_is_ready() {
    [[ $(qselect -qs u 2>/dev/null) != *@* && $(qselect) == all.q@head ]]
}

# What Debian's packages do on installation, with a scheduler that runs at once.
start_gridengine() {
    local spool=/var/spool/gridengine
    unpack_tool gridengine
    link_head
    mkdir -p $CELL/common $spool/{spooldb,qmaster/job_scripts,execd}
    sed 's/sgeadmin/none/' /usr/share/gridengine/default-bootstrap >$CELL/common/bootstrap
    echo head >$CELL/common/act_qmaster
    /usr/share/gridengine/scripts/init_cluster "${CELL%/*}" default $spool/spooldb root
    on_head sge_qmaster
    wait_for on_head qconf -ah lab
    qconf -as lab
    qconf -ssconf | sed -E 's/^(flush_submit_sec|flush_finish_sec) .*/\1 1/' >/tmp/scheduling
    qconf -Msconf /tmp/scheduling
    qconf -sq | sed -E 's/^qname .*/qname all.q/; s/^hostlist .*/hostlist head/; s/^load_thresholds .*/load_thresholds NONE/
        s/^pe_list .*/pe_list NONE/; s/^slots .*/slots 8/; s/^shell .*/shell \/bin\/sh/' >/tmp/queue
    qconf -Aq /tmp/queue
    on_head sge_execd
    wait_for queue_is_ready
}

# A pool of one host, the lab, on which a user proves who they are by making a directory in /tmp.
start_htcondor() {
    local tool=$LAB/tools/htcondor/usr
    use_tool htcondor
    link_head
    install -d -o daemon /var/{log,spool,lib,lock,run}/condor /var/lib/condor/execute
    root_file /etc/condor/condor_config "RELEASE_DIR = $tool" "LIBEXEC = $tool/libexec/condor" 'CONDOR_IDS = 1.1' \
        'LOG = /var/log/condor' 'SPOOL = /var/spool/condor' 'LOCK = /var/lock/condor' 'RUN = /var/run/condor' \
        'EXECUTE = /var/lib/condor/execute' 'DAEMON_LIST = MASTER COLLECTOR SCHEDD' 'CONDOR_HOST = lab' \
        'NETWORK_INTERFACE = 192.0.2.1' 'ENABLE_IPV6 = false' 'SEC_DEFAULT_AUTHENTICATION_METHODS = FS' 'USE_PROCD = false' \
        'BASE_CGROUP =' 'ALLOW_'{READ,WRITE,DAEMON,ADMINISTRATOR}' = *' 'MAIL = /bin/true'
    ln -s "$tool"/bin/condor_{submit,q,status} /usr/bin
    "$tool/sbin/condor_master" </dev/null 3>&- 4>&-
    wait_for condor_q
}

# serve_port PORT: a server on head that answers "served", for this test.
serve_port() {
    background ip netns exec remote socat "TCP6-LISTEN:$1,fork,reuseaddr" 'SYSTEM:echo served'
    wait_for as_user bash -c "cat </dev/tcp/$HEAD/$1" &>/dev/null
}
