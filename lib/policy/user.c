/* The launching user and their directories. */
#include <pwd.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "policy/policy.h"

static const char *absolute_variable(const char *name)
{
    const char *value = env_nonempty(name);
    return value && *value == '/' ? value : NULL;
}

static User user_of(const struct passwd *account)
{
    const char *home = path_tidy(account->pw_dir);
    return (User){.uid = account->pw_uid,
                  .gid = account->pw_gid,
                  .account_gid = account->pw_gid,
                  .name = xstrdup(account->pw_name),
                  .home = home,
                  .account_home = home,
                  .shell = xstrdup(*account->pw_shell ? account->pw_shell : "/bin/sh"),
                  .full_name = xstrdup(account->pw_gecos ? account->pw_gecos : "")};
}

User user_named(const char *name)
{
    const struct passwd *account = getpwnam(name);
    if (!account || *account->pw_dir != '/')
        die("the user database has no user '%s' with a home; check the name with `getent passwd`", name);
    return user_of(account);
}

const User *current_user(void)
{
    static User user;
    if (user.name)
        return &user;
    const struct passwd *account = getpwuid(getuid());
    if (!account || *account->pw_dir != '/')
        die("the user database has no home for uid %u; ask your admin to check the account", getuid());
    const char *home = absolute_variable("HOME");
    user = user_of(account);
    user.gid = getgid();
    user.home = home ? path_tidy(home) : user.home;
    return &user;
}

/* A relative value is ignored, as XDG specifies. It would resolve inside the project, which a jail can write. */
static char *user_dir(const char *variable, const char *in_home)
{
    const char *base = absolute_variable(variable);
    AUTO_FREE char *dir =
        base ? format("%s/agent-sandbox", base) : format("%s/%s/agent-sandbox", current_user()->home, in_home);
    return path_tidy(dir);
}

char *user_config_dir(void)
{
    return user_dir("XDG_CONFIG_HOME", ".config");
}

char *home_state_dir(void)
{
    return user_dir("XDG_STATE_HOME", ".local/state");
}

char *home_cache_dir(void)
{
    return user_dir("XDG_CACHE_HOME", ".cache");
}

char *moved_state(const char *home_state, const char *link_name)
{
    AUTO_FREE char *link = path_join(home_state, link_name);
    return read_link(AT_FDCWD, link);
}

char *user_state_dir(void)
{
    AUTO_FREE char *home = home_state_dir();
    AUTO_FREE char *place = moved_state(home, STATE_MOVED_NAME);
    return place ? path_join(place, "state") : take_pointer(&home);
}

char *user_cache_dir(void)
{
    AUTO_FREE char *home = home_state_dir();
    AUTO_FREE char *place = moved_state(home, STATE_MOVED_NAME);
    return place ? path_join(place, "cache") : home_cache_dir();
}
