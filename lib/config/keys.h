/* The one table of configuration keys. Parsing, clamping, `config show` and `config init` all read it. */
#pragma once

#include "base/text.h"
#include "config/choices.h"

typedef enum {
    /* These hold one value. */
    TYPE_CHOICE,
    TYPE_BOOL,
    TYPE_TEXT,
    TYPE_PATH,
    TYPE_COUNT,
    TYPE_SIZE,
    TYPE_TIME,
    TYPE_CPUS,
    /* These are lists. */
    TYPE_WORDS,
    TYPE_ARGUMENTS,
    TYPE_PATHS,
    TYPE_VARIABLES,
    TYPE_ASSIGNMENTS,
    TYPE_HOSTS,
    TYPE_EXCEPTIONS,
    TYPE_PORTS,
} KeyType;

/* How users may still change a key once an admin file sets it. clamp.c implements these rules. */
typedef enum { ADMIN_FREE, ADMIN_FLOOR, ADMIN_HARDEN, ADMIN_NARROW, ADMIN_CAP, ADMIN_PINS, ADMIN_ONLY } AdminRule;

/* The kind of access that a key can grant. An admin's rule on one key also applies to other keys of the same kind. */
typedef enum {
    GRANT_NONE,
    GRANT_READ,      /* host files, shown or copied in */
    GRANT_WRITE,     /* writable host files, which can be read as well */
    GRANT_PASS_ENV,  /* variables that would be removed */
    GRANT_SET_ENV,   /* variables set to values that the key gives */
    GRANT_DEVICE,    /* device nodes */
    GRANT_HOST,      /* blocked hosts */
    GRANT_HOST_PORT, /* servers on the host's loopback */
    GRANT_JAIL_PORT, /* a port of the jail on the host's loopback */
    GRANT_JOB_PORT,  /* a port of the jail for its jobs */
    GRANT_AUTORUN,   /* files that later run outside the jail; granted by removing list entries */
} KeyGrant;

enum {
    FROM_ENV = 1,       /* also read from the environment */
    KEEPS_SHIPPED = 2,  /* the shipped entries survive "=" */
    IN_AGENT = 4,       /* belongs in an agent's profile and nowhere else */
    IN_GROUP = 8,       /* belongs in a [group NAME] section */
    IN_CREDENTIAL = 32, /* belongs in a [credential NAME] section */
    IN_TOOL = 256,      /* belongs in a tool's profile and nowhere else */
    SENSITIVE = 16,     /* may hold a secret, so logs leave the value out */
    MAIN_KEY = 64,      /* the main key for its KeyGrant: locking it forbids that grant in every key */
    AT_HOME = 128,      /* concerns the home directory; relative paths start there */
    NOT_TOP_LEVEL = IN_AGENT | IN_TOOL | IN_GROUP | IN_CREDENTIAL,
};

typedef enum {
#define KEY(name, ...) KEY_##name,
#include "config/keys.def"
#undef KEY
    KEY_COUNT
} KeyId;

typedef struct {
    const char *name;
    KeyType type;
    const char *choices;  /* separated by spaces, weakest first */
    const char *fallback; /* the default; long lists are in share/profiles */
    AdminRule admin;
    KeyGrant grant;
    unsigned flags;
    const char *help;
} Key;

extern const Key keys[KEY_COUNT];

/* Ignores case, and accepts '-' for '_'. On failure `error`, unless NULL, suggests the closest key. */
bool key_find(const char *name, KeyId *id, Error *error);
bool key_is_list(KeyId id);
bool key_is_path(KeyId id);
/* Whether its values go from loose to strict: a ranked choice or a limit. */
bool key_is_ordered(KeyId id);
/* The index of a canonical value among the key's choices, or -1. */
int key_rank(KeyId id, const char *value);
