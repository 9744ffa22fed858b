/* The parts of a web URL, as package managers' settings have them. */
#pragma once

#include "base/text.h"

typedef struct {
    bool is_https;
    char *user, *password; /* decoded; each is NULL if absent */
    char *host;            /* HOST[:PORT] in lower case, with no :443 */
    char *path;            /* empty, or from the first slash on; without a query */
    char *plain;           /* the whole URL as it was written, less its login */
} Url;

/* False unless it is http[s]://[USER[:PASSWORD]@]HOST[:PORT][/PATH]. Free it in either case. */
bool url_parse(const char *text, Url *url);
void url_free(Url *url);
#define AUTO_URL __attribute__((cleanup(url_free)))

/* The result may hold a NUL. The caller frees. */
Buf percent_decoded(const char *text, size_t length);
