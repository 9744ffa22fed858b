#include "remote/url.h"

#include <ctype.h>
#include <string.h>

#define BRANCHES "refs/heads/"
#define FORMS "USER@HOST:PATH, ssh://[USER@]HOST[:PORT]/PATH or https://HOST[:PORT]/PATH"

static const struct {
    const char *prefix;
    Scheme scheme;
    uint16_t usual_port;
} schemes[] = {[SCHEME_SSH] = {"ssh://", SCHEME_SSH, 0},
               [SCHEME_HTTPS] = {"https://", SCHEME_HTTPS, HTTPS_PORT},
               [SCHEME_HTTP] = {"http://", SCHEME_HTTP, HTTP_PORT},
               {"git+ssh://", SCHEME_SSH, 0},
               {"ssh+git://", SCHEME_SSH, 0}};

/* Copies a text of letters, digits and `others`. One that starts with "-" could be taken for an option. */
static bool copy_plain(char *out, size_t size, const char *text, const char *others, bool is_pattern)
{
    for (const char *at = text; *at; at++)
        if (!(isascii(*at) && isalnum((unsigned char)*at)) && !strchr(others, *at) && !(is_pattern && *at == '*'))
            return false;
    if (*text == '-' || strlen(text) >= size)
        return false;
    memcpy(out, text, strlen(text) + 1);
    return true;
}

/* Servers and credential helpers decode these, and would then see characters that were never checked. */
static bool has_other_escape(const char *text, const char *harmless)
{
    for (const char *escape = text; (escape = strchr(escape, '%')); escape++)
        if (!starts_with(escape, harmless))
            return true;
    return false;
}

