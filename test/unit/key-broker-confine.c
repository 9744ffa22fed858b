// sources: libexec/key-broker/confine.c libexec/key-broker/source.c libexec/key-broker/token.c
#include <sys/socket.h>

#include "../../libexec/key-broker/confine.h"
#include "../../libexec/key-broker/source.h"
#include "base/files.h"
#include "base/thread.h"
#include "confinement.h"

static const struct {
    const char *script, *key;
} sources[] = {
    {"echo first; echo second", "first\nsecond\n"},
    {"echo key; exit 1", ""},
    {"grep -E '^(NoNewPrivs|Seccomp):' /proc/self/status | tr -d '\\n'", NULL},
};

static void *do_nothing(void *argument)
{
    return argument;
}

/* What the last of `sources` prints when it is exactly as confined as this process is now. */
static char *own_confinement(void)
{
    AUTO_FREE char *status = read_text(AT_FDCWD, "/proc/self/status");
    return format("NoNewPrivs:\t%dSeccomp:\t%d", (int)number_after(status, "NoNewPrivs:"),
                  (int)number_after(status, "Seccomp:"));
}

int main(void)
{
    static Routes routes;
    for (size_t i = 0; i < COUNT(sources); i++) {
        PUSH(&routes, (Route){.key = ""});
        STRINGS_ADD(&routes.items[i].command, "/bin/sh", "-c", sources[i].script);
    }
    AUTO_FREE char *unconfined = own_confinement();
    source_start(&routes);
    check_confinement(confine);

    int pair[2];
    pthread_t thread;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    CHECK(thread_start(&thread, do_nothing, NULL) && pthread_join(thread, NULL) == 0);
    for (size_t i = 0; i < COUNT(sources); i++) {
        AUTO_FREE char *key = source_fetch(i, false);
        CHECK_TEXT(key, sources[i].key ? sources[i].key : unconfined);
    }
    return tap_done();
}
