/* passwd, group and nsswitch.conf as the jail sees them. */
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "plan/backend.h"
#include "plan/parts.h"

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

static char *passwd_text(const User *user, bool filter)
{
    Buf out = {0};
    AUTO_FREE char *text = read_text(AT_FDCWD, "/etc/passwd");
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

/* Members are left out, as they would name the other users. */
static char *group_text(const User *user)
{
    Buf out = {0};
    const Groups own = own_groups(user);
    Groups written = {0};
    AUTO_FREE char *text = read_text(AT_FDCWD, "/etc/group");
    FILE *file = as_stream(text);
    for (const struct group *entry; file && (entry = fgetgrent(file));) {
        const bool member = has_group(&own, entry->gr_gid);
        if (member || is_system(entry->gr_gid)) {
            buf_format(&out, "%s:x:%u:%s\n", entry->gr_name, entry->gr_gid,
                       member && entry->gr_gid != user->gid ? user->name : "");
            PUSH(&written, entry->gr_gid);
        }
    }
    if (file)
        (void)fclose(file);
    /* Only the primary group has its number inside, so the directory is not asked about the dozens of others. */
    const struct group *primary = has_group(&written, user->gid) ? NULL : getgrgid(user->gid);
    if (primary)
        buf_format(&out, "%s:x:%u:\n", primary->gr_name, primary->gr_gid);
    free(own.items);
    free(written.items);
    return buf_take(&out);
}

static bool only_uses(const char *line, const char *const *plain)
{
    AUTO_STRINGS Strings words = split(strchr(line, ':') + 1, " \t");
    FOR_EACH (word, &words)
        if (!equal(*word, plain[0]) && !equal(*word, plain[1]))
            return false;
    return true;
}

/* Replaced only where it names a service that would list other users, or resolve names behind the gate's back. */
static void add_nsswitch(Plan *plan, bool filter)
{
    AUTO_FREE char *text = read_text(AT_FDCWD, "/etc/nsswitch.conf");
    AUTO_STRINGS Strings lines = split(text, "\n");
    AUTO_BUF Buf out = {0};
    bool changed = false;
    FOR_EACH (line, &lines) {
        const char *start = *line + strspn(*line, " \t");
        const bool accounts = filter && (starts_with(start, "passwd:") || starts_with(start, "group:"));
        const bool hosts = plan->network.mode != NETWORK_OPEN && starts_with(start, "hosts:");
        const bool plain =
            !(accounts || hosts) || (only_uses(start, (const char *const[]){"files", hosts ? "dns" : "systemd"}) &&
                                     (!hosts || strstr(start, "dns")));
        if (plain)
            buf_format(&out, "%s\n", *line);
        else
            buf_format(&out, "%.*s: files%s\n", (int)strcspn(start, ":"), start, hosts ? " dns" : "");
        changed |= !plain;
    }
    if (changed)
        view_file(&plan->view, "/etc/nsswitch.conf", out.data, "name services");
}

/* Where passwd cannot be replaced, a user who is not in it has no name without sssd. */
static void show_directory_service(Plan *plan)
{
    static const char socket[] = "/var/lib/sss/pipes/nss";
    AUTO_FREE char *passwd = exists(socket) ? read_text(AT_FDCWD, "/etc/passwd") : NULL;
    if (!passwd || is_listed(passwd, plan->policy->user.name))
        return;
    view_add(&plan->view, (Rule){.kind = RULE_READ, .path = socket, .why = keys[KEY_READONLY_MOUNTS].name});
    if (policy_bool(plan->policy, KEY_FILTER_PASSWD))
        backend_cannot_set(plan, KEY_FILTER_PASSWD, PROMISE_ACCOUNTS);
}

void plan_accounts(Plan *plan)
{
    static const char *const also_name_users[] = {"/etc/passwd-", "/etc/group-",  "/etc/subuid",  "/etc/subgid",
                                                  "/etc/subuid-", "/etc/subgid-", "/var/lib/sss", "/var/db/nscd"};
    const User *user = &plan->policy->user;
    const bool filter = policy_bool(plan->policy, KEY_FILTER_PASSWD);
    AUTO_FREE char *host_passwd = filter ? NULL : read_text(AT_FDCWD, "/etc/passwd");
    if (filter || !is_listed(host_passwd, user->name)) {
        AUTO_FREE char *passwd = passwd_text(user, filter);
        AUTO_FREE char *group = group_text(user);
        view_file(&plan->view, "/etc/passwd", passwd, "FILTER_PASSWD");
        view_file(&plan->view, "/etc/group", group, "FILTER_PASSWD");
    }
    const size_t first = plan->view.rules.count;
    for (size_t i = 0; filter && i < COUNT(also_name_users); i++) {
        struct stat info;
        if (stat(also_name_users[i], &info) == 0 && info.st_size && access(also_name_users[i], R_OK) == 0)
            view_rule(&plan->view, RULE_HIDE, also_name_users[i], "FILTER_PASSWD");
    }
    view_mark(&plan->view, first, PROMISE_ACCOUNTS);
    add_nsswitch(plan, filter);
    if (plan->backend->in_place)
        show_directory_service(plan);
}
