# For suites whose users come from LDAP: `load ../lab/ldap`. The head of bin/ldap-directory lists the users and groups.
# tester and other keep their numbers, so `jail`, `as_user` and the rest work as ever.

# start_directory sssd|nslcd [GROUP:GID:MEMBER,...]...: for a whole file, in its setup_file and before start_cluster.
start_directory() {
    [[ -x $LAB/tools/ldap/usr/sbin/slapd ]] || skip "slapd is not installed: test/lab/provide tools directory, on Debian"
    require_real_root
    ldap-directory start "$@"
}

# use_directory sssd|nslcd [GROUP:GID:MEMBER,...]...: the same, until the end of one test.
use_directory() {
    start_directory "$@"
    defer ldap-directory stop
}
