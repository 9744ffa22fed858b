#%Module1.0
# A modulefile for Environment Modules whose commands start in a jail. Install it as MODULEDIR/NAME/VERSION.
# The software is in ROOT/bin. For each command to be jailed, make a link:
#     ln -s PREFIX/libexec/agent-sandbox/always-jailed ROOT/jailed/COMMAND
# This is a default and no barrier: anybody can still run ROOT/bin/COMMAND.
set root /apps/[module-info name]
set name [file dirname [module-info name]]

module-whatis "$name, started in a jail by agent-sandbox"
proc ModulesHelp {} {
    puts stderr "Its commands start in a jail. To add options, put agent-sandbox and the options before the command."
}

# A shell passes over a link that leads nowhere or is misspelt, and runs the real program.
set links [glob -nocomplain -directory $root/jailed *]
set links_work [llength $links]
foreach link $links {
    if {![file exists $link] || ![file exists $root/bin/[file tail $link]]} {set links_work 0}
}
if {[module-info mode load] && !$links_work} {
    error "A link in $root/jailed is missing, misspelt or broken, so $name would run without a jail"
}

conflict $name
# This is unloaded again unless the user had loaded it.
if {![module-info mode load] || ![is-loaded agent-sandbox]} {
    module load agent-sandbox
}
prepend-path PATH $root/bin
prepend-path PATH $root/jailed
