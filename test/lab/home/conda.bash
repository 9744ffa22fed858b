# conda, installed in ~/miniforge3, with a private channel and environments in both of the usual places.

CONDA_CHANNEL=http://tester:$(secret channel)@${REGISTRY#http://}/conda
CONDA_PLACEHOLDER=/opt/placeholder

about_file() {
    jq -n --arg sha256 "$(sha256sum <"$1" | cut -c-64)" --arg md5 "$(md5sum <"$1" | cut -c-32)" \
        --argjson size "$(stat -c %s "$1")" '{$sha256, $md5, $size}'
}

# publish_conda NAME: a package with a program of that name, which has its environment's path written into it, as most do.
publish_conda() {
    local work=$BATS_TEST_TMPDIR/conda-$1 file=$1-1.0-0.tar.bz2 dir=$REGISTRY_FILES/conda/noarch index
    root_file "$work/bin/$1" '#!/bin/sh' "test -d $CONDA_PLACEHOLDER/conda-meta && echo $1 works"
    chmod 755 "$work/bin/$1"
    root_file "$work/info/files" "bin/$1"
    about_file "$work/bin/$1" | jq --arg _path "bin/$1" --arg prefix_placeholder $CONDA_PLACEHOLDER '{paths_version: 1,
        paths: [{$_path, $prefix_placeholder, file_mode: "text", path_type: "hardlink", sha256, size_in_bytes: .size}]}' \
        >"$work/info/paths.json"
    jq -n --arg name "$1" '{$name, version: "1.0", build: "0", build_number: 0, depends: [], subdir: "noarch",
        noarch: "generic"}' >"$work/info/index.json"
    (cd "$work" && tar -cjf "$dir/$file" info/* bin/*)
    index=$({ cat "$dir/repodata.json" "$work/info/index.json" && about_file "$dir/$file"; } |
        jq -s --arg file "$file" '.[0] * {packages: {($file): (.[1] + .[2])}}')
    echo "$index" >"$dir/repodata.json"
}

conda_registry() {
    local name
    [[ ! -d $REGISTRY_FILES/conda ]] || return 0
    for name in noarch linux-64 linux-aarch64; do
        registry_file conda/$name/repodata.json "{\"info\": {\"subdir\": \"$name\"}, \"packages\": {}}"
    done
    for name in oldconda newconda oldpixi newpixi; do publish_conda $name; done
}

conda_settings() {
    dotfile .condarc 'channels:' "  - $CONDA_CHANNEL" 'channel_priority: strict' 'always_yes: true' 'quiet: true' \
        'notify_outdated_conda: false' 'number_channel_notices: 0'
}

# The lab's conda takes a virtual environment of its own Python for its base environment, which saves copying it.
conda_home() {
    local root=$USER_HOME/miniforge3
    [[ -d $LAB/tools/conda ]] || use_tool conda
    as_user "$LAB/tools/conda/bin/python" -m venv --without-pip --system-site-packages "$root"
    user_file "$root/bin/conda" "#!$root/bin/python" 'import sys, conda.cli' 'if __name__ == "__main__": sys.exit(conda.cli.main())'
    chmod 755 "$root/bin/conda"
    user_file "$root/conda-meta/history" ''
    as_user mkdir "$root/condabin"
    as_user cp "$root/bin/conda" "$root/condabin"
    PATH=$root/condabin:$PATH
    conda_settings
    user_file "$root/.condarc" 'custom_channels:' "  private: https://conda.example.org/t/$(secret rootrc)"
    home_file .conda/condarc 'custom_channels:' "  second: https://tester:$(secret secondrc)@conda.example.org"
    home_file .config/binstar/https%3A%2F%2Fapi.anaconda.org.token "$(secret binstar)"
}

conda_install() {
    conda_registry
    outside "conda create -n old -c $CONDA_CHANNEL oldconda; conda create -p ~/.conda/envs/second --offline oldconda"
    home_file miniforge3/envs/old/conda-meta/state "{\"env_vars\": {\"DATA\": \"/data\", \"MY_API_KEY\": \"$(secret state)\"}}"
    home_file .conda/envs/second/etc/conda/activate.d/env_vars.sh 'export SITE=north' "export HF_TOKEN=$(secret activate)"
}
