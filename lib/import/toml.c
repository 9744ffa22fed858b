/* The Rust tool's config.toml, whose keys are named like its flags. */
#include <string.h>

#include "formats/settings.h"
#include "import/import.h"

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

/* Where a statement is in its file. */
typedef struct {
    const char *text, *at;
} Place;

/* The line of the next string, which is `size` bytes long. Only comments and punctuation can come before it. */
static unsigned next_string_line(Place *place, size_t size)
{
    while (*(place->at += strcspn(place->at, "\"'#")) == '#')
        place->at += strcspn(place->at, "\n");
    const unsigned line = line_at(place->text, place->at);
    place->at += strnlen(place->at, size);
    return line;
}

/* A string or an array of them. Of the escapes, only those of a quote and a backslash are taken. */
static bool read_strings(Place place, const char *value, Items *texts)
{
    place.at += strcspn(place.at, "=");
    for (const char *at = value + (*value == '['); *at && !equal(at, "]"); at += *at == ',') {
        AUTO_BUF Buf text = {0};
        const char *start = at;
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
        PUSH(texts, (Item){buf_take(&text), next_string_line(&place, (size_t)(at - start))});
    }
    return true;
}

static void convert(Import *import, Place place, const char *name, const char *value)
{
    const unsigned line = line_at(place.text, place.at);
    AUTO_FREE char *dashed = replaced(name, "_", "-");
    AUTO_ITEMS Items values = {0};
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
        PUSH(&values, (Item){xstrdup(choice), line});
    if (meanings[i].if_true ? !choice : !read_strings(place, value, &values))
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
        if (in_profile)
            strings_take(&import->under, format("profile %s", parts.items[1]));
        if (*setting->value)
            convert(import, (Place){text, text + setting->start}, in_profile ? parts.items[2] : setting->key,
                    setting->value);
        strings_free(&import->under);
        read_to = text + setting->end;
    }
    if (!is_whole)
        import_leave_out(import, line_at(text, read_to + strspn(read_to, " \t\r\n")), true,
                         "from here on it is not TOML");
}
