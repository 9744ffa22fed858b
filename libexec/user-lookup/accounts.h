/* The users and groups that a jail may know of. Each result lasts until the next call. */
#pragma once

#include <grp.h>
#include <pwd.h>

#include "base/text.h"

typedef struct {
    bool is_filtered;           /* only these texts and the user's own groups; otherwise all that the host knows */
    const char *user;           /* the user's name */
    const char *passwd, *group; /* as the files in /etc */
} Accounts;

/* By `name`, or if that is NULL by `number`. NULL if there is none. */
const struct passwd *find_user(const Accounts *accounts, const char *name, uid_t number);
const struct group *find_group(const Accounts *accounts, const char *name, gid_t number);

typedef LIST(gid_t) GroupNumbers;
/* The groups that this user is a member of. The caller frees `items`. */
GroupNumbers find_memberships(const Accounts *accounts, const char *name);
