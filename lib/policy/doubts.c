/*
 * A protective entry that looks like a mistake may still be a real, odd name. Only the host can tell, so such entries
 * are judged here, and pass if something has that name.
 */
#include <errno.h>
#include <glob.h>
#include <string.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "config/mistakes.h"
#include "policy/internal.h"

enum { WORDS_IN_A_NAME = 6 };

typedef enum { ABSENT, UNKNOWN, PRESENT } Presence;

static Presence presence_of_path(const Policy *policy, KeyId key, const Entry *entry)
{
    AUTO_FREE char *expandable = policy_expand(policy, entry->text);
    AUTO_FREE const char *path = expandable ? expand_entry(policy, key, entry).text : NULL;
    if (!path)
        return UNKNOWN;
    if (exists(path))
        return PRESENT;
    if (errno == EACCES)
        return UNKNOWN;
    glob_t matches;
    const int outcome = glob(path, GLOB_NOSORT, NULL, &matches);
    globfree(&matches);
    return outcome == 0 ? PRESENT : ABSENT;
}

static Presence presence_of_variable(const char *pattern)
{
    AUTO_STRINGS Strings env = env_current();
    FOR_EACH (assignment, &env) {
        AUTO_FREE char *name = env_name(*assignment);
        if (env_pattern_matches(pattern, name))
            return PRESENT;
    }
    return ABSENT;
}

static Presence presence(const Policy *policy, const Assignment *of, const char *text)
{
    const Guards guards = key_guards(of->key);
    const char *colon = guards == GUARDS_KINDS_OF_FILE ? strchr(text, ':') : NULL;
    const Entry entry = {colon ? colon + 1 : text, of->origin};
    if (guards == GUARDS_VARIABLES)
        return presence_of_variable(text);
    /* A relative path in another project's section cannot be checked against this project. */
    if (of->section == SECTION_PROJECT && !strchr("/~$", *entry.text) && !project_matches(policy, of))
        return UNKNOWN;
    return presence_of_path(policy, of->key, &entry);
}

static void check_doubt(const Policy *policy, const Assignment *of, const Doubt *doubt)
{
    if (doubt->value == DOUBTED_HEADER) {
        if (presence_of_path(policy, KEY_HOME_READONLY, &(Entry){of->section_name, doubt->origin}) == ABSENT)
            die("%s: %s matches no directory; %s", origin_text(doubt->origin),
                section_title(of->section, of->section_name), doubt->advice);
        return;
    }
    const char *text = of->values.items[doubt->value].text;
    /* After a variable's "=" there may be a secret. */
    const int shown = (int)(key_guards(of->key) == GUARDS_VARIABLES ? strcspn(text, "=") + 1 : strlen(text));
    if (presence(policy, of, text) == ABSENT)
        die("%s: '%.*s' in %s would protect nothing; %s", origin_text(doubt->origin), shown, text, keys[of->key].name,
            replaced(doubt->advice, "KEY", keys[of->key].name));
}

/*
 * Detects a missing quote: /data/my files is two entries. It is refused if the joined name exists and a part does not.
 */
static void check_unquoted_blank(const Policy *policy, const Assignment *of, const Entry *first)
{
    const Entry *end = of->values.items + of->values.count;
    AUTO_BUF Buf name = {0};
    buf_text(&name, first->text);
    for (const Entry *next = first + 1; next < end && next < first + WORDS_IN_A_NAME; next++) {
        if (next->origin.line != first->origin.line || strchr("/~$!*", *next->text))
            return;
        AUTO_FREE char *start = format("%s %.*s", name.data, (int)strcspn(next->text, "/"), next->text);
        buf_format(&name, " %s", next->text);
        if (presence(policy, of, start) == PRESENT &&
            (presence(policy, of, first->text) == ABSENT || presence(policy, of, next->text) == ABSENT))
            die("%s: a blank separates the values of %s, so '%s' is not protected; write it in quotes, as \"%s\". If "
                "you mean separate values, give each its own line",
                origin_text(first->origin), keys[of->key].name, name.data, name.data);
    }
}

/* Detects a quoted list: "/a /b" is one entry. It is refused if the first path exists and the whole string does not. */
static void check_quoted_list(const Policy *policy, const Assignment *of, const Entry *entry)
{
    for (const char *at = entry->text + 1; (at = strpbrk(at, " ,;:")); at++) {
        const char *rest = at + strspn(at, " ,;:");
        AUTO_FREE char *first =
            *rest && strchr("/~$.", *rest) ? xstrndup(entry->text, (size_t)(at - entry->text)) : NULL;
        if (first && presence(policy, of, first) == PRESENT && presence(policy, of, entry->text) == ABSENT)
            die("%s: '%s' is one value of %s, so it would protect nothing; quote each path by itself, as in \"%s\" "
                "\"%s\"",
                origin_text(entry->origin), entry->text, keys[of->key].name, first, rest);
    }
}

/*
 * PROJECT_SECRETS matches base names only. An entry with a slash is useful only to locate a file that another entry
 * matches.
 */
