#include "config/sections.h"

#include <regex.h>
#include <strings.h>

static const char *const kinds[] = {[SECTION_PROJECT] = "project",
                                    "profile",
                                    "group",
                                    "credential",
                                    "unix-group",
                                    "user",
                                    "host",
                                    "partition",
                                    "data",
                                    NULL};

bool section_find(const char *word, SectionKind *kind, Error *error)
{
    AUTO_FREE char *dashed = replaced(word, "_", "-");
    for (*kind = SECTION_PROJECT; kinds[*kind]; ++*kind)
        if (strcasecmp(dashed, kinds[*kind]) == 0)
            return true;
    return fail(error, "unknown section '%.100s'; did you mean [%s NAME]? Other keys need no section", word,
                nearest_word(word, kinds + 1));
}

char *section_title(SectionKind kind, const char *name)
{
    return format("[%s %s]", kinds[kind], name);
}

/* Slurm's n[01-10] and n[1,3] are valid globs too, which match other names than were meant. */
static bool has_slurm_range(const char *name)
{
    regex_t range;
    if (regcomp(&range, "\\[[0-9,-]*([0-9]{2}-|-[0-9]{2}|,)[0-9,-]*]", REG_EXTENDED | REG_NOSUB) != 0)
        die("out of memory");
    const bool found = regexec(&range, name, 0, NULL, 0) == 0;
    regfree(&range);
    return found;
}

bool section_name_valid(SectionKind kind, const Strings *words, Error *error)
{
    if (!words->count)
        return fail(error, "the section needs a name, as in [%s NAME]", kinds[kind]);
    const char *name = words->items[0];
    if (kind == SECTION_DATA && (!*name || !strchr("/~$", *name)))
        return fail(error, "a [data] section is named by the whole path of the data, as in [data /data/phi]");
    if (kind < SECTION_UNIX_GROUP || kind == SECTION_DATA)
        return true;
    if (kind == SECTION_HOST && strchr(name, '[') && has_slurm_range(name))
        return fail(error, "a host pattern is a glob, in which brackets stand for one character; write n0[1-9] and a "
                           "second section for n10, or n*");
    if (words->count > 1 || strpbrk(name, ",;|{"))
        return fail(error,
                    "a [%s] section has one name; repeat the section for another, or put a name with a blank in quotes",
                    kinds[kind]);
    if (kind != SECTION_HOST && *name && strchr("@%+", *name))
        return fail(error, "write the name without '%c'; the members of a group are [unix-group NAME]", *name);
    return true;
}

bool section_restricts(SectionKind kind)
{
    return kind == SECTION_PARTITION || kind == SECTION_DATA;
}

Restricting key_restricting(KeyId key)
{
    static const Restricting special[KEY_COUNT] = {[KEY_SANDBOX_BACKEND] = RESTRICT_BACKEND,
                                                   [KEY_NETWORK_BLOCKLIST] = RESTRICT_HOSTS,
                                                   [KEY_NETWORK_BLOCKLIST_EXCEPT] = RESTRICT_HOSTS,
                                                   [KEY_CREDENTIALS] = RESTRICT_ROUTES,
                                                   [KEY_TOOL_PROFILES] = RESTRICT_TOOLS,
                                                   [KEY_PRIVATE_CACHES] = RESTRICT_NARROW,
                                                   [KEY_HOME_READONLY] = RESTRICT_NARROW,
                                                   [KEY_LOCKED] = RESTRICT_ADD};
    static const Restricting by_rule[ADMIN_ONLY + 1] = {[ADMIN_FLOOR] = RESTRICT_ADD,
                                                        [ADMIN_HARDEN] = RESTRICT_HARDEN,
                                                        [ADMIN_NARROW] = RESTRICT_NARROW,
                                                        [ADMIN_CAP] = RESTRICT_CAP};
    if (special[key] || by_rule[keys[key].admin])
        return special[key] ? special[key] : by_rule[keys[key].admin];
    /* A variable that is set may be a protection, so taking it away is not stricter. */
    const bool grants = keys[key].grant != GRANT_NONE && keys[key].grant != GRANT_SET_ENV;
    return grants && key_is_list(key) ? RESTRICT_NARROW : RESTRICT_NOT;
}

#define ONLY_STRICTER "a [data] or [partition] section can only make a jail stricter"

bool restriction_line_valid(KeyId key, bool adds, bool is_admins, Error *error)
{
    const Restricting how = key_restricting(key);
    const char *name = keys[key].name;
    if (how == RESTRICT_NOT)
        return fail(error, ONLY_STRICTER ", and %s has no stricter value; set it outside this section", name);
    if (adds && (how == RESTRICT_NARROW || how == RESTRICT_TOOLS))
        return fail(error,
                    ONLY_STRICTER ", so it cannot add to %s; grant that outside this section, or write = and the most "
                                  "that such a jail may have",
                    name);
    if (!is_admins && (key == KEY_LOCKED || how == RESTRICT_BACKEND))
        return fail(error, "only the admin's files may set %s in this section; remove it", name);
    return true;
}

bool restriction_value_valid(KeyId key, const char *value, Error *error)
{
    if (key_restricting(key) == RESTRICT_ADD && *value == '!')
        return fail(error, ONLY_STRICTER ", so it cannot make an exception from %s; make it outside this section",
                    keys[key].name);
    if (key_restricting(key) == RESTRICT_BACKEND && !equal(value, "bwrap"))
        return fail(error, ONLY_STRICTER ", so the only back end that it can name is bwrap");
    return true;
}
