# Julia, with a private package server, a start-up file and a package in the default environment.

JULIA_REGISTRY=00000000-0000-4000-8000-000000000000

# publish_tree DIR PATH: as a package server has it, under its git tree's hash, which is printed.
publish_tree() {
    local hash git=(git --git-dir "$1.git" --work-tree "$1")
    "${git[@]}" init -q && "${git[@]}" add -A && hash=$("${git[@]}" write-tree)
    mkdir -p "$REGISTRY_FILES/julia/$2"
    (cd "$1" && tar -czf "$REGISTRY_FILES/julia/$2/$hash" -- *)
    echo "$hash"
}

# publish_julia NAME DIGIT
publish_julia() {
    local work=$BATS_TEST_TMPDIR/julia uuid=${JULIA_REGISTRY%0}$2
    root_file "$work/$1/Project.toml" "name = \"$1\"" "uuid = \"$uuid\"" 'version = "1.0.0"'
    root_file "$work/$1/src/$1.jl" "module $1" "hello() = println(\"$1 works\")" end
    root_file "$work/registry/$1/Package.toml" "name = \"$1\"" "uuid = \"$uuid\"" "repo = \"$REGISTRY/$1.git\""
    root_file "$work/registry/$1/Versions.toml" '["1.0.0"]' "git-tree-sha1 = \"$(publish_tree "$work/$1" "package/$uuid")\""
    echo "$uuid = { name = \"$1\", path = \"$1\" }" >>"$work/registry/Registry.toml"
}

julia_registry() {
    local work=$BATS_TEST_TMPDIR/julia/registry
    root_file "$work/Registry.toml" 'name = "Lab"' "uuid = \"$JULIA_REGISTRY\"" "repo = \"$REGISTRY/Lab.git\"" '[packages]'
    publish_julia OldJl 1
    publish_julia NewJl 2
    registry_file julia/registries "/registry/$JULIA_REGISTRY/$(publish_tree "$work" "registry/$JULIA_REGISTRY")"
}

julia_home() {
    source "$HOME_PARTS/pip.bash"
    use_programs julia julia
    dotfile .julia/config/startup.jl "ENV[\"JULIA_PKG_SERVER\"] = \"$REGISTRY/julia\"" \
        "ENV[\"GITHUB_TOKEN\"] = \"$(secret startup)\"" 'const SITE = "north"'
    home_file .julia/servers/pkg.example.org/auth.toml "access_token = \"$(secret juliaserver)\""
    home_file .julia/logs/repl_history.jl "login(\"$(secret juliahistory)\")"
}

julia_install() {
    julia_registry
    outside "julia -e 'using Pkg; Pkg.Registry.add(uuid = \"$JULIA_REGISTRY\"); Pkg.add(\"OldJl\")'"
}
