/* The signer's checks: the input is taken once as an object, and once as a request that holds one. */
#include <stdlib.h>

#include "signing/object.h"
#include "signing/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What passes is text that begins as git's objects do, and has a person and the end of its headers. */
static void check(const Buf *object)
{
    AUTO_BUF Buf name = {0};
    Error error;
    if (!git_object_check(object, &name, &error))
        return;
    const char *text = object->data, *end = strstr(text, "\n\n");
    const char *person = strstr(text, starts_with(text, "tree ") ? "\ncommitter " : "\ntagger ");
    if (strlen(text) != object->size || !(starts_with(text, "tree ") || starts_with(text, "object ")) || !end ||
        !person || person > end || strchr(name.data, '\n'))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUF Buf object = {0};
    AUTO_SIGN_REQUEST SignRequest request = {0};
    Reader in = reader_of(data, size);
    buf_add(&object, data, size);
    check(&object);
    if (sign_request_get(&in, &request))
        check(&request.object);
    return 0;
}
