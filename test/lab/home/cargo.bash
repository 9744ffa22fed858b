# Rust as rustup lays it out, with a mirror in place of crates.io and a program from `cargo install`.

# publish_crate NAME FILE CODE
publish_crate() {
    local work=$BATS_TEST_TMPDIR/crates crate=$REGISTRY_FILES/crates/$1/1.0.0/download
    root_file "$work/$1-1.0.0/Cargo.toml" '[package]' "name = \"$1\"" 'version = "1.0.0"' 'edition = "2021"'
    root_file "$work/$1-1.0.0/src/$2" "$3"
    mkdir -p "${crate%/*}"
    tar -czf "$crate" -C "$work" "$1-1.0.0"
    jq -nc --arg name "$1" --arg cksum "$(sha256sum <"$crate" | cut -c-64)" \
        '{$name, vers: "1.0.0", deps: [], $cksum, features: {}, yanked: false}' | registry_file "index/${1:0:2}/${1:2:2}/$1"
}

# publish_rust CHANNEL: a release for rustup, whose programs start the lab's.
publish_rust() {
    local name target=x86_64-unknown-linux-gnu work=$BATS_TEST_TMPDIR/rustc dist=$REGISTRY_FILES/rustup/dist
    for name in cargo rustc; do root_file "$work/rustc/bin/$name" '#!/bin/sh' "exec $LAB/tools/rust/bin/$name \"\$@\""; done
    chmod 755 "$work"/rustc/bin/*
    root_file "$work/rustc/manifest.in" file:bin/{cargo,rustc}
    root_file "$work/components" rustc
    root_file "$work/rust-installer-version" 3
    mkdir -p "$dist"
    [[ -e $dist/rustc.tar.gz ]] || tar -czf "$dist/rustc.tar.gz" -C "$work/.." rustc
    {
        printf '%s\n' 'manifest-version = "2"' 'date = "2026-01-01"' '[profiles]' 'minimal = ["rustc"]'
        for name in rust rustc; do
            printf '%s\n' "[pkg.$name]" 'version = "1.96.0"' "[pkg.$name.target.$target]" 'available = true' \
                "url = \"$REGISTRY/rustup/dist/rustc.tar.gz\"" "hash = \"$(sha256sum <"$dist/rustc.tar.gz" | cut -c-64)\"" \
                "components = [{pkg = \"rustc\", target = \"$target\"}]" 'extensions = []'
        done
    } >"$dist/channel-rust-$1.toml"
    sha256sum "$dist/channel-rust-$1.toml" >"$dist/channel-rust-$1.toml.sha256"
}

cargo_home() {
    local name path=$PATH
    use_tool rust rustup
    PATH=$USER_HOME/.cargo/bin:$path
    export RUSTUP_DIST_SERVER=$REGISTRY/rustup
    as_user mkdir -p "$USER_HOME/.cargo/bin"
    as_user cp "$LAB/tools/rustup/usr/bin/rustup" "$USER_HOME/.cargo/bin"
    for name in cargo rustc; do as_user ln -s rustup "$USER_HOME/.cargo/bin/$name"; done
    home_file .rustup/settings.toml 'version = "12"' 'profile = "minimal"' 'auto_self_update = "disable"' '[overrides]'
    home_file .cargo/env 'export PATH="$HOME/.cargo/bin:$PATH"'
    dotfile .cargo/config.toml '[source.crates-io]' 'replace-with = "mirror"' '[source.mirror]' "registry = \"sparse+$REGISTRY/index/\"" \
        '[alias]' 'go = "run --quiet"' '[registries.company]' 'index = "sparse+https://cargo.example.org/"' "token = \"$(secret cargo)\""
    home_file .cargo/credentials.toml '[registry]' "token = \"$(secret cargologin)\""
}

cargo_install() {
    local name
    publish_rust stable
    publish_rust 1.96.0
    registry_file index/config.json "{\"dl\": \"$REGISTRY/crates\"}"
    for name in old new; do
        publish_crate $name-tool main.rs "fn main() { println!(\"$name-tool works\") }"
        publish_crate ${name}lib lib.rs "pub const NAME: &str = \"${name}lib\";"
    done
    user_file "$PROJECT/Cargo.toml" '[package]' 'name = "project"' 'edition = "2021"' '[dependencies]' 'oldlib = "1"'
    user_file "$PROJECT/src/main.rs" 'fn main() { println!("{} works", oldlib::NAME) }'
    outside 'rustup default stable && cargo install --debug old-tool && cargo fetch'
}
