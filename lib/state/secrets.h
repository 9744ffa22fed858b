/*
 * The project secrets that have been found, by identity. There is one list for all of a user's projects, because a
 * project can be renamed, and a jail can be started in a directory above or below another's.
 */
#pragma once

#include "base/file_id.h"

typedef struct {
    const char *path;   /* where it was last seen */
    const char *origin; /* where it was first found. The name there is what makes it a secret */
    FileId id;          /* no file if only the path is known: a symlink, a file in a draft, or one that has gone */
    const char *tree;   /* the work tree or project within which a jail could have moved it */
    FileId tree_id;
} KnownSecret;
typedef LIST(KnownSecret) KnownSecrets;

/* These three share the texts, which live as long as the process. */
KnownSecrets secrets_recall(void);
void put_known_secret(Buf *out, const KnownSecret *secret);
KnownSecret get_known_secret(Reader *in);

/* Whether the list has that file or that path. */
bool secrets_include(const KnownSecrets *list, const KnownSecret *secret);
/* The entry that keeps a path under watch after its file has gone. */
KnownSecret secret_by_path(const KnownSecret *secret);

typedef struct {
    KnownSecrets removed, added;
} SecretChanges;

/* Stores the changes and empties them. False with errno. */
bool secrets_remember(SecretChanges *changes);
