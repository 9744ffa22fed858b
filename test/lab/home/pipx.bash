# pipx, with an application of the user's.

pipx_home() {
    require pipx
    needs_part pip
}

pipx_install() {
    python_registry
    # pipx installs these three for all applications to share.
    publish_wheel wheel 1.0
    mkdir -p "$REGISTRY_FILES"/simple/{pip,setuptools}
    cp /usr/share/python-wheels/pip-*.whl "$REGISTRY_FILES/simple/pip"
    cp /usr/share/python-wheels/setuptools-*.whl "$REGISTRY_FILES/simple/setuptools"
    outside "pipx install --index-url $PYTHON_INDEX oldapp"
}
