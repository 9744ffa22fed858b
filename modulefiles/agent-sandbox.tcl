#%Module1.0
# Installed as PREFIX/share/modulefiles/agent-sandbox/VERSION, for Environment Modules. Lmod prefers the Lua file.
set prefix [regsub {/share/modulefiles/[^/]+/[^/]+$} $ModulesCurrentModulefile ""]
if {$prefix eq $ModulesCurrentModulefile} {
    error "agent-sandbox: this file cannot be moved; to have it elsewhere, run make install with MODULEDIR=DIR"
}

proc ModulesHelp {} {
    puts stderr "Runs an AI coding agent, or any other command, in a kernel-enforced jail.\n"
    puts stderr "    cd my-project\n    agent-sandbox gemini\n    agent-sandbox-ctl doctor"
}
module-whatis "A kernel-enforced jail for AI coding agents"

conflict agent-sandbox
prepend-path PATH $prefix/bin
# An empty entry keeps the system's manual.
append-path MANPATH ""
prepend-path MANPATH $prefix/share/man
