# Lmod and Environment Modules: `load ../lab/modules`.

# with_modules SCRIPT [ARG...]: in a shell of the user's that has $MODULE_SYSTEM, and not yet the product, on its PATH.
with_modules() {
    local init=/usr/share/lmod/lmod/init/bash
    [[ ${MODULE_SYSTEM-lmod} == lmod ]] || init=$LAB/tools/environment-modules/init/bash
    [[ -e $init ]] || skip "${MODULE_SYSTEM-lmod} is not installed"
    as_user env PATH="${PATH//$PREFIX\/bin:/}" MODULEPATH="$PREFIX/share/modulefiles:/opt/modulefiles" \
        bash -ec "source $init; $1" - "${@:2}"
}
