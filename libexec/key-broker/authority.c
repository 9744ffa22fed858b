#include "authority.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/system.h"

/* Some clients reject a server's certificate that lasts longer than 398 days. */
enum { DAY_S = 24 * 60 * 60, VALID_DAYS = 390, PEM_MAX = 1024 * 1024 };

typedef struct {
    int nid;
    const char *value;
} Extension;

static X509 *issuer;
static EVP_PKEY *issuer_key, *server_key;

static _Noreturn void die_tls(const char *action)
{
    const char *reason = ERR_reason_error_string(ERR_get_error());
    die("key-broker: cannot %s: %s", action, reason ? reason : "OpenSSL gave no reason");
}

static EVP_PKEY *new_key(void)
{
    EVP_PKEY *key = NULL;
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_id(EVP_PKEY_EC, NULL);
    if (!context || EVP_PKEY_keygen_init(context) <= 0 ||
        EVP_PKEY_CTX_set_ec_paramgen_curve_nid(context, NID_X9_62_prime256v1) <= 0 ||
        EVP_PKEY_keygen(context, &key) <= 0)
        die_tls("make a key");
    EVP_PKEY_CTX_free(context);
    return key;
}

static bool add_extension(X509 *certificate, X509 *signer, Extension wanted)
{
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, signer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_nconf_nid(NULL, &context, wanted.nid, wanted.value);
    const bool is_added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return is_added;
}

/* The name goes in O, because some clients read a CN as a host's name and hold it against the name constraints. */
static bool set_basics(X509 *certificate, const char *name, EVP_PKEY *key)
{
    uint64_t serial;
    random_bytes(&serial, sizeof serial);
    return X509_set_version(certificate, 2) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
           X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY_S) &&
           X509_gmtime_adj(X509_getm_notAfter(certificate), (long)VALID_DAYS * DAY_S) &&
           X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "O", MBSTRING_ASC,
                                      (const unsigned char *)name, -1, -1, 0) &&
           X509_set_pubkey(certificate, key);
}

/* Before there is an issuer, the certificate signs itself. An extension with no value is left out. NULL on failure. */
static X509 *new_certificate(const char *name, EVP_PKEY *key, const Extension *extensions, size_t count)
{
    X509 *certificate = X509_new(), *signer = issuer ? issuer : certificate;
    bool is_made = certificate && set_basics(certificate, name, key) &&
                   X509_set_issuer_name(certificate, X509_get_subject_name(signer));
    for (size_t i = 0; is_made && i < count; i++)
        is_made = !extensions[i].value || add_extension(certificate, signer, extensions[i]);
    if (is_made && X509_sign(certificate, issuer ? issuer_key : key, EVP_sha256()))
        return certificate;
    X509_free(certificate);
    return NULL;
}

/* The domain that holds every name which the pattern covers, or NULL. */
static const char *domain_of(const NetPattern *pattern)
{
    const char *domain = pattern->kind == MATCH_NAME || pattern->kind == MATCH_GLOB ? pattern->name : NULL;
    while (domain && strpbrk(domain, "*?["))
        domain = strchr(domain, '.') ? strchr(domain, '.') + 1 : NULL;
    return domain;
}

/* Returns false if no constraint can describe the host. */
static bool permit_intercepted(const char *host, Strings *names, Strings *addresses)
{
    NetPattern pattern;
    char text[INET6_ADDRSTRLEN];
    if (!net_pattern_parse(host, false, &pattern, &(Error){0}))
        return false;
    AUTO_FREE char *name = pattern.name;
    if (pattern.kind == MATCH_NETWORK)
        strings_take(addresses, format("permitted;IP:%s/%s", address_text(pattern.network, text),
                                       address_is_ipv4(pattern.network) ? "255.255.255.255"
                                                                        : "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"));
    else if (domain_of(&pattern))
        strings_take(names, format("permitted;DNS:%s", domain_of(&pattern)));
    return pattern.kind == MATCH_NETWORK || domain_of(&pattern);
}

