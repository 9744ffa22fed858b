# bats file_tags=slow
# The RPM, and what rpm's own checks make of our programs.

load ../lab/packaging

@test "the installed programs pass check-rpaths, and still ignore LD_LIBRARY_PATH" {
    require rpmbuild
    RPM_BUILD_ROOT=$PREFIX run -0 /usr/lib/rpm/check-rpaths
    [[ -z $output ]]
    ignores_library_path $PREFIX/bin/agent-sandbox
}

# rpath_with [PREFIX...] make ARGUMENT...
rpath_with() {
    "$@" -C $CHECKOUT --eval 'rpath: ; @echo $(DYNAMIC)' rpath
}

@test "the rpath has the C library's directory with Spack's arguments, and where /usr is not merged" {
    mapfile -t arguments < <(python3 -c 'import ast, sys
for node in ast.walk(ast.parse(sys.stdin.read())):
    if isinstance(node, ast.Constant) and str(node.value).endswith("="):
        print(node.value)' <$CHECKOUT/share/packaging/package.py)
    [[ ${arguments[*]} == *PREFIX=* ]]
    [[ $(rpath_with make "${arguments[@]}") == *'-rpath,/usr/$LIB' ]]
    [[ $(rpath_with make DEPS=/opt/deps) == *'-rpath,/opt/deps/lib:/usr/$LIB' ]]
    run -0 rpath_with as_user bwrap --ro-bind /usr /usr --ro-bind /etc /etc --ro-bind $CHECKOUT $CHECKOUT --dev /dev \
        --symlink usr/bin /bin --symlink usr/lib64 /lib64 --ro-bind /usr/lib /lib make
    says "-rpath,/lib/$(uname -m)-linux-gnu:/usr/\$LIB"
}

@test "the spec parses, and asks for every library that the build looks for" {
    require rpmspec
    as_user make -C $CHECKOUT build/dist/agent-sandbox.spec
    spec=$CHECKOUT/build/dist/agent-sandbox.spec
    [[ $(rpmspec -q --srpm --qf '%{name} %{version}' $spec) == $($PREFIX/bin/agent-sandbox --version) ]]
    run -0 rpmspec -q --buildrequires $spec
    for package in inih libseccomp libmnl $(cut -d: -f2 /src/{bin,libexec}/*/packages | xargs); do
        says "pkgconfig($package)"
    done
}

@test "nothing calls a function that jansson 2.11 lacks, as RHEL 8 began with that" {
    run -1 grep -rnE '\b(jansson_version_|json_object_((get|set|del)n|keylen|iter_key_len|update_(\w*new|recursive)))' /src/{bin,lib,libexec}
}

# bats test_tags=matrix
@test "make rpm passes rpm's checks and rpmlint, and the package installs, launches and goes away" {
    require rpmbuild rpmlint
    require_real_root
    # Red Hat's macros run these two. Debian's rpm knows of no installed package, so it cannot check dependencies.
    user_file $USER_HOME/.rpmmacros '%__arch_install_post /usr/lib/rpm/check-rpaths && /usr/lib/rpm/check-buildroot'
    run -0 as_user make -C $CHECKOUT rpm RPMFLAGS=--nodeps
    says '+ /usr/lib/rpm/check-rpaths' '+ /usr/lib/rpm/check-buildroot'
    package=$(echo $CHECKOUT/build/dist/*."$(uname -m)".rpm)
    # Debian's rpmlint has no distribution's lists, and its rpm neither strips programs fully nor compresses manuals.
    { cat /src/share/packaging/rpmlintrc; echo 'addFilter("invalid-license|no-(group|buildroot)-tag|unstripped|manual-page|manpage")'; } >$SCRATCH/rpmlintrc
    run -0 as_user rpmlint -r $SCRATCH/rpmlintrc $CHECKOUT/build/dist/*.rpm
    says ' 0 errors, 0 warnings'
    run -0 rpm -qp --requires $package
    says 'bubblewrap >= 0.4.0' libseccomp.so.2 libjansson.so.4 libmicrohttpd
    rpm --install --nodeps $package
    rpm --verify --nodeps agent-sandbox
    [[ $(command -v agent-sandbox) == /usr/bin/agent-sandbox ]]
    ignores_library_path /usr/bin/agent-sandbox
    run -0 ctl doctor
    says 'built by bwrap'
    does_the_main_job as_user
    rpm --erase agent-sandbox
    [[ -z $(find /usr/{bin,libexec,share} -name '*agent-sandbox*') ]]
}
