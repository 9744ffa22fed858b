-- An Lmod modulefile whose commands start in a jail. Install it as MODULEDIR/NAME/VERSION.lua.
-- The software is in ROOT/bin. For each command to be jailed, make a link:
--     ln -s PREFIX/libexec/agent-sandbox/always-jailed ROOT/jailed/COMMAND
-- This is a default and no barrier: anybody can still run ROOT/bin/COMMAND.
local root = pathJoin("/apps", myModuleFullName())

whatis("Description: " .. myModuleName() .. ", started in a jail by agent-sandbox")
help("Its commands start in a jail. To add options, put agent-sandbox and the options before the command.")

-- A shell passes over a link that leads nowhere or is misspelt, and runs the real program.
local function links_work(dir)
    local count = 0
    if not isDir(dir) then return false end
    for name in lfs.dir(dir) do
        if name ~= "." and name ~= ".." then
            if not lfs.attributes(pathJoin(dir, name)) then return false end
            if not lfs.attributes(pathJoin(root, "bin", name)) then return false end
            count = count + 1
        end
    end
    return count > 0
end

if mode() == "load" and not links_work(pathJoin(root, "jailed")) then
    LmodError("A link in " .. root .. "/jailed is missing, misspelt or broken, so " .. myModuleName() .. " would run without a jail")
end

depends_on("agent-sandbox")
prepend_path("PATH", pathJoin(root, "bin"))
-- The priority keeps it in front of the directories that later modules add.
prepend_path{"PATH", pathJoin(root, "jailed"), priority = 100}
