// sources: libexec/fabric/greeting.c
#include <stdlib.h>

#include "../../libexec/fabric/greeting.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char secret[] = "00000000000000000000000000000000";

static void try_syn(const uint8_t *data, size_t size)
{
    Syn syn, again;
    if (!syn_parse(data, size, &syn))
        return;
    if (!syn_parse(syn.bytes, syn.size, &again) || again.size != syn.size ||
        memcmp(again.bytes, syn.bytes, syn.size) != 0)
        abort();
    syn_refuse(&syn);
}

static void try_text(const char *text)
{
    Member member, again;
    JobServer server;
    if (job_server_parse(text, &server, &(Error){0}) && (!names_job_server(text) || !server.host || !server.job))
        abort();
    AUTO_FREE char *file = member_parse(text, &member) ? member_file("", &member) : NULL;
    if (file && (!member_parse(file + 1, &again) || !equal(again.node, member.node)))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Greeting greeting;
    if (greeting_get(reader_of(data, size), secret, &greeting) && memcmp(data, secret, SECRET_SIZE) != 0)
        abort();
    try_syn(data, size);
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    try_text(text);
    return 0;
}
