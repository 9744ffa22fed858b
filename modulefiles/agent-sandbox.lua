-- Installed as PREFIX/share/modulefiles/agent-sandbox/VERSION.lua. It finds the prefix from its own place.
local prefix = myFileName():match("^(.*)/share/modulefiles/[^/]+/[^/]+$")
if not prefix then
    LmodError("agent-sandbox: this file cannot be moved; to have it elsewhere, run make install with MODULEDIR=DIR")
end

help([[
Runs an AI coding agent, or any other command, in a kernel-enforced jail.

    cd my-project
    agent-sandbox gemini
    agent-sandbox-ctl doctor
]])
whatis("Name: agent-sandbox")
whatis("Version: " .. myModuleVersion())
whatis("Description: A kernel-enforced jail for AI coding agents")

prepend_path("PATH", pathJoin(prefix, "bin"))
-- An empty entry keeps the system's manual.
append_path("MANPATH", ":")
prepend_path("MANPATH", pathJoin(prefix, "share/man"))