static bool set_login(Remote *remote, const char *login, bool is_pattern, Error *error)
{
    const bool is_ssh = remote->scheme == SCHEME_SSH;
    const char *at = strrchr(login, '@');
    AUTO_FREE char *user = xstrndup(login, at ? (size_t)(at - login) : 0);
    AUTO_FREE char *host = host_port_split(at ? at + 1 : login, &remote->port);
    Address address;
    if (strchr(user, ':'))
        return fail(error, "it holds a password; leave that to a credential helper");
    if (has_other_escape(user, "%40") ||
        !copy_plain(remote->user, sizeof remote->user, user, is_ssh ? "._-+@" : "._-+%", false))
        return fail(error, "its user name is too long, or holds an unusual character");
    if (!host || !*host || (strchr(host, ':') && !address_parse(host, &address)) ||
        !copy_plain(remote->host, sizeof remote->host, host, "._-:", is_pattern))
        return fail(error, "its host or port is missing or malformed");
    /* ssh tells aliases apart by case. */
    for (char *letter = remote->host; *letter && !is_ssh; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (remote->port == schemes[remote->scheme].usual_port)
        remote->port = 0;
    return true;
}

/* No spelling may lead a server to another repository than the one that a pattern has matched. */
static bool is_direct_path(const char *path)
{
    AUTO_STRINGS Strings parts = split(path, "/");
    FOR_EACH (part, &parts)
        if (equal(*part, ".") || equal(*part, "..") || **part == '-')
            return false;
    return parts.count && !has_other_escape(path, "%20") && !strstr(path, "//");
}

static bool set_path(Remote *remote, const char *path, bool is_pattern, Error *error)
{
    if (remote->scheme == SCHEME_SSH && starts_with(path, "/~"))
        path++;
    if (remote->scheme == SCHEME_SSH && starts_with(path, "~/") && !strchr("/~", path[2]))
        path += strlen("~/");
    if (!is_direct_path(path) || !copy_plain(remote->path, sizeof remote->path, path, "._-+~/%@=", is_pattern))
        return fail(error, "its path is missing or too long, or holds \"..\", a leading \"-\" or an unusual character");
    if (ends_with(remote->path, "/"))
        remote->path[strlen(remote->path) - 1] = '\0';
    return true;
}

static bool parse(const char *text, bool is_pattern, Remote *remote, Error *error)
{
    *remote = (Remote){.scheme = SCHEME_SSH};
    for (size_t i = 0; i < COUNT(schemes); i++) {
        if (!starts_with(text, schemes[i].prefix))
            continue;
        const char *start = text + strlen(schemes[i].prefix), *path = strchrnul(start, '/');
        AUTO_FREE char *login = xstrndup(start, (size_t)(path - start));
        remote->scheme = schemes[i].scheme;
        return set_login(remote, login, is_pattern, error) && set_path(remote, path, is_pattern, error);
    }
    const char *bracket = strchr(text, ']'), *colon = strchr(bracket ? bracket : text, ':');
    if (!colon || strstr(text, "://") || memchr(text, '/', (size_t)(colon - text)))
        return fail(error, "it is not of the form " FORMS);
    AUTO_FREE char *login = xstrndup(text, (size_t)(colon - text));
    return set_login(remote, login, is_pattern, error) && set_path(remote, colon + 1, is_pattern, error);
}

bool remote_parse(const char *text, Remote *remote, Error *error)
{
    return parse(text, false, remote, error);
}

bool remote_pattern_parse(const char *text, Remote *pattern, Error *error)
{
    return parse(text, true, pattern, error);
}

bool remote_of_ssh(const char *login, uint16_t port, const char *path, Remote *remote, Error *error)
{
    *remote = (Remote){.scheme = SCHEME_SSH};
    const bool is_valid = set_login(remote, login, false, error) && set_path(remote, path, false, error);
    remote->port = port;
    return is_valid;
}

char *remote_text(const Remote *remote)
{
    const bool is_short = remote->scheme == SCHEME_SSH && !remote->port && *remote->path != '/';
    Buf text = {0};
    buf_format(&text, "%s%s%s", is_short ? "" : schemes[remote->scheme].prefix, remote->user, *remote->user ? "@" : "");
    buf_format(&text, strchr(remote->host, ':') ? "[%s]" : "%s", remote->host);
    if (remote->port)
        buf_format(&text, ":%u", remote->port);
    buf_text(&text, is_short ? ":" : *remote->path == '/' ? "" : *remote->path == '~' ? "/" : "/~/");
    buf_text(&text, remote->path);
    return buf_take(&text);
}

char *remote_location(const Remote *remote)
{
    Remote bare = *remote;
    if (bare.scheme != SCHEME_SSH)
        *bare.user = '\0';
    return remote_text(&bare);
}

char *url_take_login(char *url)
{
    char *start = starts_with(url, "http") ? strstr(url, "://") : NULL;
    if (!start)
        return NULL;
    start += strlen("://");
    const char *at = memrchr(start, '@', strcspn(start, "/"));
    char *login = at ? xstrndup(start, (size_t)(at - start)) : NULL;
    if (at)
        memmove(start, at + 1, strlen(at + 1) + 1);
    return login;
}

/*
 * Servers take a path with or without ".git". A forge, whose account is named git, also ignores a leading slash. Any
 * other account's home is only one of its directories, so a relative path is given a start that no other has.
 */
static char *comparable_path(const Remote *remote)
{
    const bool is_forge = remote->scheme == SCHEME_SSH && equal(remote->user, "git");
    const char *start = *remote->path == '/' ? "" : is_forge ? "/" : *remote->path == '~' ? "" : "~/";
    const size_t length = strlen(remote->path) - (ends_with(remote->path, ".git") ? strlen(".git") : 0);
    return format("%s%.*s", start, (int)length, remote->path);
}

bool remote_is_covered(const char *text, const Remote *remote)
{
    Remote pattern;
    if (!remote_pattern_parse(text, &pattern, &(Error){0}) || pattern.scheme != remote->scheme ||
        pattern.port != remote->port || !name_matches(pattern.host, remote->host) ||
        (pattern.scheme == SCHEME_SSH && !equal(pattern.user, remote->user)))
        return false;
    AUTO_FREE char *allowed = comparable_path(&pattern);
    AUTO_FREE char *path = comparable_path(remote);
    return name_matches(allowed, path);
}

/* The only wildcard is "*", and in the narrower pattern only a "*" of the wider one can match it. */
bool remote_pattern_within(const char *text, const char *wider)
{
    Remote pattern;
    return remote_pattern_parse(text, &pattern, &(Error){0}) && remote_is_covered(wider, &pattern);
}

static char *full_pattern(const char *text)
{
    return format("%s%s", starts_with(text, "refs/") ? "" : BRANCHES, text);
}

/* The rules of `git check-ref-format`. */
bool ref_name_valid(const char *name)
{
    static const char *const forbidden[] = {"..", "//", "/.", "@{", ".lock/"};
    for (const char *at = name; *at; at++)
        if ((unsigned char)*at <= ' ' || strchr("~^:?*[\\\x7f", *at))
            return false;
    for (size_t i = 0; i < COUNT(forbidden); i++)
        if (strstr(name, forbidden[i]))
            return false;
    return starts_with(name, "refs/") && !ends_with(name, "/") && !ends_with(name, ".") && !ends_with(name, ".lock");
}

bool branch_pattern_valid(const char *text, Error *error)
{
    AUTO_FREE char *pattern = full_pattern(text);
    AUTO_FREE char *example = replaced(pattern, "*", "x");
    if (strchr(text, ','))
        return fail(error, "'%.100s' has a comma; give each pattern its own --git-push", text);
    return (*text != '-' && ref_name_valid(example)) ||
           fail(error, "'%.100s' is not a pattern of branches; write one such as main, 'agent/*' or 'refs/tags/v*'",
                text);
}

bool branch_pattern_within(const char *pattern, const char *wider)
{
    AUTO_FREE char *inner = full_pattern(pattern);
    AUTO_FREE char *outer = full_pattern(wider);
    return name_matches(outer, inner);
}

bool ref_is_covered(const Strings *patterns, const char *name)
{
    FOR_EACH (pattern, patterns)
        if (ref_name_valid(name) && branch_pattern_within(name, *pattern))
            return true;
    return false;
}

const char *ref_as_pattern(const char *name)
{
    const char *branch = starts_with(name, BRANCHES) ? name + strlen(BRANCHES) : name;
    return starts_with(branch, "refs/") || *branch == '-' ? name : branch;
}
