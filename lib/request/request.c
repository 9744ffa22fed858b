#include "request/request.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "net/address.h"
#include "remote/url.h"

/* What the user reads must be all that is granted: no pattern, no "..", and nothing that a terminal would act on. */
static bool is_plain_path(const char *subject)
{
    AUTO_FREE char *tidy = path_tidy(subject);
    AUTO_FREE char *safe = escaped(subject);
    return *subject == '/' && strlen(subject) < PATH_MAX && equal(tidy, subject) && equal(safe, subject) &&
           !path_has_glob(subject) && !strstr(subject, "/../") && !ends_with(subject, "/..");
}

static bool is_one_host(const char *subject)
{
    char text[TARGET_TEXT_SIZE];
    Target target;
    uint16_t port;
    return target_parse(subject, &target) && !target.udp && equal(target_text(&target, text), subject) &&
           !names_loopback(subject, &port);
}

static bool is_port(const char *subject)
{
    uint16_t port;
    return port_parse(subject, &port);
}

static bool is_one_remote(const char *subject)
{
    Remote remote;
    AUTO_FREE char *tidy = remote_parse(subject, &remote, &(Error){0}) ? remote_location(&remote) : NULL;
    return tidy && equal(tidy, subject);
}

static bool is_one_branch(const char *subject)
{
    AUTO_FREE char *safe = escaped(subject);
    return branch_pattern_valid(subject, &(Error){0}) && !strchr(subject, '*') && equal(safe, subject);
}

const AccessKind access_kinds[] = {
    {"--ro", KEY_READONLY_MOUNTS, "read", is_plain_path},
    {"--rw", KEY_EXTRA_WRITABLE_PATHS, "read and WRITE", is_plain_path},
    {"--allow-host", KEY_NETWORK_BLOCKLIST_EXCEPT, "connect to", is_one_host},
    {"--host-port", KEY_HOST_PORTS, "connect to this host's port", is_port},
    {"--git-remote", KEY_GIT_REMOTES, "use your git credentials for", is_one_remote},
    {"--git-push", KEY_GIT_PUSH, "PUSH, on each of its remotes, to", is_one_branch},
    {"--publish", KEY_PUBLISH_PORTS, NULL, NULL},
    {0},
};

const AccessKind *access_kind(KeyId key)
{
    const AccessKind *kind = access_kinds;
    while (kind->option && kind->key != key)
        kind++;
    return kind;
}

void request_put(Buf *out, const AccessRequest *request)
{
    put_u32(out, REQUEST_FORMAT);
    put_text(out, request->kind->option);
    put_text(out, request->subject);
    put_text(out, request->reason);
}

bool request_get(Reader *in, AccessRequest *request)
{
    const uint32_t version = get_u32(in);
    AUTO_FREE char *option = get_text(in);
    *request = (AccessRequest){.kind = access_kinds, .subject = get_text(in)};
    request->reason = get_text(in);
    while (request->kind->option && !equal(request->kind->option, option))
        request->kind++;
    return version == REQUEST_FORMAT && reader_done(in) && request->kind->is_askable &&
           request->kind->is_askable(request->subject) && strlen(request->reason) <= REASON_MAX;
}

void request_free(AccessRequest *request)
{
    free(request->subject);
    free(request->reason);
    *request = (AccessRequest){0};
}

bool is_for_git(const AccessRequest *request)
{
    return request->kind->key == KEY_GIT_REMOTES || request->kind->key == KEY_GIT_PUSH;
}

char *request_option(const AccessRequest *request)
{
    return shell_words(WORDS(request->kind->option, request->subject));
}

bool names_loopback(const char *text, uint16_t *port)
{
    Target target;
    if (!target_parse(text, &target) || target.udp)
        return false;
    *port = target.port;
    return target.has_address ? address_is_loopback(target.address)
                              : equal(target.name, "localhost") || ends_with(target.name, ".localhost");
}
