# The manual keeps up with the product.

load lab/helpers

@test "every key in the table is in the manual" {
    keys=$(sed -n 's/^KEY(\([A-Z_]*\),.*/\1/p' /src/lib/config/keys.def)
    [[ $keys == *HOME_ACCESS* ]]
    for key in $keys; do
        grep -qw "$key" /src/docs/*.md || fail "$key is not documented"
    done
}

@test "every option in --help is on the configuration page" {
    options=$(as_user agent-sandbox --help | grep -oE '^  --[a-z-]+')
    [[ $options == *--hide* ]]
    for option in $options; do
        grep -q -e "\`$option" /src/docs/configuration.md || fail "$option is not documented"
    done
}

@test "the configuration page's examples are valid" {
    awk '/^```/ { inside = $0 == "```ini"; number += inside; next } inside { print >("/tmp/example-" number) }' \
        /src/docs/configuration.md
    user_config </tmp/example-1
    admin_config </tmp/example-2
    ctl config check --profile ci
    run -1 ctl explain device /dev/fuse
    says DEVICES_BLACKLIST
}
