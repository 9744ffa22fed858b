-- Installed as PREFIX/share/modulefiles/agent-sandbox/VERSION.lua. It finds the prefix from its own place.
local prefix = myFileName():match("^(.*)/share/modulefiles/[^/]+/[^/]+$")
if not prefix then
    LmodError("agent-sandbox: keep this file where it was installed, and name that place with `module use`")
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
