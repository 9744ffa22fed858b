/* As git-lfs. For this one command, the LFS address of each remote that the relay covers becomes the bridge's. */
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "jail/real_git.h"
#include "transport.h"

#define API "/info/lfs"

enum { OUTPUT_MAX = 1024 * 1024 };

static Strings git_lines(const Strings *words)
{
    AUTO_STRINGS Strings line = {0}, env = env_current();
    AUTO_CLOSE const int output = memory_file("", 0);
    AUTO_BUF Buf text = {0};
    strings_take(&line, find_real_git(env_nonempty("PATH")));
    strings_add_all(&line, words->items);
    const pid_t pid = spawn(&(Spawn){line.items, env.items, ".", (const int[]){-1, output}, .fd_count = 2});
    return split(pid > 0 && wait_for(pid) == 0 && read_back(output, OUTPUT_MAX, &text) ? text.data : NULL, "\n");
}

/*
 * git-lfs would store what it learns of locks under the bridge's address, which differs each time. So it is told to
 * check them, unless the user has turned that off for the real address.
 */
static void configure_locks(const Remote *remote, const char *endpoint)
{
    AUTO_FREE char *real = format("https://%s/%s%s" API, remote->host, remote->path + (*remote->path == '/'),
                                  ends_with(remote->path, ".git") ? "" : ".git");
    AUTO_STRINGS Strings chosen = git_lines(WORDS("config", "--get-urlmatch", "lfs.locksverify", real));
    AUTO_FREE char *key = format("lfs.%s.locksverify", endpoint);
    configure(key, chosen.count ? chosen.items[0] : "true");
}

static void redirect(const char *key, const char *url, bool checks_locks)
{
    static char *bridge;
    Remote remote;
    if (!remote_parse(url, &remote, &(Error){0}) || !relay_covers(&remote))
        return;
    bridge = bridge ? bridge : bridge_start();
    AUTO_FREE char *text = remote_text(&remote);
    AUTO_FREE char *endpoint = format("%s%s" API, bridge, text);
    configure(key, endpoint);
    if (checks_locks)
        configure_locks(&remote, endpoint);
}

/* KEY=URL for each LFS address that is set. As in git-lfs, those of git's configuration outrank .lfsconfig's. */
static Strings named_endpoints(void)
{
    static const char pattern[] = "^(lfs\\.|remote\\..*\\.lfs)(push)?url$";
    AUTO_STRINGS Strings top = git_lines(WORDS("rev-parse", "--show-cdup"));
    AUTO_FREE char *file = format("%s.lfsconfig", top.count ? top.items[0] : "");
    AUTO_STRINGS Strings lines =
        exists(file) ? git_lines(WORDS("config", "-f", file, "--get-regexp", pattern)) : (Strings){0};
    AUTO_STRINGS Strings own = git_lines(WORDS("config", "--get-regexp", pattern));
    Strings named = {0};
    strings_add_all(&lines, own.items);
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings words = split(*line, " ");
        if (words.count == 2)
            env_set(&named, words.items[0], words.items[1]);
    }
    return named;
}

static void redirect_remote(const Strings *named, const char *name, const char *url, bool is_push, bool checks_locks)
{
    AUTO_FREE char *usual = format("remote.%s.lfsurl", name);
    AUTO_FREE char *key = format("remote.%s.lfs%surl", name, is_push ? "push" : "");
    if (!env_get(named, usual) && !env_get(named, key))
        redirect(key, url, is_push && checks_locks);
}

static void redirect_all(int argc, char **argv)
{
    const bool pushes = ends_with(argv[1], "push");
    AUTO_STRINGS Strings named = named_endpoints(), remotes = git_lines(WORDS("remote", "-v"));
    FOR_EACH (setting, &named) {
        AUTO_FREE char *key = env_name(*setting);
        const char *url = *setting + strlen(key) + 1;
        AUTO_FREE char *repository = xstrndup(url, strlen(url) - (ends_with(url, API) ? strlen(API) : 0));
        if (!starts_with(url, "http") || ends_with(url, API))
            redirect(key, repository, pushes);
    }
    FOR_EACH (line, &remotes) {
        AUTO_STRINGS Strings words = split(*line, "\t ");
        if (words.count >= 3)
            redirect_remote(&named, words.items[0], words.items[1], equal(words.items[2], "(push)"), pushes);
    }
    /* A URL can stand in place of a remote's name. */
    for (int i = 2; i < argc; i++)
        if (strchr(argv[i], ':') && !strchr(argv[i], '='))
            redirect_remote(&named, argv[i], argv[i], pushes, pushes);
}

void act_as_lfs(int argc, char **argv)
{
    const Strings *remote_commands = WORDS("fetch", "filter-process", "lock", "locks", "migrate", "pre-push", "prune",
                                           "pull", "push", "smudge", "unlock");
    const char *real = find_real("git-lfs");
    if (real && argc > 1 && strings_have(remote_commands, argv[1]) && has_relay())
        redirect_all(argc, argv);
    become(real, "git-lfs", argv);
}
