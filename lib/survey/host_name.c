/* What the host's resolver says of the host's own name. A look-up can be slow, so the answer is cached. */
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "net/address.h"
#include "state/runtime.h"
#include "survey/steps.h"

#define HOSTS "/etc/hosts"
enum { LOOKUP_MS = 1000, KEPT_SECONDS = 24 * 3600, ANSWER_MAX = 64 * 1024 };

/* A name from the DNS must not add a line or a comment to the jail's /etc/hosts. */
static void add_name(Strings *names, const char *name)
{
    char tidy[HOST_NAME_SIZE];
    if (name && host_name_tidy(name, strlen(name), "", tidy))
        strings_add_once(names, name);
}

static Strings names_of_address(const struct addrinfo *found)
{
    Strings names = {0};
    const Address address = socket_address_host((const SocketAddress *)found->ai_addr);
    const size_t skipped = address_is_ipv4(address) ? IPV4_OFFSET : 0;
    const struct hostent *entry =
        gethostbyaddr(address.bytes + skipped, (socklen_t)(sizeof address - skipped), skipped ? AF_INET : AF_INET6);
    add_name(&names, entry ? entry->h_name : NULL);
    for (char *const *alias = entry ? entry->h_aliases : NULL; alias && *alias; alias++)
        add_name(&names, *alias);
    return names;
}

static bool hosts_file_has(const char *name)
{
    AUTO_FREE char *text = read_text(AT_FDCWD, HOSTS);
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines) {
        *strchrnul(*line, '#') = '\0';
        AUTO_STRINGS Strings words = split(*line, " \t\r");
        FOR_EACH (word, &words)
            if (strcasecmp(*word, name) == 0)
                return true;
    }
    return false;
}

/* Appends nothing if the name does not resolve. */
static void look_up(Buf *answer)
{
    struct addrinfo *found;
    if (getaddrinfo(host_name(), NULL, &(struct addrinfo){.ai_flags = AI_CANONNAME, .ai_socktype = SOCK_DGRAM}, &found))
        return;
    AUTO_STRINGS Strings forward = {0}, reverse = names_of_address(found);
    add_name(&forward, found->ai_canonname);
    put_strings(answer, &forward);
    put_strings(answer, &reverse);
    put_u32(answer, address_equal(socket_address_host((const SocketAddress *)found->ai_addr), IPV4_LOOPBACK));
    put_u32(answer, !hosts_file_has(host_name()));
    freeaddrinfo(found);
}

typedef struct {
    char *path; /* NULL if it may not be written */
    uint64_t context;
} Store;

/* It is nobody's child and holds nothing of ours, so it can outlive a launch that does not wait for it. */
static _Noreturn void look_up_detached(const Store *store, int out)
{
    Buf answer = {0};
    if (!arrange_descriptors((const int[]){-1, out, -1}, 3) || chdir("/") < 0 || fork() != 0)
        _exit(0);
    look_up(&answer);
    if (store->path && answer.size)
        cache_write(store->path, store->context, &answer);
    _exit(!write_all(STDOUT_FILENO, answer.data, answer.size));
}

/* An empty answer is stored first, so that only one launch waits for a name server that is slow or down. */
static void ask_resolver(const Store *store, Buf *answer)
{
    int ends[2];
    if (store->path)
        cache_write(store->path, store->context, answer);
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    AUTO_CLOSE const int in = ends[0];
    const pid_t child = fork();
    if (child == 0)
        look_up_detached(store, ends[1]);
    close(ends[1]);
    if (child > 0)
        (void)wait_for(child);
    if (wait_ready(in, POLLIN, now_ms() + LOOKUP_MS))
        (void)read_all(in, ANSWER_MAX, answer); /* a part of an answer does not parse */
}

static uint64_t resolver_context(void)
{
    static const char *const files[] = {HOSTS, "/etc/resolv.conf", "/etc/nsswitch.conf"};
    const time_t day = time(NULL) / KEPT_SECONDS;
    uint64_t context = hash_text(hash_bytes(HASH_START, &day, sizeof day), host_name());
    for (size_t i = 0; i < COUNT(files); i++)
        context = hash_file_identity(context, files[i]);
    return context;
}

void survey_host_name(Survey *survey)
{
    const char *dir = runtime_dir(false);
    AUTO_FREE char *path = dir ? cache_path(dir, "host-name", HASH_START) : NULL;
    const Store store = {survey->request.only_looking ? NULL : path, resolver_context()};
    AUTO_BUF Buf answer = {0};
    if (!path || !cache_read(path, store.context, &answer))
        ask_resolver(&store, &answer);
    Reader in = reader_of(answer.data, answer.size);
    HostNames names = {.forward = get_strings(&in)};
    names.reverse = get_strings(&in);
    names.is_localhost = get_u32(&in);
    names.hosts_file = get_u32(&in) ? read_text(AT_FDCWD, HOSTS) : NULL;
    if (reader_done(&in))
        survey->system.host_names = names;
}
