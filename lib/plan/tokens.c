#include "plan/tokens.h"

#include <ctype.h>
#include <string.h>

#define CAPITALS_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define ALPHANUMERICS CAPITALS_AND_DIGITS "abcdefghijklmnopqrstuvwxyz"
#define TOKEN_LETTERS ALPHANUMERICS "_-"

enum { TOKEN_LENGTH_MIN = 20, AWS_ID_LENGTH = 20 };

static bool starts_with_any(const char *text, const char *const *starts)
{
    while (*starts && (*text != **starts || !starts_with(text, *starts)))
        starts++;
    return *starts != NULL;
}

/* A directory may well be called sk-learn-experiments-2024. */
static bool is_in_path(const char *text, const char *at)
{
    const char *word = at;
    while (word > text && !strchr(" \t\n\"'=", word[-1]))
        word--;
    return at > text && at[-1] == '/' && !memmem(word, (size_t)(at - word), "://", strlen("://"));
}

/* Words in lower case, such as hf_transfer_download_size, are names. */
static bool looks_random(const char *at, size_t length)
{
    const char *last_piece = at + length;
    while (isalnum((unsigned char)last_piece[-1]) && --last_piece > at)
        continue;
    return strcspn(at, CAPITALS_AND_DIGITS) < length || at + length - last_piece >= TOKEN_LENGTH_MIN;
}

size_t token_length(const char *text, const char *at)
{
    static const char *const starts[] = {"ghp_",     "gho_",    "ghs_", "ghu_",     "ghr_",  "github_pat_",
                                         "glpat-",   "glrt-",   "sk-",  "sk_live_", "hf_",   "xoxb-",
                                         "xoxp-",    "AKIA",    "AIza", "npm_",     "pypi-", "rk_live_",
                                         "dckr_pat", "dop_v1_", "gsk_", "xapp-",    NULL};
    const size_t length = strspn(at, TOKEN_LETTERS);
    if (length < TOKEN_LENGTH_MIN && !starts_with(at, "eyJ"))
        return 0;
    if (starts_with(at, "eyJ") && starts_with(at + length, ".eyJ")) /* a JSON Web Token */
        return strspn(at, TOKEN_LETTERS ".");
    const bool is_aws_id = starts_with(at, "ASIA") && strspn(at, CAPITALS_AND_DIGITS) == AWS_ID_LENGTH;
    const bool is_token = length >= TOKEN_LENGTH_MIN && (is_aws_id || starts_with_any(at, starts)) &&
                          !starts_with(at, "npm_config") && looks_random(at, length) && !is_in_path(text, at);
    return is_token ? length : 0;
}

/* Elsewhere a token may stand in the user's place. */
static bool has_plain_users(const char *text, const char *scheme_end)
{
    static const char *const schemes[] = {"ssh:",  "git+ssh:", "svn+ssh:", "sftp:", "scp:", "rsync:", "postgres",
                                          "mysql", "mariadb",  "mongodb",  "abfs",  "wasb", "qemu+",  NULL};
    const char *scheme = scheme_end;
    while (scheme > text && (isalnum((unsigned char)scheme[-1]) || scheme[-1] == '+'))
        scheme--;
    return starts_with_any(scheme, schemes) || (scheme_end - scheme > 3 && starts_with(scheme_end - 3, "ssh"));
}

const char *copy_url_host(const char *text, const char *at, Buf *out)
{
    const char *host = at + strlen("://"), *end = host + strcspn(host, "/ \t\n\"'");
    const char *sign = memrchr(host, '@', (size_t)(end - host));
    const bool is_image_digest = sign && starts_with(sign, "@sha256:");
    if (sign && !is_image_digest && (memchr(host, ':', (size_t)(sign - host)) || !has_plain_users(text, at)))
        host = sign + 1;
    buf_text(out, "://");
    buf_add(out, host, (size_t)(end - host));
    return starts_with(end, "/t/") ? end + 3 + strcspn(end + 3, "/ \t\n\"'") : end;
}

/* As in a connection string or a Java option. A reference to another variable is no password. */
static bool assigns_password(const char *value)
{
    for (const char *at = value; (at = strcasestr(at, "password=")); at++) {
        const char *given = at + strlen("password=");
        given += *given == '"' || *given == '\'';
        if (!strchr("$ \t\n;&\"'", *given))
            return true;
    }
    return false;
}

char *value_without_secrets(const char *value)
{
    AUTO_BUF Buf out = {0};
    if (strstr(value, "PRIVATE KEY-----") || assigns_password(value))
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
