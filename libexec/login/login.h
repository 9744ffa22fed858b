/* What the parts of this helper share. Any login file may have been written by a jail. */
#pragma once

#include <jansson.h>
#include <limits.h>

#include "credential/login.h"

void json_release(json_t *const *value);
#define AUTO_JSON __attribute__((cleanup(json_release)))

/* One route of share/profiles/logins.json. A place is a path such as tokens/id_token. What an agent lacks is NULL. */
typedef struct {
    const char *token_url;
    bool posts_form;
    json_t *client;   /* further fields of a refresh */
    const char *part; /* the member of the file that is the login, if not all of it. The places are within that */
    const char *access, *refresh, *identity;
    const char *expiry;    /* in milliseconds; without it, the access token is a JWT that says */
    const char *refreshed; /* the time of the last refresh */
    const char *key;       /* an API key, for a login without tokens */
    json_t *shown;         /* the places that are no secret */
    bool uses_flock;       /* or else a lock is a directory */
    const char *refresh_lock, *write_lock;
    bool locks_late; /* the agent takes the refresh lock only once it has its answer */
} Provider;

/* provider.c. Both die on failure. */
json_t *shipped_logins(void);
Provider provider_named(const json_t *shipped, const char *route);

/* document.c: login files as JSON. Functions that return `json_t *` give a new reference, unless they say otherwise. */
/* NULL unless the text is an object. */
json_t *parse_object(const char *text);
char *document_text(const json_t *document);
/* Borrowed; NULL if the file has no login. */
json_t *login_in(const Provider *provider, json_t *document);
/* The text at that place, if it could be sent in a header. */
const char *token_at(const json_t *login, const char *place);
bool holds_stand_in(const json_t *value);
/* In seconds since 1970; 0 if it is not known. */
int64_t login_expiry(const Provider *provider, const json_t *login);
/* Puts in the tokens of a token endpoint's answer. False if that has none. */
bool login_renew(const Provider *provider, json_t *login, const json_t *answer, int64_t now);
/* The login as a jail sees it. */
json_t *login_masked(const Provider *provider, const json_t *login, const char *stand_in);
/* The document, which may be NULL, with that login in place of its own, or with none. */
json_t *with_login(const Provider *provider, const json_t *document, json_t *login);

/* undo.c: `now` with its stand-ins undone, given the `earlier` text. The caller frees. */
char *without_stand_ins(const char *earlier, const char *now);
/* The plain text of a file that is encrypted as `recipe` says, or NULL. The caller frees. */
char *decrypted(const json_t *recipe, const char *user, const char *host, const char *text);

/* store.c: one login file, with the agent's own locks. */
typedef struct {
    int dir;
    const char *name;
    const char *path; /* for messages */
} Store;

typedef struct {
    int dir, fd;
    const char *name;          /* of a directory that we made, or NULL */
    char substitute[NAME_MAX]; /* the directory that stands for a lock where there is no flock */
} Lock;

/* Dies on failure. */
Store store_open(const char *path);
/* NULL with errno, which is ENOENT if there is no file and EINVAL if it is not a JSON object. */
json_t *store_read(const Store *store);
/* Whether a new version could be saved now. False with errno. */
bool store_has_room(const Store *store);
/* Replaces the file in one step that survives a crash. False with errno. */
bool store_write(const Store *store, const json_t *document);
/* Succeeds at once for a NULL name. False with errno, which is EBUSY at the deadline. */
bool store_lock_take(const Provider *provider, const Store *store, const char *name, int64_t deadline, Lock *lock);
/* Shows others that its holder is alive. */
void store_lock_renew(const Lock *lock);
void store_lock_release(const Lock *lock);
#define AUTO_LOCK __attribute__((cleanup(store_lock_release)))
#define NO_LOCK ((Lock){.dir = -1, .fd = -1})
enum { WRITE_LOCK_MS = 5000 };

/* exchange.c: asks the provider for new tokens. NULL with the reason. */
void exchange_prepare(void);
json_t *exchange(const Provider *provider, const char *refresh_token, const Lock *held, Error *error);

/* token.c: what SOURCE_COMMAND prints, after a refresh if one is due. `refused` may be NULL. NULL with the reason. */
json_t *current_token(const Provider *provider, const Store *store, const char *refused, Error *error);

/* sync.c: saves a login that was made inside, and shows the real one with stand-ins. Dies on failure. */
typedef struct {
    const char *stand_in;
    const char *backup; /* the name under which a login that is replaced is kept; empty not to keep it */
    bool is_read_only, is_starting;
} SyncOptions;
LoginNews sync_login(const Provider *provider, const Store *real, const Store *shown, SyncOptions options);
