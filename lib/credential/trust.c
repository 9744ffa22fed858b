#include "credential/trust.h"

#include "base/files.h"
#include "formats/pem.h"

enum { BUNDLE_MAX = 16 * 1024 * 1024 };

/* Only certificates are copied, because such a file may hold a private key too. */
static bool add_certificates(const char *path, Buf *out)
{
    AUTO_BUF Buf text = {0};
    if (!read_file(AT_FDCWD, path, BUNDLE_MAX, &text))
        return false;
    AUTO_FREE char *certificates = certificates_in(text.data);
    buf_text(out, certificates);
    return true;
}

static void add_usual(const BrokerSettings *settings, Buf *out)
{
    static const char *const system[] = {SYSTEM_AUTHORITIES};
    if (*settings->usual_authorities)
        add_certificates(settings->usual_authorities, out);
    for (size_t i = 0; !*settings->usual_authorities && i < COUNT(system) && !add_certificates(system[i], out);)
        i++;
}

static void add_extra(const BrokerSettings *settings, Buf *out)
{
    FOR_EACH (path, &settings->extra_authorities)
        add_certificates(*path, out);
}

/* libcurl takes only one file. */
const char *trusted_upstream(const BrokerSettings *settings)
{
    if (!settings->extra_authorities.count)
        return *settings->usual_authorities ? settings->usual_authorities : NULL;
    AUTO_BUF Buf all = {0};
    add_extra(settings, &all);
    add_usual(settings, &all);
    return fd_link(memory_file(all.data, all.size));
}

void trust_inside(const BrokerSettings *settings, const char *ours, int all, int extra)
{
    AUTO_BUF Buf text = {0};
    buf_text(&text, ours);
    add_extra(settings, &text);
    const size_t extra_size = text.size;
    add_usual(settings, &text);
    if (!write_all(extra, text.data, extra_size) || !write_all(all, text.data, text.size))
        die_errno("cannot write the jail's certificates; check that /tmp has room");
}
