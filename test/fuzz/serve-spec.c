// sources: libexec/serve/spec.c libexec/serve/record.c
/* A request's body. Whatever is accepted gives the launcher no grant, and no network, that the service lacks. */
#include <stdlib.h>

#include "../../libexec/serve/serve.h"
#include "backend/backend.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

Settings settings;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Policy policy;
    static const Backend backend;
    static const Survey survey = {.backend = &backend};
    static const Plan plan = {.policy = &policy, .survey = &survey};
    if (!settings.plan)
        settings = (Settings){.plan = &plan, .languages = json_load_file("share/serve/languages.json", 0, NULL)};
    AUTO_BUF Buf body = {0};
    ExecutionSpec spec = {0};
    Refusal refusal;
    buf_add(&body, data, size);
    if (execution_spec_read(&body, &spec, &refusal) &&
        (strings_have(&spec.options, "--rw") || strings_have(&spec.options, "--project-dir") ||
         !strings_have(&spec.options, "--unshare-net") || !strings_have(&spec.options, "--read-only")))
        abort();
    execution_spec_free(&spec);
    return 0;
}
