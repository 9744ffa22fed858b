# Users from LDAP: what the helper user-lookup adds to a launch that asks for a name, and to each further lookup.

ldap-directory start nslcd
open='agent-sandbox --set FILTER_PASSWD=false'
many="getent passwd$(printf ' colleague%.0s' {1..200})"
compare users -n files 'agent-sandbox whoami' -n helper "$open whoami" -n many "$open $many" -n outside "$many"

report 'agent-sandbox whoami' "$(turn_ms users files)" ms
report 'the same through user-lookup' "$(turn_ms users helper)" ms
report 'a lookup through nslcd, outside' "$(calculate "$(turn_ms users outside) / 200")" ms
report 'the same in a jail' "$(calculate "($(turn_ms users many) - $(turn_ms users helper)) / 200")" ms
