# bats file_tags=slow
# seconds: 170
# Each way to install, from a checkout that is then deleted, up to a turn of the Gemini CLI.

load ../lab/packaging

with_our_module() {
    with_modules 'module load agent-sandbox; "$@"' "$@"
}

launches_from() {
    run -0 as_user $1/bin/agent-sandbox-ctl doctor
    says 'built by bwrap'
}

# out_of_the_way PATH...: for this test.
out_of_the_way() {
    local path
    for path; do
        mv "$path" "$path.away"
        defer mv "$path.away" "$path"
    done
}

@test "an admin installs the tarball beside an earlier version" {
    as_user make -C $CHECKOUT dist
    first=$(cksum <"$(echo $CHECKOUT/build/dist/*.tar.gz)")
    as_user find $CHECKOUT -exec touch -hd yesterday {} +
    as_user sh -c "umask 077; make -C $CHECKOUT dist"
    [[ $(cksum <"$(echo $CHECKOUT/build/dist/*.tar.gz)") == "$first" ]]

    root_file $ADMIN_CONFIG/sandbox.ini < <(sed -E 's/^;([A-Z])/\1/; /^(AUDIT_SYSLOG|MEMORY)/d' $PREFIX/share/agent-sandbox/admin.ini)
    before=$(cksum $ADMIN_CONFIG/*)
    tar -xf $CHECKOUT/build/dist/*.tar.gz -C $SCRATCH
    defer rm -rf /opt/site /opt/modulefiles
    umask 077
    install -d -m 755 /opt/site /opt/modulefiles
    make -C $SCRATCH/agent-sandbox-* install VERSION=99.0 PREFIX=/opt/site/99.0 MODULEDIR=/opt/modulefiles \
        CFLAGS='-O1 -frecord-gcc-switches' LDFLAGS=-Wl,--build-id=0xc0ffee00
    umask 022
    [[ $(cksum $ADMIN_CONFIG/*) == "$before" && -z $(find /opt/site -perm /6022) ]]

    run -0 readelf -Wahd -p .GCC.command.line /opt/site/99.0/bin/agent-sandbox
    says ' -O1 ' c0ffee00 BIND_NOW GNU_RELRO 'Position-Independent' __stack_chk_fail printf_chk
    earlier=$($PREFIX/bin/agent-sandbox --version | cut -d' ' -f2)
    for MODULE_SYSTEM in environment-modules lmod; do
        run -0 with_modules "module load agent-sandbox/99.0; agent-sandbox --version; agent-sandbox -q true
            module swap agent-sandbox agent-sandbox/$earlier; agent-sandbox --version; agent-sandbox -q true"
        says 'agent-sandbox 99.0' "agent-sandbox $earlier"
    done
    out_of_the_way $PREFIX
    does_the_main_job with_our_module
}

# bats test_tags=matrix
@test "with an rpath by any means it launches, and from a read-only prefix runs Gemini with a .env and a module" {
    install -d -o tester /opt/site
    defer rm -rf /opt/site /opt/modulefiles
    build=(as_user make -C "$CHECKOUT" install PREFIX=/opt/site/prefix)
    "${build[@]}"
    run -0 readelf -l /opt/site/prefix/libexec/agent-sandbox/enter
    never_says INTERP

    # A library that is only where the flags say, as in a site's own software tree.
    library=$(realpath "$(cc -print-file-name=libinih.so)")
    install -D "$library" $SCRATCH/libs/libinih.so.1
    ln -s libinih.so.1 $SCRATCH/libs/libinih.so
    out_of_the_way "$library"
    LD_RUN_PATH=$SCRATCH/libs LIBRARY_PATH=$SCRATCH/libs "${build[@]}"
    launches_from /opt/site/prefix
    "${build[@]}" LDFLAGS=-L$SCRATCH/libs
    launches_from /opt/site/prefix
    cp -R $SCRATCH/libs /opt/site
    "${build[@]}" LDFLAGS='-L/opt/site/libs -Wl,-rpath,/opt/site/libs'
    rm -rf ${SCRATCH:?}/*
    mount --bind -o ro /opt/site /opt/site
    defer umount /opt/site
    out_of_the_way $PREFIX
    launches_from /opt/site/prefix

    root_file /opt/modulefiles/site-tool/1.0.lua 'prepend_path("PATH", "/opt/modulefiles/bin")' 'setenv("SITE_VERSION", "1.0")'
    root_file /opt/modulefiles/bin/site-tool '#!/bin/sh' 'echo "site tool $SITE_VERSION"'
    chmod 755 /opt/modulefiles/bin/site-tool
    user_config 'SANDBOX_MODULES += site-tool/1.0'
    user_file .env DATABASE_PASSWORD=canary
    start_model 127.0.0.1:8080 'site-tool >result.txt; echo "secrets [$(cat .env)]"'
    prepare_agent gemini
    PREFIX=/opt/site/prefix run -0 with_our_module agent-sandbox "${AGENT_TURN[@]}"
    says "$MODEL_FINISHED"
    [[ $(<result.txt) == 'site tool 1.0' && $(<.env) == *canary ]]
    run -0 model_tool_output
    says 'secrets []'
}

# bats test_tags=matrix
@test "a user without root builds a clone with conda-forge's libraries and bubblewrap" {
    use_tool rootless
    deps=$(realpath $LAB/tools/rootless)
    out_of_the_way /usr/bin/bwrap /usr/include/{seccomp.h,ini.h,libmnl,jansson.h}
    as_user git clone -q file://$CHECKOUT $SCRATCH/clone
    as_user make -C $SCRATCH/clone install PREFIX=$USER_HOME/.local DEPS=$deps PKG_CONFIG=$deps/bin/pkg-config
    run -0 ldd $USER_HOME/.local/{bin/agent-sandbox,libexec/agent-sandbox/key-broker}
    says $deps/lib/lib{seccomp,curl}
    ignores_library_path $USER_HOME/.local/bin/agent-sandbox
    PATH=$USER_HOME/.local/bin:${PATH#*:}
    user_config "BWRAP = $deps/bin/bwrap"
    [[ $(jail printenv SANDBOX_BACKEND) == bwrap ]]
    does_the_main_job as_user
}

# bats test_tags=matrix
@test "the Debian package" {
    require dpkg-shlibdeps
    require_real_root
    as_user make -C $CHECKOUT deb
    dpkg --no-triggers --install $CHECKOUT/build/dist/*.deb
    defer dpkg --no-triggers --purge agent-sandbox
    [[ $(dpkg-query -Wf '${Depends}' agent-sandbox) == *bubblewrap*libseccomp2* ]]
    [[ $(command -v agent-sandbox) == /usr/bin/agent-sandbox ]]
    does_the_main_job as_user
}
