/* The URLs and patterns of git remotes, and a call to the git relay. */
#include <stdlib.h>

#include "remote/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* No part can be an option, leave a quote, or climb out of a directory; and its text means the same remote again. */
static void check_remote(const Remote *remote)
{
    const char *const parts[] = {remote->user, remote->host, remote->path};
    AUTO_FREE char *text = remote_text(remote);
    AUTO_FREE char *path = format("/%s/", remote->path);
    Remote again;
    for (size_t i = 0; i < COUNT(parts); i++)
        if (*parts[i] == '-' || strpbrk(parts[i], " \t\r\n'\"\\`$;|&<>(){}*?#"))
            abort();
    if (strstr(path, "/../") || !remote_parse(text, &again, &(Error){0}) || again.scheme != remote->scheme ||
        again.port != remote->port || !equal(again.user, remote->user) || !equal(again.host, remote->host) ||
        !equal(again.path, remote->path) || !remote_is_covered(text, remote))
        abort();
}

/* The lines are a URL, a pattern, and a wider pattern. What a narrowed pattern covers, the wider one must. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_STRINGS Strings lines = split(text, "\n");
    Reader in = reader_of(data, size);
    RelayCall call;
    Remote remote;
    (void)relay_call_get(&in, &call);
    free(call.text);
    if (!lines.count || !remote_parse(lines.items[0], &remote, &(Error){0}))
        return 0;
    check_remote(&remote);
    if (lines.count >= 3 && remote_is_covered(lines.items[1], &remote) &&
        remote_pattern_within(lines.items[1], lines.items[2]) && !remote_is_covered(lines.items[2], &remote))
        abort();
    return 0;
}
