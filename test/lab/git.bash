# make_repository [DIR]: a repository of the user's on the branch main, with one commit of the file src/file.
make_repository() {
    user_file "$USER_HOME/.gitconfig" '[user]' 'name = Tester' 'email = tester@example.org' '[init]' \
        'defaultBranch = main' '[protocol "file"]' 'allow = always'
    user_file "${1:-$PROJECT}/src/file" content
    as_user sh -ec 'cd "$1"; git init -q; git add .; git commit -qm first' sh "${1:-$PROJECT}"
}

# For on_each: the repository, and a network mode that every back end has, so that no launch warns.
start_afresh() {
    [[ -e .git ]] || make_repository "$PROJECT"
    user_config 'NETWORK_FILTER_MODE = open'
}
