/*
 * Gives the login's access token, and refreshes it as the agent would: under the agent's lock, after reading the file
 * once more. A refresh token works only once, so two that refreshed at the same time would end the login.
 */
#include <errno.h>
#include <time.h>

#include "base/system.h"
#include "login.h"

/*
 * The agents refresh five minutes ahead, so with a longer margin we seldom do so at the same time. The key broker asks
 * again after RECHECK_S, so that it notices a logout or another login.
 */
enum { MARGIN_S = 600, RECHECK_S = 120, REFRESH_LOCK_MS = 20000, RIVAL_MS = 10000, RETRY_MS = 50 };

static int64_t seconds_left(const Provider *provider, const json_t *login)
{
    const int64_t expiry = login_expiry(provider, login);
    return expiry ? expiry - time(NULL) : INT64_MAX;
}

/* NULL unless the token lasts for more than `margin` seconds. */
static json_t *usable_token(const Provider *provider, const json_t *login, const char *refused, int64_t margin)
{
    const char *access = token_at(login, provider->access);
    const char *token = access || token_at(login, provider->refresh) ? access : token_at(login, provider->key);
    const int64_t left = seconds_left(provider, login);
    if (!token || (refused && equal(token, refused)) || left <= margin)
        return NULL;
    return json_pack("{ss sI}", "access_token", token, "expires_in", (json_int_t)(left < RECHECK_S ? left : RECHECK_S));
}

static json_t *read_login(const Provider *provider, const Store *store, Error *error)
{
    AUTO_JSON json_t *document = store_read(store);
    const int cause = document ? 0 : errno;
    json_t *login = login_in(provider, document);
    if (login && !holds_stand_in(login))
        return json_incref(login);
    if (cause && cause != ENOENT && cause != EINVAL)
        fail(error, "cannot read %s: %s", store->path, strerror(cause));
    else
        fail(error, "%s holds no login; log in outside the jail", store->path);
    return NULL;
}

/* The old refresh token is spent, so this goes on without the lock if it must. A newer login or a logout stands. */
static bool save_tokens(const Provider *provider, const Store *store, const char *spent, const json_t *answer,
                        Error *error)
{
    AUTO_LOCK Lock lock = NO_LOCK;
    (void)store_lock_take(provider, store, provider->write_lock, now_ms() + WRITE_LOCK_MS, &lock);
    AUTO_JSON json_t *document = store_read(store);
    json_t *login = login_in(provider, document);
    if (!token_at(login, provider->refresh) || !equal(token_at(login, provider->refresh), spent))
        return true;
    if (!login_renew(provider, login, answer, time(NULL)))
        return fail(error, "%s answered with no token", provider->token_url);
    return store_write(store, document) || fail(error, "cannot save %s: %s", store->path, strerror(errno));
}

static bool refresh(const Provider *provider, const Store *store, const char *refused, Error *error)
{
    AUTO_LOCK Lock lock = NO_LOCK;
    if (!store_lock_take(provider, store, provider->refresh_lock, now_ms() + REFRESH_LOCK_MS, &lock))
        return fail(error, "cannot take the lock %s beside %s: %s", provider->refresh_lock, store->path,
                    strerror(errno));
    AUTO_JSON json_t *login = read_login(provider, store, error);
    AUTO_JSON json_t *by_another = usable_token(provider, login, refused, MARGIN_S);
    const char *token = token_at(login, provider->refresh);
    if (!login || by_another)
        return login;
    if (!token)
        return fail(error, "the login in %s has expired or was refused; log in outside the jail", store->path);
    if (!store_has_room(store))
        return fail(error, "the login is not refreshed, as %s could not be saved: %s", store->path, strerror(errno));
    AUTO_JSON json_t *answer = exchange(provider, token, &lock, error);
    return answer && save_tokens(provider, store, token, answer, error);
}

/* An agent that does not lock first may have spent the refresh token just before us, and be about to save the next. */
static json_t *await_rival(const Provider *provider, const Store *store, const json_t *login)
{
    for (const int64_t deadline = now_ms() + RIVAL_MS; provider->locks_late && now_ms() < deadline;) {
        AUTO_JSON json_t *saved = read_login(provider, store, &(Error){0});
        if (saved && !json_equal(saved, login))
            return usable_token(provider, saved, NULL, 0);
        (void)poll(NULL, 0, RETRY_MS);
    }
    return NULL;
}

json_t *current_token(const Provider *provider, const Store *store, const char *refused, Error *error)
{
    AUTO_JSON json_t *login = read_login(provider, store, error);
    json_t *token = usable_token(provider, login, refused, MARGIN_S);
    if (token || !login)
        return token;
    /* If the refresh fails, the old token still serves for as long as it lasts. */
    if (!refresh(provider, store, refused, error)) {
        token = usable_token(provider, login, refused, 0);
        return token || !token_at(login, provider->refresh) ? token : await_rival(provider, store, login);
    }
    fail(error, "%s gave a token that cannot be used", provider->token_url);
    AUTO_JSON json_t *renewed = read_login(provider, store, error);
    return usable_token(provider, renewed, NULL, 0);
}