static void check_file_name(const Policy *policy, const Assignment *of, const Entry *entry)
{
    const Entries *const lists[] = {policy_list(policy, of->key), &of->values};
    if (*entry->text == '!' || !strchr(entry->text, '/'))
        return;
    for (size_t i = 0; i < COUNT(lists); i++)
        FOR_EACH (other, lists[i])
            if (*path_name(entry->text) && name_matches(other->text, path_name(entry->text)))
                return;
    die("%s: '%s' in %s would protect nothing, as that list holds file names without a /; write the name alone, or "
        "put the path in EXTRA_BLOCKED_PATHS",
        origin_text(entry->origin), entry->text, keys[of->key].name);
}

static void check_entries(const Policy *policy, const Assignment *of)
{
    const Guards guards = key_guards(of->key);
    /* The argument of an option such as --hide is always a single literal name. */
    const bool is_literal = of->origin.layer == LAYER_OPTION && !equal(of->origin.file, "--set");
    if (is_literal || (guards != GUARDS_PATHS && guards != GUARDS_FILE_NAMES))
        return;
    FOR_EACH (entry, &of->values) {
        if (guards == GUARDS_FILE_NAMES)
            check_file_name(policy, of, entry);
        check_unquoted_blank(policy, of, entry);
        check_quoted_list(policy, of, entry);
    }
}

/* A section for a user or host is merged over the top of the file, where it drops the whole site's blocks. */
static bool is_replaced_by(const Assignment *a, const Assignment *b)
{
    if (a->section == SECTION_NONE && b->section >= SECTION_UNIX_GROUP)
        return true;
    return a->section == b->section && (!a->section_name || equal(a->section_name, b->section_name));
}

/* Warns when a second "=" drops earlier blocks, as "+=" was probably meant. An empty "=" is taken as deliberate. */
static void note_dropped_block(Policy *policy, const Config *config, const Assignment *later)
{
    if (later->adds || !later->values.count || keys[later->key].admin != ADMIN_FLOOR ||
        keys[later->key].grant == GRANT_READ)
        return;
    for (const Assignment *earlier = later; earlier > config->assignments.items;) {
        earlier--;
        if (earlier->key != later->key || !is_replaced_by(earlier, later))
            continue;
        FOR_EACH (entry, &earlier->values) {
            if (entries_have(&later->values, entry->text))
                continue;
            AUTO_FREE char *place = origin_text(later->origin);
            AUTO_FREE char *former = origin_text(entry->origin);
            strings_take(&policy->notes,
                         format("%s: %s = replaces the list, so %s (%s) is not in force; to keep it, write +=", place,
                                keys[later->key].name, entry->text, former));
            return;
        }
        if (!earlier->adds)
            return;
    }
}

/* Warns about PATH=/x:$PATH. The value is not expanded as in a shell, so the jail would not find its programs. */
static void note_literal_variable(Policy *policy, const Entry *entry)
{
    AUTO_FREE char *name = env_name(entry->text);
    AUTO_FREE char *value = replaced(entry->text + strlen(name), "${", "$");
    AUTO_FREE char *itself = format("$%s", name);
    AUTO_FREE char *place = origin_text(entry->origin);
    if (!ends_with(name, ":") && (strstr(value, itself) || strstr(value, "$HOME")))
        strings_take(&policy->notes,
                     format("%s: the $ in the value of %s stays as it is; to fill in a variable, write := "
                            "and braces, as in PATH:=/lab/bin:${PATH}",
                            place, name));
}

/* Slurm counts memory in megabytes, and no program starts in so few bytes. */
static void note_bare_size(Policy *policy, const Assignment *line)
{
    const char *text = line->values.items[0].text;
    AUTO_FREE char *place = origin_text(line->origin);
    if (parse_unsigned(text, 1 << 20, &(uint64_t){0}))
        strings_take(&policy->notes, format("%s: MEMORY_LIMIT is %s bytes; add a unit, as in %sM", place, text, text));
}

static void check_config(Policy *policy, const Config *config)
{
    FOR_EACH (doubt, &config->doubts)
        check_doubt(policy, &config->assignments.items[doubt->assignment], doubt);
    FOR_EACH (assignment, &config->assignments) {
        check_entries(policy, assignment);
        if (assignment->key == KEY_MEMORY_LIMIT)
            note_bare_size(policy, assignment);
        if (assignment->section < SECTION_UNIX_GROUP || section_applies(policy, assignment))
            note_dropped_block(policy, config, assignment);
        if (assignment->key == KEY_SANDBOX_ENV && assignment->origin.layer != LAYER_OPTION)
            FOR_EACH (entry, &assignment->values)
                note_literal_variable(policy, entry);
    }
}

void refuse_mistakes(Policy *policy, const Sources *sources, const Config *options)
{
    check_config(policy, &sources->admin);
    check_config(policy, &sources->user);
    FOR_EACH (agent, &sources->agents)
        check_config(policy, &agent->config);
    FOR_EACH (tool, &sources->tools)
        if (tool->is_extended)
            check_config(policy, &tool->config);
    check_config(policy, options);
}
