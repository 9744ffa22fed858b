/* Reads and changes the agents' login files, for the key broker and the launcher. */
#include <fcntl.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/helper.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "credential/route.h"
#include "login.h"
#include "seccomp/helper.h"
#include "seccomp/offline.h"

static const char usage[] =
    "Usage: login ROUTE FILE\n"
    "Prints the access token in an agent's login file as JSON, after refreshing and saving it if it is about to "
    "expire\n"
    "or is the one in AGENT_SANDBOX_REFUSED_KEY. Without arguments it answers one request of the launcher.\n";

#define SAVING_CALLS "openat openat2 mkdirat unlinkat renameat renameat2 fsync flock utimensat socketpair"

static int writable(const Store *store)
{
    const int copy = fcntl(store->dir, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        die_errno("cannot open the directory of %s", store->path);
    return copy;
}

static int print_token(const char *route, const char *path)
{
    const Provider provider = provider_named(shipped_logins(), route);
    const Store store = store_open(path);
    Error error;
    exchange_prepare();
    limit_writes((const int[]){writable(&store)}, 1);
    confine_network_helper("login", SAVING_CALLS);
    AUTO_JSON json_t *token = current_token(&provider, &store, env_nonempty("AGENT_SANDBOX_REFUSED_KEY"), &error);
    if (!token)
        die("%s", error.text);
    AUTO_FREE char *text = json_dumps(token, JSON_COMPACT);
    AUTO_BUF Buf line = {0};
    buf_format(&line, "%s\n", text ? text : "");
    print_out(&line);
    return 0;
}

/* We are killed when the run ends. A refresh that has begun must still be saved, so it runs in a child that is not. */
static int print_token_in_child(const char *route, const char *path)
{
    messages_to(STDOUT_FILENO); /* the key broker tells the agent why there is no token */
    const pid_t child = fork();
    if (child < 0 || (child == 0 && setsid() < 0))
        die_errno("login: cannot start a process");
    return child ? shell_status(wait_for(child)) : print_token(route, path);
}

static bool hides_stand_in(const json_t *recipe, const char *user, const char *host, const char *text)
{
    AUTO_FREE char *plain = decrypted(recipe, user, host, text);
    return plain && strstr(plain, STAND_IN_MARK);
}

static void answer_undo(Reader *in, Buf *answer)
{
    AUTO_JSON json_t *shipped = shipped_logins();
    AUTO_FREE char *name = get_text(in), *user = get_text(in), *earlier = get_text(in), *now = get_text(in);
    const json_t *recipe = json_object_get(json_object_get(shipped, "encrypted"), name);
    const char *host = host_name();
    confine_to_reading();
    /* An encrypted file is undone whole, so if it had a stand-in before, a change to it may be a real login. */
    const bool has_stand_in =
        recipe ? hides_stand_in(recipe, user, host, now) && !hides_stand_in(recipe, user, host, earlier)
               : strstr(now, STAND_IN_MARK) != NULL;
    AUTO_FREE char *clean = recipe ? xstrdup(earlier) : without_stand_ins(earlier, now);
    put_u32(answer, has_stand_in);
    put_text(answer, clean);
}

static void answer_sync(Reader *in, Buf *answer)
{
    AUTO_JSON json_t *shipped = shipped_logins();
    AUTO_FREE char *route = get_text(in), *stand_in = get_text(in), *path = get_text(in), *own_dir = get_text(in);
    AUTO_FREE char *own_path = path_join(own_dir, path_name(path));
    AUTO_FREE char *backup = get_text(in);
    const bool is_read_only = get_u32(in), is_starting = get_u32(in);
    const Provider provider = provider_named(shipped, route);
    const Store real = store_open(path), shown = store_open(own_path);
    confine_to_writing((const int[]){writable(&real), writable(&shown)}, 2);
    put_u32(answer, sync_login(&provider, &real, &shown, (SyncOptions){stand_in, backup, is_read_only, is_starting}));
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    if (argc == 3)
        return print_token_in_child(argv[1], argv[2]);
    if (argc != 1)
        die("login takes a route and a file; see login --help");
    Reader in = helper_request();
    AUTO_BUF Buf answer = {0};
    (get_u32(&in) == LOGIN_UNDO ? answer_undo : answer_sync)(&in, &answer);
    helper_reply(&answer);
    return 0;
}
