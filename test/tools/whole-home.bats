# bats file_tags=slow
# A home that has every tool's settings, secrets and installations at once.

load ../lab/helpers
load ../lab/backends
load ../lab/home

whole_home() {
    # shellcheck disable=SC2046
    quick_home $(all_parts)
    remember_home
}

# The user's files that a jail with those options can read, by their real path or through its own HOME.
readable_inside() {
    local files
    mapfile -t files < <(find_own -xtype f -size +0 -printf '%P\n')
    run -0 --separate-stderr jail "$@" -- bash -c 'for file; do
        if grep -qs "" "/home/tester/$file" || grep -qs "" "$HOME/$file"; then echo "$file"; fi; done' - "${files[@]}"
}

@test "no canary appears inside, and the user's files are unchanged" {
    check() {
        whole_home
        no_canary_inside
        home_is_unchanged
    }
    on_each check bwrap firejail landlock
}

@test "an ordinary launch prints one line, the first time too" {
    whole_home
    for _ in first second; do
        run -0 as_user agent-sandbox true
        ((${#lines[@]} == 1))
    done
}

@test "--profile untrusted gets none of the tools' settings or installations" {
    whole_home
    readable_inside
    says .npmrc .cargo/config.toml .m2/settings.xml .m2/repository/
    no_canary_inside --profile untrusted
    # The programs that PATH leads to are still shown, so that there is something to run.
    readable_inside --profile untrusted
    never_says .npmrc .cargo/config.toml .m2/
    PATH=$PREFIX/bin:$LAB/bin:/usr/bin:/bin readable_inside --profile untrusted
    # The profile lists the shell's start-up files itself.
    run -1 grep -vE '(bashrc|bash_profile|zshrc|config\.fish)$' <<<"$output"
}
