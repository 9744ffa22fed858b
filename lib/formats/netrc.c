/* .netrc, as Python's netrc module reads it. */
#include <strings.h>

#include "formats/tool_files.h"

#define SPACE " \t\r\n"

static const char *read_word(const char *at, Buf *word)
{
    const bool is_quoted = *at == '"';
    buf_text(word, "");
    for (at += is_quoted; *at && !strchr(is_quoted ? "\"" : SPACE, *at); at++) {
        at += *at == '\\' && at[1];
        buf_add(word, at, 1);
    }
    return at + (is_quoted && *at);
}

/* A macro ends at an empty line. */
static const char *skip_macro(const char *at)
{
    while (*at && !starts_with(at, "\n\n") && !starts_with(at, "\n\r\n"))
        at++;
    return at;
}

/* Keywords and their values in turn. A value may start with '#', which elsewhere starts a comment. */
static Strings read_pairs(const char *text)
{
    Strings pairs = {0};
    for (const char *at = text; *(at += strspn(at, SPACE));) {
        AUTO_BUF Buf keyword = {0};
        AUTO_BUF Buf value = {0};
        if (*at == '#') {
            at += strcspn(at, "\r\n");
            continue;
        }
        at = read_word(at, &keyword);
        if (equal(keyword.data, "macdef"))
            at = skip_macro(at);
        else if (!equal(keyword.data, "default"))
            at = read_word(at + strspn(at, SPACE), &value);
        STRINGS_ADD(&pairs, keyword.data, value.data ? value.data : "");
    }
    return pairs;
}

static bool starts_entry(const char *keyword)
{
    return equal(keyword, "machine") || equal(keyword, "default");
}

static char *login_of(char *const *entry)
{
    const char *user = "", *password = NULL;
    for (char *const *pair = entry + 2; *pair && pair[1] && !starts_entry(*pair); pair += 2) {
        user = equal(*pair, "login") || equal(*pair, "user") ? pair[1] : user;
        password = equal(*pair, "password") ? pair[1] : password;
    }
    return password || *user ? format("%s:%s", user, password ? password : "") : NULL;
}

char *netrc_login(const char *text, const char *host)
{
    AUTO_STRINGS Strings pairs = read_pairs(text + (starts_with(text, "\ufeff") ? strlen("\ufeff") : 0));
    char *const *own = NULL, *const *fallback = NULL;
    for (char *const *pair = pairs.items; pair && *pair; pair += 2) {
        own = equal(*pair, "machine") && strcasecmp(pair[1], host) == 0 ? pair : own;
        fallback = equal(*pair, "default") ? pair : fallback;
    }
    return own || fallback ? login_of(own ? own : fallback) : NULL;
}
