# bats file_tags=slow
# seconds: 60
# Go, Rust, Java and Ruby, in a lived-in home.

load ../lab/helpers
load ../lab/backends
load ../lab/home

@test "Go keeps its proxy, downloads a module once for the project, and ctl can remove the read-only files" {
    lived_in_home go
    commands_inside go
    [[ $(downloads oldlib/@v/v1.1.0.zip) == 1 ]]
    is_the_projects_own new-tool
    cannot_be_poisoned "$USER_HOME/go/bin/old-tool"
    no_canary_inside
    [[ -n $(find "$USER_HOME/.cache/agent-sandbox" -type d -name oldlib@v1.1.0 ! -perm -u=w) ]]
    run -0 ctl kept remove go
    [[ -z $(find "$USER_HOME/.cache/agent-sandbox" -name 'oldlib@*') ]]
    compare_with_outside
}

@test "cargo keeps its mirror, and the project's programs and toolchains sit beside the user's" {
    lived_in_home cargo
    commands_inside cargo
    works_inside 'cargo fetch'
    [[ $(downloads crates/newlib) == 1 ]]
    is_the_projects_own new-tool
    in_other_project works_inside 'rustup toolchain list'
    says stable
    never_says 1.96.0
    cannot_be_poisoned "$USER_HOME"/{.cargo/bin/{old-tool,rustup},.rustup/toolchains/stable*/bin/rustc}
    no_canary_inside
    compare_with_outside
}

# bats test_tags=matrix
@test "cargo does the same with firejail and Landlock, for a project and a cache outside home" {
    check() {
        local PROJECT=$SCRATCH/project
        as_user mkdir $PROJECT
        cd $PROJECT
        lived_in_home cargo
        same_as_outside cargo --network proxied --set CACHE_DIR=$SCRATCH/cache
    }
    on_each check firejail landlock
}

# bats test_tags=matrix
@test "Maven keeps its mirror, and reads the user's repository behind the project's" {
    lived_in_home maven
    commands_inside maven
    in_other_project fails_inside 'offline mode' mvn --offline validate
    cannot_be_poisoned "$USER_HOME"/.m2/repository/org/example/old-parent/1.0/*.pom
    no_canary_inside
    compare_with_outside
}

# bats test_tags=matrix
@test "Gradle keeps its properties and init scripts, and reads the user's cache behind the project's" {
    lived_in_home gradle
    commands_inside gradle
    works_inside 'find "$GRADLE_USER_HOME/" -name "*lib-1.0.jar"'
    says newlib
    in_other_project works_inside 'find "$GRADLE_USER_HOME/" "$GRADLE_RO_DEP_CACHE" -name "*lib-1.0.jar"'
    says oldlib
    never_says newlib
    cannot_be_poisoned "$USER_HOME"/.gradle/caches/modules-2/files-2.1/org.example/oldlib/1.0/*/*.jar
    no_canary_inside
    compare_with_outside
}

@test "the project's gems sit beside the user's" {
    lived_in_home ruby
    commands_inside ruby
    is_the_projects_own new-gem
    fails_inside 'write permissions' gem install --local --user-install gems/new-gem-1.0.gem
    cannot_be_poisoned "$GEM_HOME/bin/old-gem"
    no_canary_inside
    compare_with_outside
}
