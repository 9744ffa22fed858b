/* A stand-in is a keyed hash. Its secret is made on first use, and kept where no jail can see it. */
#include "state/stand_in.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/path.h"
#include "base/siphash.h"
#include "base/system.h"
#include "credential/route.h"
#include "policy/policy.h"
#include "state/runtime.h"
#include "state/stored.h"

#define SECRET_NAME "stand-in.v1"

static void keep_or_make(const Buf *old, Buf *new, const void *fresh)
{
    buf_add(new, old && old->size == SIPHASH_KEY_SIZE ? old->data : fresh, SIPHASH_KEY_SIZE);
}

/* `secret` comes with random bytes, which are stored unless another launch was first. */
static bool load_from(const char *dir, uint8_t *secret)
{
    AUTO_FREE char *path = dir ? path_join(dir, SECRET_NAME) : NULL;
    AUTO_BUF Buf stored = {0};
    if (!path || !stored_update(path, keep_or_make, secret) || !stored_read(path, &stored) ||
        stored.size != SIPHASH_KEY_SIZE)
        return false;
    memcpy(secret, stored.data, SIPHASH_KEY_SIZE);
    return true;
}

/* In a read-only home that has none yet, the node's own secret must do, and failing that one for this run. */
static const uint8_t *user_secret(void)
{
    static uint8_t secret[SIPHASH_KEY_SIZE];
    static bool is_known;
    if (is_known)
        return secret;
    AUTO_FREE char *state = user_state_dir();
    random_bytes(secret, sizeof secret);
    if (!load_from(state, secret))
        (void)load_from(runtime_dir(true), secret);
    is_known = true;
    return secret;
}

uint64_t secret_hash(const void *bytes, size_t size)
{
    return siphash(user_secret(), bytes, size);
}

static uint64_t half(int which, const char *route, const char *key)
{
    AUTO_FREE char *text = format("%d %s\n%s", which, route, key);
    return secret_hash(text, strlen(text));
}

char *stand_in_for(const char *route, const char *key)
{
    return format(STAND_IN_MARK "%016" PRIx64 "%016" PRIx64, half(0, route, key), half(1, route, key));
}
