/* The part of secrets.h that `inspect` needs. It is linked statically, and so must not look up the user. */
#include "state/secrets.h"

void put_known_secret(Buf *out, const KnownSecret *secret)
{
    put_text(out, secret->path);
    put_text(out, secret->origin);
    put_file_id(out, secret->id);
    put_text(out, secret->tree);
    put_file_id(out, secret->tree_id);
}

KnownSecret get_known_secret(Reader *in)
{
    KnownSecret secret = {.path = get_text(in)};
    secret.origin = get_text(in);
    secret.id = get_file_id(in);
    secret.tree = get_text(in);
    secret.tree_id = get_file_id(in);
    in->failed |= *secret.path != '/' || *secret.origin != '/' || *secret.tree != '/';
    return secret;
}

bool secrets_include(const KnownSecrets *list, const KnownSecret *secret)
{
    FOR_EACH (other, list)
        if (same_id(other->id, secret->id) || equal(other->path, secret->path))
            return true;
    return false;
}

KnownSecret secret_by_path(const KnownSecret *secret)
{
    return (KnownSecret){.path = secret->path, .origin = secret->path, .tree = "/"};
}
