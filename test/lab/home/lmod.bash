# Lmod, with a personal modulefile and a saved collection.

lmod_home() {
    local init=/usr/share/lmod/lmod/init/bash
    [[ -e $init ]] || require lmod
    export BASH_ENV=$init LMOD_CMD=${init%/init/*}/libexec/lmod MODULEPATH=/opt/modulefiles
    root_file /opt/modulefiles/site/1.0.lua 'setenv("SITE_VERSION", "1.0")'
    root_file /opt/modulefiles/site/2.0.lua 'setenv("SITE_VERSION", "2.0")'
    home_file privatemodules/mine/1.0.lua 'setenv("MINE", "my module works")'
    dotfile .modulerc.lua 'module_version("site/1.0", "default")'
    home_file privatemodules/keys/1.0.lua "setenv(\"MY_API_KEY\", \"$(secret modulefile)\")"
}

lmod_install() {
    outside 'module use ~/privatemodules; module load site/2.0 mine; module save old'
}
