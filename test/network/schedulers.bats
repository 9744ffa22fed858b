# bats file_tags=slow
# PBS, LSF and HTCondor, as far as their configuration and ports go. gridengine.bats has a real scheduler.

load ../lab/helpers
load ../lab/checks
load ../lab/schedulers

setup_file() {
    link_head
}

host_file() {
    root_file "$@"
    defer rm "$1"
}

# port_is_closed PORT [OPTION...]
port_is_closed() {
    fails_inside 'Connection refused' "${@:2}" bash -c "cat </dev/tcp/$HEAD/$1"
}

port_is_open() {
    [[ $(jail "${@:2}" bash -c "cat </dev/tcp/$HEAD/$1") == served ]]
}

@test "a host without a scheduler blocks the usual ports, says how to allow one, and changes nothing else" {
    serve_port 15001
    port_is_closed 15001
    port_is_open 15001 --allow-host 15001
    port_is_open 15001 --network open
    for port in 6444 6881 9618; do
        run -1 ctl explain host head:$port
        says schedulers.list "NETWORK_BLOCKLIST_EXCEPT += head:$port"
    done
    is_rejected --publish 6881
    says 'add --allow-host 6881'
    run -0 jail --publish 6881 --allow-host 6881 sh -c 'command -v qsub bsub condor_submit || echo none'
    [[ $output == none ]]
}

@test "ports come from each scheduler's files and variables, and from /etc/services" {
    host_file /etc/pbs.conf PBS_SERVER=head '#PBS_MOM_SERVICE_PORT=7000' PBS_BATCH_SERVICE_PORT=7001
    host_file /srv/lsf/lsf.conf 'LSB_MBD_PORT="7002" # the master'
    host_file /etc/condor/condor_config 'SHARED_PORT_ARGS = -t 7000 -p 7003'
    host_file /etc/condor/config.d/10-pool 'collector_host = head:7004?sock=collector, spare:7005'
    host_file /srv/sge/cell/common/settings.sh 'SGE_QMASTER_PORT=7006; export SGE_QMASTER_PORT'
    echo 'pbs_mom 7008/tcp' >>/etc/services
    defer sed -i '$d' /etc/services
    export LSF_ENVDIR=/srv/lsf SGE_ROOT=/srv/sge SGE_CELL=cell SGE_EXECD_PORT=7007
    port=7001
    for origin in pbs.conf:3 lsf.conf:1 condor_config:1 10-pool:1 10-pool:1 settings.sh:1 '$SGE_EXECD_PORT' /etc/services; do
        run -1 ctl explain host head:$((port++))
        says "$origin"
    done
    run -0 ctl explain host head:7000
    serve_port 7001
    port_is_closed 7001
    run -77 jail bsub
    says 'PBS and LSF and Grid Engine and HTCondor cannot be used'
}

@test "a configuration that a jail could have written is not read, and the launch says so" {
    user_file conf/lsf.conf LSB_MBD_PORT=7002
    serve_port 7002
    LSF_ENVDIR=$PROJECT/conf inside "cat </dev/tcp/$HEAD/7002" ''
    [[ $output == served ]]
    warns "$PROJECT/conf/lsf.conf" --deny-host
}

@test "the open network closes only the ports of the host's scheduler, over IPv4 and IPv6" {
    host_file /etc/pbs.conf PBS_SERVER=head
    serve_port 15001
    serve_port 6444
    port_is_closed 15001 --network open
    port_is_open 6444 --network open
    for HEAD in 2001:db8::10 ::ffff:192.0.2.10; do
        port_is_closed 15001 --network open
        port_is_open 15001 --network open --allow-host 15001
    done
    run -1 jail --network open sandbox-why head:15001
    says 'even in the open network' 'NETWORK_BLOCKLIST_EXCEPT += 15001'
}

@test "without the syscall supervisor, the open network is warned of" {
    host_file /etc/pbs.conf PBS_SERVER=head
    run -0 as_user without broker agent-sandbox -q --network open true
    says 'can reach PBS' '--network filtered'
}

@test "a scheduler's sockets and tokens are hidden in a shared /tmp and home" {
    host_file /var/spool/torque/server_name head
    serve_socket /tmp/trqauthd-unix
    serve_socket /var/tmp/pbs_default_2001
    defer rm /tmp/trqauthd-unix /var/tmp/pbs_default_2001
    is_unreachable /tmp/trqauthd-unix --set PRIVATE_TMP=false
    is_unreachable /var/tmp/pbs_default_2001 --set PRIVATE_TMP=false
    warns 'qsub -f'
    canary $USER_HOME/.condor/tokens.d/pool
    CONDOR_CONFIG=ONLY_ENV is_unreadable $USER_HOME/.condor/tokens.d/pool --set HOME_ACCESS=read
    [[ -z $stderr ]]
}

@test "a link or a file that only has the name of a scheduler's socket hides nothing" {
    host_file /etc/pbs.conf PBS_SERVER=head
    as_other ln -s /usr/bin /var/tmp/pbs_link
    as_other ln -s /etc/pbs.conf /tmp/trqauthd-unix
    defer rm /var/tmp/pbs_link /tmp/trqauthd-unix
    user_file tmp/pbs_job.sh script
    TMPDIR=$PROJECT/tmp run -0 jail cat tmp/pbs_job.sh /etc/pbs.conf
    says script PBS_SERVER=head
}

@test "a bare HOST:PORT gives a port in Torque's server_name, and not where it continues another setting" {
    host_file /var/spool/torque/server_name head:7001
    host_file /etc/condor/condor_config "WEB_CACHES = first:8443, \\" '    second:8443'
    run -1 ctl explain host head:7001
    run -0 ctl explain host head:8443
}

@test "a client that is a link to a general program leaves that program working" {
    host_file /etc/pbs.conf PBS_SERVER=head
    ln -s /usr/bin/env /usr/local/bin/qstat
    defer rm /usr/local/bin/qstat
    run -0 jail sh -c 'qstat; env echo "refused with $?"'
    says 'refused with 77'
}
