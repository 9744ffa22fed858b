/*
 * What the user has accepted is kept in STATE/accepted-v1, as one edit in each file. A file is named by the hashes of
 * the path and of the edit.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "guard.h"

#define ACCEPTED "accepted-v1"

enum { EDIT_MAX = 128 * 1024 * 1024 };

static char *name_start(const char *path)
{
    return format("%016" PRIx64 "-", hash_text(HASH_START, path));
}

static Edits accepted_edits(const char *state, const char *path)
{
    AUTO_FREE char *dir = path_join(state, ACCEPTED);
    AUTO_FREE char *start = name_start(path);
    AUTO_STRINGS Strings names = {0};
    Edits edits = {0};
    list_dir(AT_FDCWD, dir, &names);
    FOR_EACH (name, &names) {
        AUTO_FREE char *file = path_join(dir, *name);
        AUTO_BUF Buf bytes = {0};
        Edit edit;
        if (starts_with(*name, start) && read_file(AT_FDCWD, file, EDIT_MAX, &bytes) &&
            get_edit((Reader[]){reader_of(bytes.data, bytes.size)}, &edit) && equal(edit.to.what.path, path))
            PUSH(&edits, edit);
    }
    return edits;
}

bool remember_accepted(const char *state, const Edit *edit)
{
    AUTO_BUF Buf bytes = {0};
    put_edit(&bytes, edit);
    AUTO_FREE char *dir = path_join(state, ACCEPTED);
    AUTO_FREE char *start = name_start(edit->to.what.path);
    AUTO_FREE char *file = format("%s/%s%016" PRIx64, dir, start, hash_bytes(HASH_START, bytes.data, bytes.size));
    return make_dirs(dir, S_IRWXU) && replace_file(AT_FDCWD, file, bytes.data, bytes.size, S_IRUSR | S_IWUSR);
}

/* What was accepted once must not replace a version that the user has written since. */
bool is_accepted(const char *state, const Sample *before, const Sample *now)
{
    const Edits edits = accepted_edits(state, now->what.path);
    FOR_EACH (edit, &edits)
        if (now->whole && samples_equal(&edit->to, now) && (!before->found || samples_equal(&edit->from, before)))
            return true;
    return false;
}

static Strings risky_keys(Guarded file)
{
    if (file.keys)
        return split(file.keys, "|");
    AUTO_FREE char *list = shipped_text("profiles/git-programs.list");
    /* Git itself gives each submodule a core.worktree. */
    AUTO_FREE char *fitted = replaced(list, strstr(file.path, "/modules/") ? "core/worktree\n" : "\n\n", "\n");
    return split(fitted, "\n");
}

static Settings settings_in(const Risks *risks, const Sample *sample)
{
    Settings settings = {0};
    if (!sample_text(sample) || !settings_parse(risks->syntax, sample_text(sample), &risks->patterns, &settings))
        settings_free(&settings);
    return settings;
}

static bool was_set_since(const Settings *current, const Settings *then, const char *key)
{
    FOR_EACH (setting, current)
        if (equal(setting->key, key) && !settings_have(then, setting))
            return true;
    return false;
}

/* Only what an edit added was shown to the user. */
void add_accepted(const char *state, const Sample *before, Risks *risks)
{
    const Edits edits = accepted_edits(state, before->what.path);
    AUTO_SETTINGS Settings current = edits.count ? settings_in(risks, before) : (Settings){0};
    FOR_EACH (edit, &edits) {
        AUTO_SETTINGS Settings from = settings_in(risks, &edit->from);
        const Settings to = settings_in(risks, &edit->to);
        FOR_EACH (setting, &to)
            if (!settings_have(&from, setting) && !was_set_since(&current, &from, setting->key))
                PUSH(&risks->accepted, *setting);
    }
}

bool risks_of(Guarded file, Risks *risks)
{
    static const Syntax syntaxes[GUARD_KIND_COUNT] = {[GUARDED_GIT] = SYNTAX_GIT,
                                                      [GUARDED_JSON] = SYNTAX_JSON,
                                                      [GUARDED_TOML] = SYNTAX_TOML,
                                                      [GUARDED_ENV] = SYNTAX_ENV};
    if (file.kind != GUARDED_GIT && !guard_kind_has_keys(file.kind))
        return false;
    *risks = (Risks){.syntax = syntaxes[file.kind], .patterns = risky_keys(file)};
    AUTO_FREE char *harmless = file.kind == GUARDED_GIT ? shipped_text("profiles/git-harmless.config") : NULL;
    if (harmless && !parse_git(harmless, &risks->accepted))
        die("profiles/git-harmless.config is damaged; reinstall agent-sandbox");
    return true;
}

/* A run that cannot be told sets the change aside, and nothing is lost. */
void announce_edit(const char *state, const Edit *edit)
{
    AUTO_FREE char *dir = path_join(state, "pending");
    AUTO_STRINGS Strings files = snapshot_files(dir);
    FOR_EACH (file, &files)
        (void)snapshot_add_edit(*file, edit);
}

/* A jail may have changed the file before the edit. So only the edit's own keys count, or a file that was accepted. */
static Sample after_gap(const char *state, Sample sample, const Edit *edit)
{
    Risks risks;
    if (!risks_of(sample.what, &risks))
        return is_accepted(state, &edit->from, &edit->to) ? edit->to : sample;
    const char *from = sample_text(&edit->from), *to = sample_text(&edit->to), *text = sample_text(&sample);
    AUTO_FREE char *merged = from && to && text ? settings_merge(&(Merge){.risks = &risks}, from, to, text) : NULL;
    return merged ? sample_with_text(&edit->to, merged) : sample;
}

static Sample after_edit(const char *state, Sample sample, const Edit *edit)
{
    Sample result = samples_equal(&sample, &edit->from) ? edit->to : after_gap(state, sample, edit);
    result.what = sample.what;
    return result;
}

Sample after_edits(const char *state, Sample sample, const Edits *edits)
{
    FOR_EACH (edit, edits)
        if (equal(edit->to.what.path, sample.what.path))
            sample = after_edit(state, sample, edit);
    return sample;
}