/* NULL if any name may be needed, as when NETWORK_READ_ONLY has `*` or an address, which any name may lead to. */
static char *name_constraints(const BrokerSettings *settings)
{
    AUTO_STRINGS Strings names = {0};
    AUTO_STRINGS Strings addresses = {0};
    FOR_EACH (host, &settings->hosts)
        if (!permit_intercepted(*host, &names, &addresses))
            return NULL;
    for (size_t i = 0; settings->mode == INTERCEPT_BY_GATE && i < settings->read_only.rules.count; i++) {
        const char *domain = domain_of(&settings->read_only.rules.items[i]->pattern);
        if (!domain)
            return NULL;
        strings_take(&names, format("permitted;DNS:%s", domain));
    }
    /* A kind of name that the constraints do not mention would be free. */
    if (!names.count)
        strings_add(&names, "permitted;DNS:invalid");
    if (!addresses.count)
        STRINGS_ADD(&addresses, "excluded;IP:0.0.0.0/0.0.0.0", "excluded;IP:::/::");
    strings_add_all(&names, addresses.items);
    AUTO_FREE char *list = strings_join(&names, ",");
    return format("critical,%s", list);
}

char *authority_make(const BrokerSettings *settings, int fd)
{
    AUTO_FREE char *constraints = name_constraints(settings);
    AUTO_FREE char *tag = random_hex(8);
    AUTO_FREE char *name = format("agent-sandbox authority %s", tag);
    const Extension extensions[] = {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                    {NID_key_usage, "critical,keyCertSign"},
                                    {NID_subject_key_identifier, "hash"},
                                    {NID_name_constraints, constraints}};
    EVP_PKEY *key = new_key();
    X509 *certificate = new_certificate(name, key, extensions, COUNT(extensions));
    BIO *file = BIO_new_fd(fd, BIO_NOCLOSE), *text = BIO_new(BIO_s_mem());
    if (!certificate || !file || !text || !PEM_write_bio_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL) ||
        !PEM_write_bio_X509(file, certificate) || !PEM_write_bio_X509(text, certificate))
        die_tls("make the run's certificate authority");
    char *bytes;
    const long size = BIO_get_mem_data(text, &bytes);
    char *pem = xstrndup(bytes, (size_t)size);
    BIO_free(file);
    BIO_free(text);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return pem;
}

void authority_load(int fd)
{
    AUTO_BUF Buf pem = {0};
    if (!read_back(fd, PEM_MAX, &pem))
        die_errno("key-broker: cannot read the run's certificate authority");
    BIO *text = BIO_new_mem_buf(pem.data, (int)pem.size);
    if (!text || !(issuer_key = PEM_read_bio_PrivateKey(text, NULL, NULL, NULL)) ||
        !(issuer = PEM_read_bio_X509(text, NULL, NULL, NULL)))
        die_tls("read the run's certificate authority");
    BIO_free(text);
    server_key = new_key();
}

bool authority_certify(SSL *connection, const Target *host)
{
    char address[INET6_ADDRSTRLEN];
    AUTO_FREE char *name =
        *host->name ? format("DNS:%s", host->name) : format("IP:%s", address_text(host->address, address));
    const Extension extensions[] = {{NID_basic_constraints, "critical,CA:FALSE"},
                                    {NID_key_usage, "critical,digitalSignature"},
                                    {NID_ext_key_usage, "serverAuth"},
                                    {NID_subject_key_identifier, "hash"},
                                    {NID_authority_key_identifier, "keyid:always"},
                                    {NID_subject_alt_name, name}};
    X509 *certificate = new_certificate("agent-sandbox key broker", server_key, extensions, COUNT(extensions));
    const bool is_given =
        certificate && SSL_use_certificate(connection, certificate) && SSL_use_PrivateKey(connection, server_key);
    X509_free(certificate);
    return is_given;
}
