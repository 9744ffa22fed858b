#include "explain/inside.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "paths/host.h"
#include "remote/url.h"
#include "state/places.h"

enum { INFO_MAX = 64 * 1024 * 1024 };

static bool read_from(const char *dir, const char *name, Buf *bytes)
{
    AUTO_FREE char *path = path_join(dir, name);
    return read_file(AT_FDCWD, path, INFO_MAX, bytes);
}

bool sandbox_info_read(const char *dir, SandboxInfo *info)
{
    AUTO_BUF Buf bytes = {0};
    AUTO_BUF Buf updates = {0};
    if (!read_from(dir, SANDBOX_INFO_NAME, &bytes) || !sandbox_info_decode(&bytes, info) ||
        (!read_from(dir, INFO_UPDATES_NAME, &updates) && errno != ENOENT))
        return false;
    sandbox_info_update(&updates, info);
    return true;
}

SandboxInfo sandbox_info_load(void)
{
    AUTO_FREE char *dir = jail_file("");
    SandboxInfo info = {0};
    if (!is_dir(dir))
        die("this works only inside a jail; outside, use agent-sandbox-ctl explain");
    if (!sandbox_info_read(dir, &info))
        die("agent-sandbox was upgraded while this jail ran; start the jail again");
    return info;
}

PathInfo path_info(const SandboxInfo *info, const char *path)
{
    PathInfo found = {"/", ACCESS_ABSENT, "nothing grants it", false, false};
    FOR_EACH (candidate, &info->paths)
        if (path_within(path, candidate->path))
            found = *candidate;
    return found;
}

bool info_allows_git(const SandboxInfo *info, KeyId key, const char *subject)
{
    FOR_EACH (entry, policy_list(info->policy, key))
        if ((key == KEY_GIT_PUSH ? branch_pattern_within : remote_pattern_within)(subject, entry->text))
            return true;
    return false;
}

const char *git_login_advice(const char *home, const char *path)
{
    const Strings *names = WORDS(".ssh", ".git-credentials", ".config/git/credentials");
    FOR_EACH (name, names) {
        AUTO_FREE char *place = path_join(home, *name);
        if (path_within(path, place))
            return "git can use these logins while they stay outside, with --git-remote URL and --git-push BRANCH";
    }
    AUTO_FREE char *gnupg = path_join(home, ".gnupg");
    return path_within(path, gnupg) ? "git can sign with these keys while they stay outside, with --git-sign" : NULL;
}

bool names_path(const char *word)
{
    return strchr("/.~", *word) || (strchr(word, '/') && !strchr(word, ':')) || exists(word);
}

char *path_inside(const SandboxInfo *info, const char *word)
{
    AUTO_FREE char *here = *word == '~'   ? xstrdup(info->policy->user.home)
                           : *word == '/' ? xstrdup("/")
                                          : getcwd(NULL, 0);
    AUTO_FREE char *whole = path_join(here ? here : info->policy->project, word + (*word == '~'));
    const PathMap paths = host_path_map();
    return resolve_path(&paths, whole);
}
