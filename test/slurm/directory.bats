# bats file_tags=slow,matrix
# seconds: 30
# Jobs of a user from LDAP.

load ../lab/helpers
load ../lab/ldap
load ../lab/slurm

setup_file() {
    start_directory sssd
    start_cluster
}

@test "a job knows its user through either client, and other people only if the policy says so" {
    local script='whoami; getent passwd colleague | cut -d: -f5'
    for client in sssd nslcd; do
        ldap-directory use $client
        [[ $(as_user srun sh -c "$script") == $'tester\nColin Colleague' ]]
        for backend in bwrap firejail landlock; do
            [[ $(jail --backend $backend srun sh -c "$script") == tester ]]
            [[ $(jail --backend $backend --set FILTER_PASSWD=false srun sh -c "$script") == $'tester\nColin Colleague' ]]
        done
    done
}
