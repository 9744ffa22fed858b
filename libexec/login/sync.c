/* Keeps the login file that a jail sees in step with the real one. */
#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "login.h"

static uint64_t change_time(const Store *store)
{
    struct stat info;
    return fstatat(store->dir, store->name, &info, AT_SYMLINK_NOFOLLOW) < 0 ? 0 : nanoseconds(info.st_mtim);
}

/* A jail could write any text as a login, so the one that it replaces is kept. */
static LoginNews save_login(const Provider *provider, const Store *real, json_t *login, const char *backup)
{
    AUTO_LOCK Lock lock = NO_LOCK;
    const bool is_locked = store_lock_take(provider, real, provider->write_lock, now_ms() + WRITE_LOCK_MS, &lock);
    AUTO_JSON json_t *old = is_locked ? store_read(real) : NULL;
    AUTO_JSON json_t *document = is_locked ? with_login(provider, old, login) : NULL;
    const bool keeps_old = *backup && login_in(provider, old);
    if (is_locked && (!keeps_old || store_write(&(Store){real->dir, backup, real->path}, old)) &&
        store_write(real, document))
        return keeps_old ? LOGIN_REPLACED : LOGIN_SAVED;
    const int cause = errno;
    store_lock_release(&lock);
    errno = cause;
    die_errno("cannot save the login that was made in the jail to %s", real->path);
}

/* An agent takes an empty login file for a damaged one, so there is none instead. */
static void show(const Store *shown, const json_t *document)
{
    struct stat info;
    const bool is_file = fstatat(shown->dir, shown->name, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(info.st_mode);
    const bool is_wanted = json_object_size(document);
    if ((!(is_file && is_wanted) && !remove_tree(shown->dir, shown->name)) ||
        (is_wanted && !store_write(shown, document)))
        die_errno("cannot write %s", shown->path);
}

/*
 * A logout inside does not reach the real file, and lasts until the project's next launch. A login that a killed run
 * left is saved at that launch, unless the real file has changed since.
 */
LoginNews sync_login(const Provider *provider, const Store *real, const Store *shown, SyncOptions options)
{
    const bool is_starting = options.is_starting;
    AUTO_JSON json_t *inside = store_read(shown);
    json_t *made = login_in(provider, inside);
    const bool is_new = made && !holds_stand_in(made) && (!is_starting || change_time(shown) >= change_time(real));
    const LoginNews saving =
        is_new && !options.is_read_only ? save_login(provider, real, made, options.backup) : LOGIN_NOT_SAVED;
    AUTO_JSON json_t *outside = store_read(real);
    const bool is_unreadable = !outside && errno != ENOENT;
    const json_t *login = login_in(provider, outside);
    if (!made && !is_starting)
        return login ? LOGIN_LEFT_INSIDE : LOGIN_ABSENT;
    /* The agent outside may be half way through writing the file. */
    if (is_unreadable && !is_starting)
        return LOGIN_SHOWN;
    AUTO_JSON json_t *masked = login ? login_masked(provider, login, options.stand_in) : NULL;
    AUTO_JSON json_t *wanted = with_login(provider, inside, masked);
    if (!json_equal(wanted, inside))
        show(shown, wanted);
    return is_new ? saving : login ? LOGIN_SHOWN : LOGIN_ABSENT;
}
