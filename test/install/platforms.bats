# bats file_tags=slow,matrix
# seconds: 200
# Builds for other platforms than this one.

load ../lab/packaging

@test "the formula, from the tap's git and from the tarball, in Homebrew's layout" {
    require ruby
    as_user make -C $CHECKOUT dist URL=file://$CHECKOUT/build/dist/stable.tar.gz
    as_user sh -c "cd $CHECKOUT/build/dist && mv *.tar.gz stable.tar.gz"
    as_user mock-brew $USER_HOME/stable $CHECKOUT/build/dist/agent-sandbox.rb
    install -d -o tester /home/linuxbrew
    defer rm -rf /home/linuxbrew
    brew=/home/linuxbrew/.linuxbrew
    as_user mock-brew $brew $CHECKOUT/Formula/agent-sandbox.rb
    run -0 readelf -l $brew/Cellar/agent-sandbox/*/libexec/agent-sandbox/enter
    says $brew/lib/ld.so
    for root in $brew $USER_HOME/stable; do
        for backend in bwrap firejail landlock; do
            # Not on PATH, so that the jail gets our libraries for our sake alone.
            run -0 --separate-stderr as_user $root/bin/agent-sandbox -q --backend $backend sh -c 'sandbox-why /usr; printenv SANDBOX_BACKEND'
            [[ $output == *read-only*$backend ]]
        done
    done
    ignores_library_path $brew/bin/agent-sandbox
    PATH=$brew/bin:$PATH
    ctl config init
    as_user test -w $USER_CONFIG/sandbox.ini
    does_the_main_job as_user
}

@test "it builds against glibc 2.28" {
    use_tool sysroot rootless
    sysroot=$(echo $LAB/tools/sysroot/*/sysroot)
    as_user make -C $CHECKOUT DEPS=$LAB/tools/rootless CFLAGS="-O2 --sysroot=$sysroot" LDFLAGS="-B$sysroot/usr/lib64"
    newest=$(readelf -V $CHECKOUT/build/{bin,libexec/*}/* | grep -oE 'GLIBC_[0-9.]+' | sort -V | tail -n 1)
    [[ $newest == GLIBC_2.2[0-8] ]]
    cp -R $CHECKOUT/build $USER_HOME/built
    PATH=$USER_HOME/built/bin:$PATH
    does_the_main_job as_user
}

@test "it builds for aarch64, where the unit tests pass under qemu-user" {
    require aarch64-linux-gnu-gcc qemu-aarch64
    use_tool arm64
    root=$LAB/tools/arm64
    export PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig
    as_user make -C $CHECKOUT all test-programs CC=aarch64-linux-gnu-gcc CFLAGS=-O2 CPPFLAGS="-isystem $root/usr/include" \
        LDFLAGS="-L$root/usr/lib/aarch64-linux-gnu -Wl,--allow-shlib-undefined"
    [[ $(readelf -h $CHECKOUT/build/{bin,libexec/*}/* | awk '/Machine/ { print $2 }' | sort -u) == AArch64 ]]

    # qemu-user has no seccomp. That leaves out the tests of the helpers' confinement, and the guard around planning.
    cd $CHECKOUT
    for source in test/unit/*.c; do
        name=$(basename $source .c)
        [[ $name != *-confine ]] || continue
        run as_user qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=$root/usr/lib/aarch64-linux-gnu \
            build/test/unit/$name.bin
        [[ ${lines[-1]} == 1..[1-9]* ]]
        [[ $(grep '^not ok' <<<"$output" | grep -vc 'forbid_looking_around()$') == 0 ]]
    done
}
