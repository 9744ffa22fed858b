#include "formats/pem.h"

#include "base/text.h"

char *certificates_in(const char *text)
{
    static const char first[] = "-----BEGIN CERTIFICATE-----", last[] = "-----END CERTIFICATE-----";
    Buf kept = {0};
    for (const char *start, *end; (start = strstr(text, first)) && (end = strstr(start, last)); text = end)
        buf_format(&kept, "%.*s%s\n", (int)(end - start), start, last);
    return buf_take(&kept);
}
