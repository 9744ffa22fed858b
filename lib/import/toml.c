/* The Rust tool's config.toml, whose keys are named like its flags. */
#include <string.h>

#include "import/import.h"
#include "settings/settings.h"

static const struct {
    const char *name;
    KeyId key;
    const char *if_true, *if_false; /* both NULL for a list */
} meanings[] = {
    {"whitelist", KEY_FILESYSTEM_MODE, "whitelist", ""},
    {"blacklist", KEY_FILESYSTEM_MODE, "blacklist", "whitelist"},
    {"unshare-net", KEY_NETWORK_FILTER_MODE, "isolated", "filtered"},
    {"seccomp", KEY_SECCOMP, "hpc", "off"},
    {"ro", KEY_READONLY_MOUNTS, NULL, NULL},
    {"rw", KEY_EXTRA_WRITABLE_PATHS, NULL, NULL},
    {"command", KEY_COMMAND, NULL, NULL},
};

/* A string or an array of them. Of the escapes, only those of a quote and a backslash are taken. */
static bool read_strings(const char *value, Strings *texts)
{
    for (const char *at = value + (*value == '['); *at && !equal(at, "]"); at += *at == ',') {
        AUTO_BUF Buf text = {0};
        const char quote = *at++;
        if (quote != '"' && quote != '\'')
            return false;
        for (; *at && *at != quote; at++) {
            const bool escapes = quote == '"' && *at == '\\';
            if (escapes && at[1] != '"' && at[1] != '\\')
                return false;
            at += escapes;
            buf_add(&text, at, 1);
        }
        if (!*at++ || (*at && *at != ',' && *at != ']'))
            return false;
        strings_take(texts, buf_take(&text));
    }
    return true;
}

static void convert(Import *import, unsigned line, const char *name, const char *value)
{
    AUTO_FREE char *dashed = replaced(name, "_", "-");
    AUTO_STRINGS Strings values = {0};
    size_t i = 0;
    while (i < COUNT(meanings) && !equal(meanings[i].name, dashed))
        i++;
    if (i == COUNT(meanings)) {
        import_leave_out(import, line, true, "there is no setting like %s", name);
        return;
    }
    const KeyId key = meanings[i].key;
    const char *choice = equal(value, "true")    ? meanings[i].if_true
                         : equal(value, "false") ? meanings[i].if_false
                                                 : NULL;
    if (choice && *choice)
        strings_add(&values, choice);
    if (meanings[i].if_true ? !choice : !read_strings(value, &values))
        import_leave_out(import, line, key_protects(key), "%s has a value that is not understood", name);
    else
        import_setting(import, line, key, keys[key].type == TYPE_PATHS, &values);
}

void import_toml(Import *import, const char *text)
{
    AUTO_SETTINGS Settings settings = {0};
    const bool is_whole = parse_toml(text, &settings);
    const char *read_to = text;
    FOR_EACH (setting, &settings) {
        AUTO_STRINGS Strings parts = split(setting->key, "/");
        const bool in_profile =
            parts.count == 3 && equal(parts.items[0], "profile") && !strpbrk(parts.items[1], "\r\n");
        AUTO_FREE char *section = in_profile ? format("profile %s", parts.items[1]) : NULL;
        import->section = section;
        if (*setting->value)
            convert(import, line_at(text, text + setting->start), in_profile ? parts.items[2] : setting->key,
                    setting->value);
        read_to = text + setting->end;
    }
    import->section = NULL;
    if (!is_whole)
        import_leave_out(import, line_at(text, read_to + strspn(read_to, " \t\r\n")), true,
                         "from here on it is not TOML");
}
