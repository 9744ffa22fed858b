/* The login helper's readers. No token may survive masking, and no stand-in may survive undoing. */
// sources: libexec/login/document.c libexec/login/undo.c
#include <stdlib.h>

#include "../../libexec/login/login.h"
#include "credential/route.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define STAND_IN STAND_IN_MARK "1"

static bool is_stand_in_or_absent(const json_t *login, const char *place)
{
    return !token_at(login, place) || ends_with(token_at(login, place), STAND_IN);
}

static void try_provider(const Provider *provider, const char *text, const char *answer_text)
{
    AUTO_JSON json_t *document = parse_object(text), *answer = parse_object(answer_text);
    json_t *login = login_in(provider, document);
    if (!login)
        return;
    (void)login_expiry(provider, login);
    (void)login_renew(provider, login, answer, 1);
    AUTO_JSON json_t *masked = login_masked(provider, login, STAND_IN);
    AUTO_JSON json_t *shown = with_login(provider, document, masked);
    const char *const secrets[] = {provider->access, provider->refresh, provider->identity, provider->key};
    for (size_t i = 0; i < COUNT(secrets); i++)
        if (!is_stand_in_or_absent(login_in(provider, shown), secrets[i]))
            abort();
}

/* The input is two texts, separated by a form feed. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_STRINGS Strings texts = split(text, "\f");
    while (texts.count < 2)
        strings_add(&texts, "");
    AUTO_JSON json_t *shown = json_pack("[ss]", "mode", "t/account");
    try_provider(&(Provider){.part = "p", .access = "a", .refresh = "r", .expiry = "e", .shown = shown}, texts.items[0],
                 texts.items[1]);
    try_provider(
        &(Provider){.access = "t/a", .refresh = "t/r", .identity = "t/i", .refreshed = "l", .key = "k", .shown = shown},
        texts.items[0], texts.items[1]);
    AUTO_FREE char *clean = without_stand_ins(texts.items[1], texts.items[0]);
    if (strstr(clean, STAND_IN_MARK) && !equal(clean, texts.items[1]))
        abort();
    /* Without a recipe no key is derived, which would take too long. */
    free(decrypted(NULL, "user", "host", text));
    return 0;
}
