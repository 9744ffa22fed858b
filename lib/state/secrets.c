#include "state/secrets.h"

#include <stdlib.h>

#include "base/path.h"
#include "policy/policy.h"
#include "state/stored.h"

/* The name has the format version. The entries follow each other up to the end of the file. */
static char *secrets_path(void)
{
    AUTO_FREE char *state = user_state_dir();
    return path_join(state, "secrets.v1");
}

static KnownSecrets decode(const Buf *bytes)
{
    KnownSecrets list = {0};
    Reader in = reader_of(bytes->data, bytes->size);
    while (in.left && !in.failed)
        PUSH(&list, get_known_secret(&in));
    if (in.failed)
        die("%s is damaged; remove it, and the directory projects beside it, to have each project scanned afresh",
            secrets_path());
    return list;
}

KnownSecrets secrets_recall(void)
{
    AUTO_FREE char *path = secrets_path();
    AUTO_BUF Buf bytes = {0};
    return stored_read(path, &bytes) ? decode(&bytes) : (KnownSecrets){0};
}

static const KnownSecret *same_entry(const KnownSecrets *list, const KnownSecret *secret)
{
    FOR_EACH (other, list)
        if (other->id.inode == secret->id.inode && (!other->id.inode || same_id(other->id, secret->id)) &&
            equal(other->path, secret->path))
            return other;
    return NULL;
}

static void free_entries(const KnownSecrets *list)
{
    FOR_EACH (secret, list) {
        free((char *)secret->path);
        free((char *)secret->origin);
        free((char *)secret->tree);
    }
    free(list->items);
}

static void apply_changes(const Buf *old, Buf *new, const void *context)
{
    const SecretChanges *changes = context;
    const KnownSecrets stored = old ? decode(old) : (KnownSecrets){0};
    FOR_EACH (secret, &stored) {
        const KnownSecret *update = same_entry(&changes->added, secret);
        if (update || !same_entry(&changes->removed, secret))
            put_known_secret(new, update ? update : secret);
    }
    FOR_EACH (secret, &changes->added)
        if (!same_entry(&stored, secret) && same_entry(&changes->added, secret) == secret)
            put_known_secret(new, secret);
    free_entries(&stored);
}

bool secrets_remember(SecretChanges *changes)
{
    AUTO_FREE char *path = secrets_path();
    AUTO_FREE KnownSecret *removed = changes->removed.items;
    AUTO_FREE KnownSecret *added = changes->added.items;
    const bool is_stored = (!removed && !added) || stored_update(path, apply_changes, changes);
    *changes = (SecretChanges){0};
    return is_stored;
}
