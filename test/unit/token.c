// sources: libexec/key-broker/token.c
#include "../../libexec/key-broker/token.h"

#include <stdlib.h>
#include <time.h>

#include "tap.h"

static const struct {
    const char *output, *key;
    int64_t lifetime_ms;
} rows[] = {
    {" first \r\nsecond\n", "first", -1},
    {"", "", -1},
    {"{\n  \"access_token\": \"a\",\n  \"expires_in\": 90\n}\n", "a", 90000},
    {"{\"token\": \"a\\nInjected: b\"}", "a", -1},
    {"{\"token\": 5}", "", -1},
    {"{\"accessToken\": \"a\", \"expires_on\": 1}", "a", 0},
    {"{\"Id\": \"a\", \"Expiration\": \"2001-01-01T00:00:00Z\"}",
     "{\"Id\":\"a\",\"Expiration\":\"2001-01-01T00:00:00Z\"}", 0},
    {"{\"token\": \"a\", \"expiry\": \"soon\"}", "a", -1},
    {"e30.eyJleHAiOjF9.c2ln\n", "e30.eyJleHAiOjF9.c2ln", 0},
    {"not.a.token", "not.a.token", -1},
};

/* It is now, but on a clock that is two hours behind UTC, and so two hours away. */
static void check_time_zone(void)
{
    char output[100];
    const time_t now = time(NULL);
    CHECK(strftime(output, sizeof output, "{\"token\": \"a\", \"expiry\": \"%FT%T.25-02:00\"}", gmtime(&now)) > 0);
    const Token token = token_parse(output);
    CHECK(token.lifetime_ms > 3600 * 1000 && token.lifetime_ms <= 7200 * 1000);
    free(token.key);
}

int main(void)
{
    for (size_t i = 0; i < COUNT(rows); i++) {
        const Token token = token_parse(rows[i].output);
        CHECK_TEXT(token.key, rows[i].key);
        CHECK(token.lifetime_ms == rows[i].lifetime_ms);
        free(token.key);
    }
    check_time_zone();
    return tap_done();
}
