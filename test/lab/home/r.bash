# R, with a private repository and a personal library.

publish_r() {
    local work=$BATS_TEST_TMPDIR/r-$2 dir=$REGISTRY_FILES/cran/src/contrib
    root_file "$work/$1/DESCRIPTION" "Package: $1" "Version: $2" 'Title: Test' 'Description: Test.' 'License: MIT' \
        'Author: Tester' 'Maintainer: Tester <tester@example.org>' 'ByteCompile: no'
    root_file "$work/$1/NAMESPACE" 'export(hello)'
    root_file "$work/$1/R/hello.R" "hello <- function() cat('$1 $2 works\\n')"
    mkdir -p "$dir"
    tar -czf "$dir/$1_$2.tar.gz" -C "$work" "$1"
    printf '%s\n' "Package: $1" "Version: $2" '' >>"$dir/PACKAGES"
    gzip -kf "$dir/PACKAGES"
}

r_home() {
    require Rscript
    dotfile .Rprofile "options(repos = c(lab = '$REGISTRY/cran'), digits = 4)" \
        "Sys.setenv(GITHUB_PAT = \"$(secret rprofile)\", SITE = \"north\")" "options(census.api_key = '$(secret roption)')"
    dotfile .Renviron DATA_DIR=/data "OPENAI_API_KEY=$(secret renviron)" "GITLAB_PAT = $(secret rblanks)" R_DEFAULT_PACKAGES=utils
    home_file .R/Makevars 'CFLAGS = -O1 -DFROM_MAKEVARS'
    home_file .Rhistory "login('$(secret rhistory)')"
}

r_install() {
    publish_r oldr 1.0
    publish_r newr 1.0
    outside "Rscript -e 'dir.create(Sys.getenv(\"R_LIBS_USER\"), recursive = TRUE)
        install.packages(\"oldr\", Sys.getenv(\"R_LIBS_USER\"), INSTALL_opts = \"--no-test-load\")'"
    publish_r oldr 2.0
}
