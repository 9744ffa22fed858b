/* The files and links of ours that tool profiles ask for. */
#include <string.h>

#include "base/environment.h"
#include "base/path.h"
#include "state/places.h"
#include "survey/steps.h"

static bool is_plain_text(KeyId key)
{
    return key != KEY_TOOL_LINKS && key != KEY_TOOL_LINES;
}

/* Another line for the same file is added to it. */
static void add_tool_file(Survey *survey, ToolFile file)
{
    FOR_EACH (known, &survey->tools.files) {
        if (equal(known->path, file.path) && is_plain_text(file.key) && is_plain_text(known->key)) {
            known->content.text = format("%s%s", known->content.text, file.content.text);
            return;
        }
    }
    view_look_up(&survey->paths, file.path);
    PUSH(&survey->tools.files, file);
}

/* NULL if the entry does not apply. */
static char *place_for(const Survey *survey, const Policy *policy, const Entry *entry)
{
    AUTO_FREE char *tool = tool_of_entry(entry);
    AUTO_FREE char *kept = path_join(JAIL_TOOLS_DIR, tool);
    AUTO_FREE char *name = env_name(entry->text);
    AUTO_FREE char *placed = replaced(name, KEPT_MARK, kept);
    if (!strchr(entry->text, '='))
        die("%s: '%s' has no =; write PATH=LINE or PATH=TARGET", origin_text(entry->origin), entry->text);
    if (!strings_have(equal(name, placed) ? &survey->tools.present : &survey->tools.keeping, tool))
        return NULL;
    AUTO_FREE char *path = policy_expand_with(policy, request_trusted_env(&survey->request), placed);
    AUTO_FREE char *real = path && *path == '/' ? resolve_path(&survey->paths, path) : NULL;
    return real && (path_beneath(real, kept) || path_beneath(real, survey->places.home)) ? path_tidy(path) : NULL;
}

static void add_listed(Survey *survey, const Policy *policy, KeyId key)
{
    FOR_EACH (entry, policy_list(policy, key)) {
        const char *path = place_for(survey, policy, entry);
        const char *text = path ? strchr(entry->text, '=') + 1 : NULL;
        if (path && key == KEY_TOOL_LINES && !strchr(text, '='))
            die("%s: '%s' has no value; write PATH=NAME=VALUE", origin_text(entry->origin), entry->text);
        if (path)
            add_tool_file(survey,
                          (ToolFile){path, {is_plain_text(key) ? format("%s\n", text) : text, entry->origin}, key});
    }
}

/* Python reads the .pth files in its user base. That is {kept}, where each version's directory has the usual name. */
static void add_path_files(Survey *survey, const Entry *entry)
{
    AUTO_FREE char *tool = tool_of_entry(entry);
    AUTO_FREE char *versions = path_before_glob(entry->text);
    AUTO_FREE char *base = path_parent(versions);
    AUTO_STRINGS Strings sites =
        strings_have(&survey->tools.keeping, tool) ? path_matches(&survey->paths, entry->text, false) : (Strings){0};
    FOR_EACH (site, &sites) {
        AUTO_FREE char *plain = replaced(*site, "\\", "\\\\");
        AUTO_FREE char *quoted = replaced(plain, "'", "\\'");
        add_tool_file(survey,
                      (ToolFile){format(JAIL_TOOLS_DIR "/%s/%s/agent-sandbox.pth", tool, path_relative(*site, base)),
                                 {format("import site; site.addsitedir('%s')\n", quoted), entry->origin},
                                 KEY_TOOL_PATH_FILES});
    }
}

void find_tool_files(Survey *survey, const Policy *policy)
{
    add_listed(survey, policy, KEY_TOOL_FILES);
    add_listed(survey, policy, KEY_TOOL_LINKS);
    add_listed(survey, policy, KEY_TOOL_LINES);
    if (policy_bool(policy, KEY_FOLLOW_TOOLCHAINS))
        FOR_EACH (entry, policy_list(policy, KEY_TOOL_PATH_FILES))
            add_path_files(survey, entry);
}
