# Go, with a private proxy from `go env -w`, a program in ~/go/bin and modules in its cache.

# publish_go NAME VERSION PACKAGE CODE
publish_go() {
    local module=example.org/$1 work=$BATS_TEST_TMPDIR/go
    rm -rf "$work"
    root_file "$work/$module@$2/go.mod" "module $module"
    root_file "$work/$module@$2/code.go" "package $3" "$4"
    registry_file "go/$module/@v/$2.mod" "module $module"
    registry_file "go/$module/@v/$2.info" "{\"Version\": \"$2\"}"
    echo "$2" >>"$REGISTRY_FILES/go/$module/@v/list"
    (cd "$work" && jar --create --no-manifest --file "$REGISTRY_FILES/go/$module/@v/$2.zip" "$module@$2"/*)
}

go_home() {
    require go
    PATH=$USER_HOME/go/bin:$PATH
    dotfile .config/go/env "GOPROXY=$REGISTRY/go,https://tester:$(secret go)@go.example.org" GONOSUMDB=example.org GOFLAGS=-mod=mod
    home_file .netrc "machine go.example.org login tester password $(secret gonetrc)"
    user_file "$USER_HOME/go/pkg/mod/cache/vcs/0123/config" '[remote "origin"]' "url = https://tester:$(secret govcs)@go.example.org/x"
}

go_install() {
    local name
    for name in old new; do
        publish_go $name-tool v1.0.0 main "func main() { println(\"$name-tool works\") }"
        publish_go ${name}lib v1.0.0 ${name}lib 'const Version = "1.0"'
    done
    user_file "$PROJECT/main.go" 'package main' 'import "example.org/oldlib"' 'func main() { println("oldlib", oldlib.Version) }'
    outside 'go env -w GOPROXY="$(go env GOPROXY | cut -d, -f1)" && go install example.org/old-tool@latest
        go mod init project && go mod tidy'
    as_user sed -i --follow-symlinks "s|^GOPROXY=.*|&,https://tester:$(secret go)@go.example.org|" "$USER_HOME/.config/go/env"
    publish_go oldlib v1.1.0 oldlib 'const Version = "1.1"'
}
