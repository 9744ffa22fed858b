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
    static const Plan plan = {.policy = &policy, .backend = &backend};
    if (!settings.plan)
        settings = (Settings){.plan = &plan, .languages = json_load_file("share/serve/languages.json", 0, NULL)};
    AUTO_BUF Buf body = {0};
    Order order = {0};
    Refusal refusal;
    buf_add(&body, data, size);
    if (order_read(&body, &order, &refusal) &&
        (strings_have(&order.options, "--rw") || strings_have(&order.options, "--project-dir") ||
         !strings_have(&order.options, "--unshare-net") || !strings_have(&order.options, "--read-only")))
        abort();
    order_free(&order);
    return 0;
}
