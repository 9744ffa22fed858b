/*
 * Git looks for git-remote-https in its exec path before PATH, and no setting replaces it without also changing the URL
 * that `git remote -v` shows. So git is given another exec path: a directory of links to the real one's files, in which
 * that name leads to git-transport.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "remote/protocol.h"
#include "state/places.h"
#include "stub.h"

#define EXEC_PATH "GIT_EXEC_PATH"

/* The jail may share /tmp with other users. */
static bool is_private_dir(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == getuid() &&
           !(info.st_mode & (S_IRWXG | S_IRWXO));
}

static bool has_links(const char *dir)
{
    AUTO_FREE char *mark = path_join(dir, REAL_EXEC_PATH_NAME);
    return is_private_dir(dir) && exists(mark);
}

static bool add_links(const char *dir, const char *transport)
{
    AUTO_FREE char *real = git_line(&(Call){0}, WORDS("--exec-path"));
    AUTO_CLOSE const int fd = open(dir, OPEN_DIR);
    AUTO_STRINGS Strings names = {0};
    if (fd < 0 || !real || *real != '/' || !list_dir(AT_FDCWD, real, &names))
        return false;
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = path_join(real, *name);
        if (symlinkat(strings_have(WORDS("git-remote-https", "git-remote-http"), *name) ? transport : path, fd, *name))
            return false;
    }
    return symlinkat(real, fd, REAL_EXEC_PATH_NAME) == 0;
}

/* Another git may be making the same directory, so it appears whole or not at all. */
static bool make_links(const char *dir, const char *transport)
{
    AUTO_FREE char *draft = format("%s.XXXXXX", dir);
    if (mkdtemp(draft) && !(add_links(draft, transport) && rename(draft, dir) == 0))
        remove_tree(AT_FDCWD, draft);
    return has_links(dir);
}

/*
 * There is one for each git that the run uses. NULL if there is no place for it. The session's directory comes first,
 * because it is the jail's own even where /tmp is shared with other jails.
 */
static char *links_dir(const char *given)
{
    AUTO_FREE char *session = format("/run/user/%u", getuid());
    AUTO_FREE char *transport = helper_path("git-transport");
    const char *const places[] = {session, env_nonempty("TMPDIR"), "/tmp"};
    const char *const keys[] = {given, env_nonempty("SANDBOX_RUN_ID"), transport, real_git()};
    uint64_t key = hash_file_identity(HASH_START, real_git());
    for (size_t i = 0; i < COUNT(keys); i++)
        key = hash_text(key, keys[i] ? keys[i] : "");
    for (size_t i = 0; i < COUNT(places); i++) {
        if (!places[i] || *places[i] != '/')
            continue;
        AUTO_FREE char *dir = format("%s/.sandbox-git-%016" PRIx64, places[i], key);
        if (has_links(dir) || make_links(dir, transport))
            return take_pointer(&dir);
    }
    return NULL;
}

/* In a partial clone any command may fetch. Without a relay, git-transport only says which option would help. */
void use_our_transport(const Call *call)
{
    AUTO_FREE char *socket = jail_file(RELAY_SOCKET_NAME);
    const char *given = env_nonempty(EXEC_PATH);
    const bool has_relay = exists(socket);
    const bool is_remote =
        strings_have(WORDS("clone", "fetch", "ls-remote", "pull", "push", "submodule"), call->command);
    if ((!has_relay && !is_remote) || (given && has_links(given)))
        return;
    AUTO_FREE char *dir = links_dir(given);
    if (dir && setenv(EXEC_PATH, dir, true) < 0)
        die_errno("cannot set " EXEC_PATH);
    if (!dir && has_relay && is_remote)
        warn("git cannot use your credentials for https, as neither $TMPDIR nor /tmp can be written");
}
