# pixi, with a private channel and a global tool.

pixi_home() {
    source "$HOME_PARTS/pip.bash"
    source "$HOME_PARTS/conda.bash"
    use_programs python-tools pixi
    PATH=$USER_HOME/.pixi/bin:$PATH
    dotfile .pixi/config.toml "default-channels = [\"$REGISTRY/conda\"]" 'pinning-strategy = "exact-version"' \
        '[pypi-config]' "index-url = \"$PYTHON_INDEX\""
    home_file .rattler/credentials.json "{\"conda.example.org\": {\"BearerToken\": \"$(secret rattler)\"}}"
}

pixi_install() {
    conda_registry
    outside 'pixi global install oldpixi'
}
