# bats file_tags=slow
# seconds: 35
# What the research tools install inside belongs to the project: its jobs see it, and nobody else does.

load ../lab/helpers
load ../lab/home
load ../lab/slurm

@test "what a jail installs is seen by the project's job, and not by another project or the user" {
    lived_in_home pip uv micromamba r julia huggingface
    user_script "$PROJECT/use" 'newpy; newuv; micromamba run -n fresh newconda; Rscript -e "newr::hello()"' \
        'julia --compiled-modules=existing -e "using NewJl; NewJl.hello()"' \
        'cat "$(HF_HUB_OFFLINE=1 hf download -q lab/new weights.bin)"; oldpy'
    as_user cp use "$OTHER_PROJECT"
    local new=('newpy 1.0 works' 'newuv 1.0 works' 'newconda works' 'newr 1.0 works' 'NewJl works' 'weights.bin of lab/new')

    works_inside 'pip install --user --upgrade newpy oldpy; uv tool install newuv; micromamba create -n fresh newconda
        Rscript -e "install.packages(\"newr\")"; julia -e "using Pkg; Pkg.add(\"NewJl\")"; hf download lab/new weights.bin'
    submit -o log ./use
    finish
    run -0 cat log
    says "${new[@]}" 'oldpy 2.0 works'
    submit -o log --export=NONE --wrap '/usr/bin/python3 -c "import newpy; newpy.main()"; /usr/bin/Rscript -e "newr::hello()"'
    finish
    run -0 cat log
    says 'newpy 1.0 works' 'newr 1.0 works'

    in_other_project run -0 jail ./use
    says 'oldpy 1.0 works'
    never_says "${new[@]}"
    home_is_unchanged
}
