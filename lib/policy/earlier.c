#include "policy/earlier.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "policy/internal.h"

typedef enum { NOT_IMPORTED, CHANGED_SINCE, IMPORTED } Standing;

static char *mark_start(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    AUTO_FREE char *safe = escaped(real ? real : path);
    return format("; imported from %s", safe);
}

char *imported_mark(const char *path, const char *text)
{
    AUTO_FREE char *start = mark_start(path);
    return format("%s (checksum v1 %016llx)", start, (unsigned long long)hash_text(HASH_START, text));
}

/* A mark without a checksum was written by hand, and stays valid even if the imported file changes. */
static Standing standing_in(const char *ours, const char *path)
{
    AUTO_FREE char *text = read_text(AT_FDCWD, ours);
    AUTO_FREE char *old = text ? read_text(AT_FDCWD, path) : NULL;
    AUTO_FREE char *current = old ? imported_mark(path, old) : NULL;
    AUTO_FREE char *start = mark_start(path);
    AUTO_FREE char *as_named = format("; imported from %s", path);
    AUTO_STRINGS Strings lines = split(text, "\r\n");
    Standing standing = NOT_IMPORTED;
    FOR_EACH (raw, &lines) {
        AUTO_FREE char *line = trimmed(*raw, strlen(*raw));
        const bool has_checksum = starts_with(line, start) && starts_with(line + strlen(start), " (checksum ");
        if (equal(line, start) || equal(line, as_named) || (has_checksum && (!current || equal(line, current))))
            return IMPORTED;
        standing = has_checksum ? CHANGED_SINCE : standing;
    }
    return standing;
}

/* Looks for import marks in those of our configuration files that are beneath `dir`. */
static Standing standing_of(const Policy *policy, const char *path, const char *dir)
{
    Standing best = NOT_IMPORTED;
    FOR_EACH (ours, &policy->config_paths) {
        const Standing standing = path_within(*ours, dir) ? standing_in(*ours, path) : NOT_IMPORTED;
        best = standing > best ? standing : best;
    }
    return best;
}

/* Returns the import command to suggest. Its output file is named after `first`, one of `files`. The caller frees. */
static char *import_command(const char *files, const char *first, const char *dir)
{
    return format("mkdir -p %s/conf.d && agent-sandbox-ctl config import %s >%s/conf.d/%s.ini", dir, files, dir,
                  path_name(first));
}

static void note_unless_imported(Policy *policy, Standing standing, const char *what, const char *path,
                                 const char *action, const char *dir)
{
    static const char *const states[] = {[NOT_IMPORTED] = "has not been imported, so its rules are not in force",
                                         [CHANGED_SINCE] =
                                             "has changed since it was imported, and the changes are not in force"};
    if (standing == IMPORTED)
        return;
    AUTO_FREE char *command = import_command(path, path, dir);
    strings_take(&policy->notes, format("%s %s %s. %s: %s", what, path, states[standing], action, command));
}

static void note_admin_file(Policy *policy)
{
    if (exists(SHELL_TOOL_ADMIN_FILE))
        note_unless_imported(policy, standing_of(policy, SHELL_TOOL_ADMIN_FILE, ADMIN_DIR),
                             "the earlier shell tool's admin file", SHELL_TOOL_ADMIN_FILE, "Ask your admin to run",
                             ADMIN_DIR);
}

/*
 * A file that another user owns is treated as site policy, so it is reported even when the user's settings are skipped.
 */
static void note_named_file(Policy *policy, const char *dir, bool reads_user_files)
{
    const char *path = env_nonempty("SANDBOX_CONF");
    struct stat info;
    if (!path || equal(path, SHELL_TOOL_ADMIN_FILE))
        return;
    if (stat(path, &info) < 0)
        strings_take(&policy->notes, format("SANDBOX_CONF is the earlier shell tool's, and names %s, which cannot be "
                                            "found. Unset it; to choose a file of settings, use --config",
                                            path));
    else if (reads_user_files || info.st_uid != getuid())
        note_unless_imported(policy, standing_of(policy, path, "/"),
                             "SANDBOX_CONF is the earlier shell tool's. Its file", path, "To import it, run", dir);
}

/*
 * A file without import marks may have been converted by hand, or by version 0.1. An empty file, which a failed
 * conversion leaves, does not count. Neither does the unedited template from `config init`.
 */
static bool may_hold_conversion(const char *ours)
{
    AUTO_FREE char *text = read_text(AT_FDCWD, ours);
    AUTO_STRINGS Strings lines = split(text, "\r\n");
    bool has_settings = false;
    FOR_EACH (line, &lines)
        has_settings |= !strchr(";#", (*line)[strspn(*line, " \t")]);
    return lines.count && !strstr(text, " (checksum v1 ") && (has_settings || !starts_with(text, TEMPLATE_START));
}

static void note_user_files(Policy *policy, const char *dir)
{
    static const char *const earlier[] = {"sandbox.conf", "user.conf", "config.toml", "conf.d/*.conf"};
    AUTO_FREE char *ours = path_join(dir, "sandbox.ini");
    AUTO_STRINGS Strings found = {0};
    if (!exists(dir))
        return;
    for (size_t i = 0; i < COUNT(earlier); i++) {
        AUTO_FREE char *pattern = path_join(dir, earlier[i]);
        glob_t matches;
        const size_t count = glob(pattern, 0, NULL, &matches) == 0 ? matches.gl_pathc : 0;
        for (size_t match = 0; match < count; match++)
            if (standing_of(policy, matches.gl_pathv[match], dir) != IMPORTED)
                strings_add(&found, matches.gl_pathv[match]);
        globfree(&matches);
    }
    if (!found.count || may_hold_conversion(ours))
        return;
    AUTO_FREE char *files = strings_join(&found, " ");
    AUTO_FREE char *command = import_command(files, found.items[0], dir);
    strings_take(&policy->notes, format("an earlier tool's settings have not been imported, so its blocks are not in "
                                        "force. To import them, run: %s",
                                        command));
}

void note_earlier_tools(Policy *policy, const PolicyInput *input)
{
    AUTO_FREE char *dir = user_config_dir();
    const bool reads_user_files = !input->config_file && !input->no_config;
    note_admin_file(policy);
    note_named_file(policy, dir, reads_user_files);
    if (reads_user_files)
        note_user_files(policy, dir);
}
