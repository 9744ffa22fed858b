# micromamba, with its root in ~/micromamba and its package cache moved by a setting.

micromamba_home() {
    source "$HOME_PARTS/pip.bash"
    source "$HOME_PARTS/conda.bash"
    use_programs python-tools micromamba
    export MAMBA_ROOT_PREFIX=$USER_HOME/micromamba
    conda_settings
    dotfile .mambarc 'channel_priority: strict' 'use_lockfiles: true'
    home_file .mamba/auth/authentication.json "{\"conda.example.org\": {\"type\": \"BearerToken\", \"token\": \"$(secret mamba)\"}}"
}

micromamba_install() {
    conda_registry
    outside 'micromamba create -n small oldconda'
}
