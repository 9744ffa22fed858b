# pip, with a private index and packages in ~/.local.

PYTHON_INDEX=http://tester:$(secret index)@${REGISTRY#http://}/simple/

# publish_wheel NAME VERSION: a module, and a program of the same name that prints its version.
publish_wheel() {
    local work=$BATS_TEST_TMPDIR/wheel-$1-$2 info=$1-$2.dist-info
    root_file "$work/$1.py" "def main(): print('$1 $2 works')"
    root_file "$work/$info/METADATA" 'Metadata-Version: 2.1' "Name: $1" "Version: $2"
    root_file "$work/$info/WHEEL" 'Wheel-Version: 1.0' 'Root-Is-Purelib: true' 'Tag: py3-none-any'
    root_file "$work/$info/entry_points.txt" '[console_scripts]' "$1 = $1:main"
    root_file "$work/$info/RECORD" "$1.py,," "$info/"{METADATA,WHEEL,entry_points.txt,RECORD},,
    mkdir -p "$REGISTRY_FILES/simple/$1"
    (cd "$work" && /usr/bin/python3 -m zipfile -c "$REGISTRY_FILES/simple/$1/$1-$2-py3-none-any.whl" ./*)
}

python_registry() {
    local name
    [[ ! -d $REGISTRY_FILES/simple ]] || return 0
    for name in oldpy newpy oldapp newapp olduv newuv; do publish_wheel $name 1.0; done
    publish_wheel oldpy 2.0
}

# Puts the programs of a tool on PATH, but not the Python and the pip that came with them.
use_programs() {
    local name dir=/opt/lab/programs-of-$1
    [[ -d $LAB/tools/$1 ]] || use_tool "$1"
    mkdir -p "$dir"
    for name in "${@:2}"; do ln -sf "$LAB/tools/$1/bin/$name" "$dir"; done
    [[ :$PATH: == *":$dir:"* ]] || PATH=$dir:$PATH
}

pip_home() {
    require pip
    PATH=$USER_HOME/.local/bin:$PATH
    as_user mkdir -p "$USER_HOME/.local/bin"
    dotfile .config/pip/pip.conf '[global]' "index-url = $PYTHON_INDEX" 'disable-pip-version-check = true' \
        'break-system-packages = true' 'progress-bar = off' '[install]' 'only-binary = :all:'
    home_file .pypirc '[pypi]' 'username = __token__' "password = $(secret pypirc)"
    home_file .local/share/python_keyring/keyring_pass.cfg '[index]' "tester = $(secret keyring)"
}

pip_install() {
    python_registry
    outside 'pip install --user oldpy==1.0
        site=$(python3 -m site --user-site)
        mkdir "$site/extra" && echo extra >"$site/extra.pth" && echo "print(\"through a .pth file\")" >"$site/extra/more.py"'
}
