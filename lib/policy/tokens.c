#include "policy/tokens.h"

#include <ctype.h>
#include <string.h>

#define CAPITALS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define ALPHANUMERICS CAPITALS_AND_DIGITS LOWER_CASE
#define TOKEN_LETTERS ALPHANUMERICS "_-"

enum { TOKEN_LENGTH_MIN = 20, AWS_ID_LENGTH = 20, UUID_LENGTH = 36, RANDOM_CAPITALS_MIN = 6 };

static bool starts_with_any(const char *text, const char *const *starts)
{
    while (*starts && (*text != **starts || !starts_with(text, *starts)))
        starts++;
    return *starts != NULL;
}

/* A file name in a path is not treated as a secret, even if it looks like a token. */
static bool is_in_path(const char *text, const char *at)
{
    const char *name = at, *word = at;
    while (name > text && strchr(TOKEN_LETTERS ".", name[-1]))
        name--;
    while (word > text && !strchr(" \t\n\"'=", word[-1]))
        word--;
    return name > text && name[-1] == '/' && !memmem(word, (size_t)(at - word), "://", strlen("://"));
}

/* Tells a token from a name such as hf_finetune_llama3_8b, which has short parts and few capitals. */
static bool looks_random(const char *at, size_t length)
{
    size_t capitals = 0, piece = 0;
    for (size_t i = 0; i < length && piece < TOKEN_LENGTH_MIN; i++) {
        capitals += isupper((unsigned char)at[i]) != 0;
        piece = isalnum((unsigned char)at[i]) ? piece + 1 : 0;
    }
    return piece == TOKEN_LENGTH_MIN || capitals >= RANDOM_CAPITALS_MIN;
}

size_t token_length(const char *text, const char *at)
{
    static const char *const starts[] = {"ghp_",     "gho_",  "ghs_",  "ghu_",    "ghr_",     "github_pat_",
                                         "glpat-",   "glrt-", "xoxb-", "xoxp-",   "xapp-",    "sk_live_",
                                         "rk_live_", "AKIA",  "AIza",  "sk-ant-", "sk-proj-", "dckr_pat",
                                         "dop_v1_",  "gsk_",  NULL};
    static const char *const also_start_names[] = {"sk-", "hf_", "npm_", "pypi-", NULL};
    const size_t length = strspn(at, TOKEN_LETTERS);
    if (starts_with(at, "eyJ") && starts_with(at + length, ".eyJ")) /* a JSON Web Token */
        return strspn(at, TOKEN_LETTERS ".");
    if (length < TOKEN_LENGTH_MIN)
        return 0;
    const bool is_aws_id = starts_with(at, "ASIA") && strspn(at, CAPITALS_AND_DIGITS) == AWS_ID_LENGTH;
    const bool is_token =
        is_aws_id || starts_with_any(at, starts) || (starts_with_any(at, also_start_names) && looks_random(at, length));
    return is_token && !is_in_path(text, at) ? length : 0;
}

/* Whether the URL's scheme has ordinary user names before the '@'. In other schemes, the user name may be a token. */
static bool has_plain_users(const char *text, const char *scheme_end)
{
    static const char *const schemes[] = {"ssh:",  "git+ssh:", "svn+ssh:", "sftp:", "scp:", "rsync:", "postgres",
                                          "mysql", "mariadb",  "mongodb",  "abfs",  "wasb", "qemu+",  NULL};
    const char *scheme = scheme_end;
    while (scheme > text && (isalnum((unsigned char)scheme[-1]) || scheme[-1] == '+'))
        scheme--;
    return starts_with_any(scheme, schemes) || (scheme_end - scheme > 3 && starts_with(scheme_end - 3, "ssh"));
}

/* A password may contain almost any character, so after a colon only a slash, a blank or a quote ends the host part. */
static const char *end_of_host(const char *host)
{
    const char *end = host + strcspn(host, "/ \t\n\"'"), *query = host + strcspn(host, "?#:@");
    if (query < end && strchr("?#", *query))
        return query;
    /* In a list of URLs, stop before the "://" of the next URL. */
    return end > host && starts_with(end - 1, "://") ? end - 1 : end;
}

const char *copy_url_host(const char *text, const char *at, Buf *out)
{
    const char *host = at + strlen("://"), *end = end_of_host(host);
    const char *sign = memrchr(host, '@', (size_t)(end - host));
    const bool is_image_digest = sign && starts_with(sign, "@sha256:");
    if (sign && !is_image_digest && (memchr(host, ':', (size_t)(sign - host)) || !has_plain_users(text, at)))
        host = sign + 1;
    buf_text(out, "://");
    buf_add(out, host, (size_t)(end - host));
    return starts_with(end, "/t/") ? end + 3 + strcspn(end + 3, "/ \t\n\"'") : end;
}

bool looks_opaque(const char *value)
{
    const size_t length = strspn(value, TOKEN_LETTERS);
    const bool is_uuid = length == UUID_LENGTH && strspn(value, "0123456789abcdefABCDEF-") == length;
    return !value[length] && strpbrk(value, "0123456789") && length >= TOKEN_LENGTH_MIN &&
           (is_uuid || (strpbrk(value, LOWER_CASE) && looks_random(value, length)));
}

bool looks_like_path(const char *value)
{
    static const char *const starts[] = {"/", "~", "./", "../", NULL};
    return starts_with_any(value, starts) || (strchr(value, '/') && strchr(value, '.') && !strchr(value, ' '));
}

bool is_public_key_id(const char *value)
{
    static const char *const starts[] = {"ssh-", "ecdsa-", "sk-ssh-", "sk-ecdsa-", "key::", "0x", NULL};
    const size_t digits = strspn(value, "0123456789abcdefABCDEF");
    const bool is_number = (digits == 8 || digits == 16 || digits == 40) && strchr("! \t", value[digits]);
    return is_number || starts_with_any(value, starts) || strchr(value, '@');
}

bool is_named_key(const char *name, const char *value)
{
    return (strcasestr(name, "KEY") || strcasestr(name, "TOKEN") || strcasestr(name, "SECRET")) && looks_opaque(value);
}

/*
 * Whether `word` is followed by a value, as in a connection string. A reference to another variable does not count, and
 * neither does Java's trustStore password, which protects no secret.
 */
static bool assigns(const char *value, const char *word)
{
    for (const char *at = value; (at = strcasestr(at, word)); at++) {
        const char *given = at + strlen(word);
        given += *given == '"' || *given == '\'';
        const bool is_trust_store = at - value >= 10 && starts_with(at - 10, "trustStore");
        if (!is_trust_store && !strchr("$ \t\n;&\"'", *given))
            return true;
    }
    return false;
}

char *value_without_secrets(const char *value)
{
    static const char *const words[] = {
        "password=", ";pwd=", "api_key=", "apikey=", "access_token=", "hooks.slack.com/services/"};
    AUTO_BUF Buf out = {0};
    if (strstr(value, "PRIVATE KEY-----"))
        return NULL;
    for (size_t i = 0; i < COUNT(words); i++)
        if (assigns(value, words[i]))
            return NULL;
    for (const char *at = value; *at;) {
        const size_t word = strspn(at, ALPHANUMERICS "_");
        if (word && token_length(value, at))
            return NULL;
        if (starts_with(at, "://")) {
            at = copy_url_host(value, at, &out);
            continue;
        }
        buf_add(&out, at, word + !word);
        at += word + !word;
    }
    return buf_take(&out);
}
