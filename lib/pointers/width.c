#include "pointers/width.h"

#include "base/environment.h"
#include "base/path.h"
#include "pointers/list.h"

bool is_wide_dir(Homes homes, const char *dir)
{
    return path_within(homes.home, dir) || path_within(homes.account_home, dir) || path_within(dir, "/run") ||
           path_within(dir, "/proc") || strings_have(WORDS("/tmp", "/var", "/var/tmp"), dir) ||
           (path_beneath(dir, homes.home) &&
            strings_have(WORDS(".local", ".local/share", ".local/state", ".config", ".cache"),
                         path_relative(dir, homes.home)));
}

bool holds_too_much(Homes homes, const Strings *env, const char *dir)
{
    AUTO_FREE char *parent = path_parent(dir);
    AUTO_FREE char *all_homes = path_parent(homes.home);
    FOR_EACH (variable, env) {
        const char *value = strchrnul(*variable, '=');
        AUTO_FREE char *name = starts_with(value, "=/") && path_within(value + 1, dir) ? env_name(*variable) : NULL;
        if (name && pointers_list_has("data", name))
            return true;
    }
    return is_wide_dir(homes, dir) || equal(parent, "/") || equal(parent, "/home") ||
           (equal(parent, all_homes) && equal(path_name(homes.home), path_name(homes.account_home)));
}
