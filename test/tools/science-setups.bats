# bats file_tags=slow
# seconds: 35
# The research tools with their directories moved, on the other back ends, and against a jail that tries to change the user's own.

load ../lab/helpers
load ../lab/home
load ../lab/backends

@test "a jail cannot change what the user has installed, not even through a hard link" {
    lived_in_home pip micromamba r huggingface tex
    local file files=("$USER_HOME"/{.local/lib/python3*/site-packages/oldpy.py,micromamba/envs/small/bin/oldconda}
        "$USER_HOME"/{R/*/*/oldr/DESCRIPTION,.cache/huggingface/hub/blobs/*/*,.cache/torch/hub/checkpoints/old.pth}
        "$USER_HOME/texmf/tex/latex/oldstyle/oldstyle.sty")
    for file in "${files[@]}"; do
        as_user test -w "$file"
        fails_inside 'Read-only file system' sh -c 'echo poison >>"$1"' - "$file"
        fails_inside 'cross-device link' ln "$file" "$USER_HOME/.cache/link"
    done
    works_inside 'micromamba create -n copy oldconda; echo "echo poison" >>~/.conda/envs/copy/bin/oldconda'
    home_is_unchanged
}

@test "conda's directories can be moved by a link or by its settings, and one that is granted is used" {
    as_user mkdir "$SCRATCH/conda"
    as_user ln -s "$SCRATCH/conda" "$USER_HOME/.conda"
    lived_in_home conda
    as_user mkdir "$SCRATCH"/{envs,pkgs}
    printf '%s\n' "envs_dirs: [$SCRATCH/envs]" "pkgs_dirs: [$SCRATCH/pkgs]" >>"$USER_HOME/.condarc"
    works_inside 'conda create -n kept newconda'
    never_says WARNING
    works_inside '~/.conda/envs/kept/bin/newconda && ~/.conda/envs/second/bin/oldconda'
    [[ -z $(find "$SCRATCH" -name 'newconda*') ]]
    works_inside 'conda create -n real newconda' --rw "$SCRATCH"
    run -0 as_user "$SCRATCH/envs/real/bin/newconda"
}

@test "mamba installs in its real root if that is granted" {
    lived_in_home micromamba
    works_inside 'micromamba create -n real newconda' --rw "$USER_HOME/micromamba"
    run -0 as_user "$USER_HOME/micromamba/envs/real/bin/newconda"
}

@test "R's library can be moved by .Renviron or .Rprofile" {
    local setting
    lived_in_home r
    as_user cp -R "$USER_HOME"/R/*-library "$SCRATCH/R"
    as_user mv "$USER_HOME"/R/*-library/* "$USER_HOME/my-library"
    for setting in "R_LIBS_USER=$SCRATCH/R/%v" 'R_LIBS=${HOME}/my-library'; do
        user_file "$USER_HOME/dotfiles/Renviron" "$setting"
        works_inside 'Rscript -e "oldr::hello(); install.packages(\"newr\", quiet = TRUE)"'
        says 'oldr 1.0 works'
        works_inside 'Rscript -e "newr::hello(); remove.packages(\"newr\")"'
    done
    user_file "$USER_HOME/dotfiles/Renviron" ''
    as_user mv "$USER_HOME"/{my-library,Rlibs}
    echo '.libPaths("~/Rlibs")' >>"$USER_HOME/.Rprofile"
    works_inside 'Rscript -e "install.packages(\"newr\", quiet = TRUE); oldr::hello(); newr::hello()"'
}

@test "Hugging Face's home and Julia's depot can be on another file system" {
    export HF_HOME=$SCRATCH/hf
    lived_in_home huggingface julia
    as_user mkdir "$SCRATCH/depot"
    as_user cp -RL "$USER_HOME"/.julia/* "$SCRATCH/depot"
    rm -r "$USER_HOME/.julia"
    export JULIA_DEPOT_PATH=$SCRATCH/depot:
    no_canary_inside
    works_inside 'hf download lab/new weights.bin; julia -e "println(SITE); using OldJl; OldJl.hello()"'
    says north 'OldJl works'
    works_inside 'cat "$HF_HOME"/hub/models--lab--{old,new}/snapshots/*/weights.bin'
    [[ ! -e $HF_HOME/hub/models--lab--new ]]
}

@test "juliaup starts the user's default Julia" {
    use_tool julia juliaup
    outside "juliaup config versionsdbupdateinterval 0; juliaup link lab $LAB/tools/julia/bin/julia; juliaup default lab"
    works_inside 'juliaup status; julia -e "println(:started)"'
    says lab started
}

@test "Environment Modules restores the user's collection, and keeps the project's" {
    [[ -d $LAB/tools/environment-modules ]] || use_tool environment-modules
    export BASH_ENV=$LAB/tools/environment-modules/init/bash MODULEPATH=/opt/modulefiles
    home_file privatemodules/mine/1.0 '#%Module' 'setenv MINE "my module works"'
    outside 'module use ~/privatemodules; module load mine; module save old'
    works_inside 'module restore old; echo "$MINE"; module save new'
    says 'my module works'
    works_inside 'module restore new; echo "$MINE"'
    says 'my module works'
    [[ $(ls "$USER_HOME/.module") == old ]]
}

@test "Apptainer runs the user's cached image once nesting is allowed" {
    lived_in_home apptainer
    local command='apptainer exec ~/.apptainer/cache/net/* /bin/echo in the container'
    fails_inside 'user namespace' sh -c "$command"
    works_inside "$command" --set NESTED_SANDBOXES=true
    says 'in the container'
}

installations_last() {
    lived_in_home pip uv conda r
    echo 'NETWORK_FILTER_MODE = proxied' >>"$USER_CONFIG/sandbox.ini"
    # conda's search for CUDA needs /dev/shm, which Landlock refuses.
    export CONDA_OVERRIDE_CUDA=
    # These two back ends cannot put a copy in the place of a file inside an installation.
    rm "$USER_HOME/miniforge3/.condarc"
    remember_home
    works_inside true
    says 'uv/python has too many entries' 'only the bwrap back end'
    no_canary_inside
    works_inside 'pip install --user newpy; uv tool install newuv; conda create -n new newconda
        Rscript -e "install.packages(\"newr\")"'
    works_inside 'oldpy; newpy; olduv; newuv; uv python find 3.12; ~/.conda/envs/new/bin/newconda; ~/.conda/envs/second/bin/oldconda
        Rscript -e "oldr::hello(); newr::hello()"'
    says 'oldpy 1.0' 'newpy 1.0' 'olduv 1.0' 'newuv 1.0' cpython-3.12 'newconda works' 'oldconda works' 'oldr 1.0' 'newr 1.0'
    home_is_unchanged
}

# bats test_tags=matrix
@test "with firejail and Landlock too, the project's installations last beside the user's" {
    require firejail
    on_each installations_last firejail landlock
}
