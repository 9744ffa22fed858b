/* Reads the host's accounts, and makes the passwd and group files that a jail is given. */
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "state/places.h"
#include "survey/libraries.h"
#include "survey/steps.h"

enum { FIRST_PERSON = 1000, NOBODY = 65534 };

static bool is_system(unsigned id)
{
    return id < FIRST_PERSON || id == NOBODY;
}

static bool is_listed(const char *text, const char *name)
{
    AUTO_FREE char *line = format("\n%s:", name);
    return text && (strstr(text, line) || starts_with(text, line + 1));
}

/* On a real file, fgetpwent makes a system call for each line. */
static FILE *as_stream(char *text)
{
    return text && *text ? fmemopen(text, strlen(text), "r") : NULL;
}

static char *passwd_text(const User *user, char *text, bool filter)
{
    Buf out = {0};
    FILE *file = as_stream(text);
    for (const struct passwd *entry; file && (entry = fgetpwent(file));)
        if (entry->pw_uid != user->uid && (!filter || is_system(entry->pw_uid)) && !strchr("+-", *entry->pw_name))
            buf_format(&out, "%s:x:%u:%u:%s:%s:%s\n", entry->pw_name, entry->pw_uid, entry->pw_gid, entry->pw_gecos,
                       entry->pw_dir, entry->pw_shell);
    if (file)
        (void)fclose(file);
    buf_format(&out, "%s:x:%u:%u:%s:%s:%s\n", user->name, user->uid, user->gid, user->full_name, user->account_home,
               user->shell);
    return buf_take(&out);
}

typedef LIST(gid_t) Groups;

static Groups own_groups(const User *user)
{
    const int count = getgroups(0, NULL);
    Groups groups = {xmalloc(((size_t)(count < 0 ? 0 : count) + 1) * sizeof(gid_t)), 1};
    groups.items[0] = user->gid;
    const int got = count > 0 ? getgroups(count, groups.items + 1) : 0;
    groups.count += (size_t)(got < 0 ? 0 : got);
    return groups;
}

static bool has_group(const Groups *groups, gid_t gid)
{
    FOR_EACH (own, groups)
        if (*own == gid)
            return true;
    return false;
}

/* The filter leaves members out, as they would name the other users. `*is_whole`: it has all the user's groups. */
static char *group_text(const User *user, bool filter, bool *is_whole)
{
    Buf out = {0};
    const Groups own = own_groups(user);
    Groups written = {0};
    AUTO_FREE char *text = read_text(AT_FDCWD, "/etc/group");
    FILE *file = as_stream(text);
    for (const struct group *entry; file && (entry = fgetgrent(file));) {
        const bool member = has_group(&own, entry->gr_gid);
        if (filter && !member && !is_system(entry->gr_gid))
            continue;
        buf_format(&out, "%s:x:%u:%s", entry->gr_name, entry->gr_gid,
                   filter && member && entry->gr_gid != user->gid ? user->name : "");
        for (char **name = entry->gr_mem; !filter && *name; name++)
            buf_format(&out, "%s%s", *name, name[1] ? "," : "");
        buf_text(&out, "\n");
        PUSH(&written, entry->gr_gid);
    }
    if (file)
        (void)fclose(file);
    FOR_EACH (gid, &own)
        *is_whole &= has_group(&written, *gid);
    /* Only the primary group keeps its number inside, so LDAP is not asked about the dozens of others. */
    const struct group *primary = has_group(&written, user->gid) ? NULL : getgrgid(user->gid);
    if (primary)
        buf_format(&out, "%s:x:%u:\n", primary->gr_name, primary->gr_gid);
    free(own.items);
    free(written.items);
    return buf_take(&out);
}

static void find_account_files(Survey *survey)
{
    static const char *const also_name_users[] = {
        "/etc/passwd-", "/etc/group-",  "/etc/subuid",         "/etc/subgid", "/etc/subuid-", "/etc/subgid-",
        "/var/lib/sss", "/var/db/nscd", "/var/lib/extrausers", "/etc/userdb", "/run/userdb",  "/run/systemd/userdb"};
    for (size_t i = 0; i < COUNT(also_name_users); i++) {
        AUTO_RESOLVED Resolved found = resolve(&survey->paths, also_name_users[i]);
        if (!found.problem && found.info.st_size && access(found.path, R_OK) == 0)
            add_block(survey, &survey->system.account_files, also_name_users[i]);
    }
}

/* Whether nsswitch.conf takes users or groups from a service such as sssd. Nearly every host names systemd. */
static bool names_directory(const char *nsswitch)
{
    AUTO_STRINGS Strings lines = split(nsswitch, "\n");
    FOR_EACH (line, &lines) {
        (*line)[strcspn(*line, "#")] = '\0';
        AUTO_STRINGS Strings words = split(*line, " \t:");
        for (size_t i = 1; i < words.count && strings_have(WORDS("passwd", "group"), words.items[0]); i++)
            if (!strings_have(WORDS("files", "systemd"), words.items[i]) && !strpbrk(words.items[i], "[=]"))
                return true;
    }
    return false;
}

/* `is_optional`: only the names of the user's other groups are wanted, which is not worth a warning or sssd's socket.
 */
static void find_way_to_directory(Survey *survey, bool is_optional)
{
    static const char sss_socket[] = "/var/lib/sss/pipes/nss";
    SystemSurvey *system = &survey->system;
    /* The C library can be built without nscd's client, and then does not export this function. */
    system->has_user_lookup = (survey->backend->can_remap || survey->host.facts[FACT_SUPERVISOR].works) &&
                              libc_has_text("__nss_disable_nscd");
    system->needs_directory = system->has_user_lookup || !is_optional;
    if (system->has_user_lookup)
        view_look_up(&survey->paths, NSCD_DIR);
    else if (!is_optional && path_own_type(&survey->paths, sss_socket))
        view_look_up(&survey->paths, system->sss_socket = sss_socket);
}

void survey_accounts(Survey *survey, const Policy *policy)
{
    SystemSurvey *system = &survey->system;
    const bool filter = policy_bool(policy, KEY_FILTER_PASSWD);
    AUTO_FREE char *host_passwd = read_text(AT_FDCWD, "/etc/passwd");
    const bool has_line = is_listed(host_passwd, policy->user.name);
    bool has_groups = true;
    if (filter || !has_line) {
        system->passwd = passwd_text(&policy->user, host_passwd, filter);
        system->group = group_text(&policy->user, filter, &has_groups);
    }
    if (filter)
        find_account_files(survey);
    system->nsswitch = read_text(AT_FDCWD, "/etc/nsswitch.conf");
    /* Our own passwd and group are all that such a jail is to know. */
    if (filter && survey->backend->can_remap)
        return;
    if (!has_line || ((!filter || !has_groups) && names_directory(system->nsswitch)))
        find_way_to_directory(survey, filter && has_line);
}
