/* With the filter on, no name that the jail chose is passed to the host's name services. */
#include "accounts.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { GROUPS_MAX = 65536 };

static FILE *as_stream(const char *text)
{
    return *text ? fmemopen((char *)text, strlen(text), "r") : NULL;
}

const struct passwd *find_user(const Accounts *accounts, const char *name, uid_t number)
{
    if (!accounts->is_filtered)
        return name ? getpwnam(name) : getpwuid(number);
    FILE *file = as_stream(accounts->passwd);
    const struct passwd *entry = NULL;
    while (file && (entry = fgetpwent(file)) && !(name ? equal(entry->pw_name, name) : entry->pw_uid == number))
        continue;
    if (file)
        (void)fclose(file);
    return entry;
}

static GroupNumbers room_for_groups(void)
{
    return (GroupNumbers){.items = xmalloc(GROUPS_MAX * sizeof(gid_t))};
}

static GroupNumbers own_groups(void)
{
    GroupNumbers own = room_for_groups();
    const int count = getgroups(GROUPS_MAX, own.items);
    own.count = count < 0 ? 0 : (size_t)count;
    return own;
}

/* Its other members are left out. */
static const struct group *find_own_group(const Accounts *accounts, const char *name, gid_t number)
{
    static struct group shown;
    static char *members[2];
    const GroupNumbers own = own_groups();
    const struct group *entry = NULL;
    for (size_t i = 0; i < own.count && !entry; i++) {
        const struct group *candidate = name || own.items[i] == number ? getgrgid(own.items[i]) : NULL;
        entry = candidate && (!name || equal(candidate->gr_name, name)) ? candidate : NULL;
    }
    free(own.items);
    if (!entry)
        return NULL;
    members[0] = (char *)accounts->user;
    shown = (struct group){.gr_name = entry->gr_name, .gr_gid = entry->gr_gid, .gr_mem = members};
    return &shown;
}

const struct group *find_group(const Accounts *accounts, const char *name, gid_t number)
{
    if (!accounts->is_filtered)
        return name ? getgrnam(name) : getgrgid(number);
    FILE *file = as_stream(accounts->group);
    const struct group *entry = NULL;
    while (file && (entry = fgetgrent(file)) && !(name ? equal(entry->gr_name, name) : entry->gr_gid == number))
        continue;
    if (file)
        (void)fclose(file);
    return entry ? entry : find_own_group(accounts, name, number);
}

GroupNumbers find_memberships(const Accounts *accounts, const char *name)
{
    if (accounts->is_filtered)
        return equal(name, accounts->user) ? own_groups() : (GroupNumbers){0};
    const struct passwd *user = getpwnam(name);
    GroupNumbers found = room_for_groups();
    int count = GROUPS_MAX;
    if (user && getgrouplist(name, user->pw_gid, found.items, &count) >= 0)
        found.count = (size_t)count;
    return found;
}
