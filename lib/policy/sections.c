/* Which sections apply. Who and where we are comes from the system's databases and the kernel, never from a variable.
 */
#include <errno.h>
#include <fnmatch.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>

#include "policy/internal.h"

const SectionKind by_identity[BY_IDENTITY_COUNT] = {SECTION_NONE, SECTION_UNIX_GROUP, SECTION_USER, SECTION_HOST};

/* NULL if there is no such group. If the database cannot say, a section that restricts the user could be missed. */
static const struct group *find_group(const Assignment *line)
{
    errno = 0;
    const struct group *group = getgrnam(line->section_name);
    if (!group && errno && errno != ENOENT && errno != ESRCH)
        die_errno("%s: cannot look up the group %s; try again, or ask your admin to check the user database",
                  origin_text(line->origin), line->section_name);
    return group;
}

/* The list is fetched once, however many sections a site has. */
static bool has_group(const User *user, gid_t wanted)
{
    static char *listed_user;
    static gid_t *groups;
    static int count = 256;
    if (!listed_user || !equal(listed_user, user->name)) {
        free(listed_user);
        listed_user = xstrdup(user->name);
        do {
            free(groups);
            groups = xmalloc((size_t)count * sizeof *groups);
        } while (getgrouplist(user->name, user->account_gid, groups, &count) < 0);
    }
    for (int i = 0; i < count; i++)
        if (groups[i] == wanted)
            return true;
    return false;
}

/* A directory server is slow to answer, and a section is asked about once for each of its lines. */
static bool is_member(const User *user, const Assignment *line)
{
    static Strings members, others;
    AUTO_FREE char *pair = format("%s:%s", user->name, line->section_name);
    if (!strings_have(&members, pair) && !strings_have(&others, pair)) {
        const struct group *group = find_group(line);
        strings_add(group && has_group(user, group->gr_gid) ? &members : &others, pair);
    }
    return strings_have(&members, pair);
}

static char *without_domain(const char *name)
{
    return xstrndup(name, strcspn(name, "."));
}

static bool host_matches(const char *pattern, const char *host)
{
    AUTO_FREE char *short_name = without_domain(host);
    return fnmatch(pattern, host, FNM_CASEFOLD) == 0 || fnmatch(pattern, short_name, FNM_CASEFOLD) == 0;
}

bool section_applies(const Policy *policy, const Assignment *line)
{
    switch (line->section) {
    case SECTION_NONE:
        return true;
    case SECTION_PROJECT:
        return project_matches(policy, line);
    case SECTION_PROFILE:
        return strings_have(&policy->profiles, line->section_name);
    case SECTION_UNIX_GROUP:
        return is_member(&policy->user, line);
    case SECTION_USER:
        return name_matches(line->section_name, policy->user.name);
    case SECTION_HOST:
        return host_matches(line->section_name, policy->host);
    default:
        return false;
    }
}

static bool opens_section(const Config *config, const Assignment *line)
{
    return line == config->assignments.items || line->header_line != line[-1].header_line ||
           line->origin.file != line[-1].origin.file;
}

static void list_kind(Policy *policy, const Config *config, SectionKind kind, const char *name)
{
    FOR_EACH (line, &config->assignments) {
        if (line->section != kind || (name && !equal(name, line->section_name)) || !section_applies(policy, line))
            continue;
        const Origin header = {line->origin.layer, line->origin.file, line->header_line};
        if (opens_section(config, line))
            PUSH(&policy->sections, (Section){kind, line->section_name, header, 0});
        policy->sections.items[policy->sections.count - 1].last_line =
            line->values.count ? line->values.items[line->values.count - 1].origin.line : line->origin.line;
    }
}

void list_sections(Policy *policy, const Sources *sources)
{
    const Config *const configs[] = {&sources->admin, &sources->user};
    for (size_t i = 0; i < COUNT(configs); i++)
        for (size_t kind = 1; kind < BY_IDENTITY_COUNT; kind++)
            list_kind(policy, configs[i], by_identity[kind], NULL);
    for (size_t i = 0; i < COUNT(configs); i++)
        list_kind(policy, configs[i], SECTION_PROJECT, NULL);
    FOR_EACH (profile, &policy->profiles)
        for (size_t i = 0; i < COUNT(configs); i++)
            list_kind(policy, configs[i], SECTION_PROFILE, *profile);
}

/* The domain would have to come from DNS, which a user's variables can redirect. */
static bool needs_domain(const Policy *policy, const char *pattern)
{
    AUTO_FREE char *first = without_domain(pattern);
    return strchr(pattern, '.') && !strchr(policy->host, '.') && host_matches(first, policy->host);
}

static char *why_unmatched(const Policy *policy, const Assignment *line, bool is_thorough)
{
    const char *name = line->section_name;
    if (line->section == SECTION_HOST && needs_domain(policy, name) && (is_thorough || !starts_with(name, "*.")))
        return format("this host's name, %s, has no domain; leave the domain out", policy->host);
    if (is_thorough && line->section == SECTION_UNIX_GROUP && !find_group(line))
        return xstrdup("there is no such group; write its name as `getent group` gives it");
    if (!is_thorough || line->section != SECTION_USER || strpbrk(name, "*?["))
        return NULL;
    const struct passwd *account = getpwnam(name);
    return account && equal(account->pw_name, name)
               ? NULL
               : xstrdup("there is no such user; write the name as `id -un` gives it");
}

void note_unmatched_sections(Policy *policy, const Config *config, bool is_thorough)
{
    FOR_EACH (line, &config->assignments) {
        AUTO_FREE char *why =
            line->section && opens_section(config, line) ? why_unmatched(policy, line, is_thorough) : NULL;
        AUTO_FREE char *title = why ? section_title(line->section, line->section_name) : NULL;
        if (why)
            strings_take(&policy->notes, format("%s:%u: %s does not apply, because %s", line->origin.file,
                                                line->header_line, title, why));
    }
}
