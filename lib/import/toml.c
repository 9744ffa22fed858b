/* The Rust tool's config.toml, whose keys are named like its flags. */
#include <string.h>

#include "formats/toml.h"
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

typedef struct {
    const char *text; /* of the whole file */
    Items *values;
} Collector;

static void collect_string(const char *string, const char *place, void *context)
{
    const Collector *collector = context;
    PUSH(collector->values, (Item){xstrdup(string), line_at(collector->text, place)});
}

static void convert(Import *import, const char *text, const Setting *setting, const char *name)
{
    const unsigned line = line_at(text, text + setting->start);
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
    bool is_true;
    const char *choice = !toml_bool(setting, &is_true) ? NULL : is_true ? meanings[i].if_true : meanings[i].if_false;
    if (choice && *choice)
        PUSH(&values, (Item){xstrdup(choice), line});
    if (meanings[i].if_true ? !choice : !toml_strings(text, setting, collect_string, &(Collector){text, &values}))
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
            convert(import, text, setting, in_profile ? parts.items[2] : setting->key);
        strings_free(&import->under);
        read_to = text + setting->end;
    }
    if (!is_whole)
        import_leave_out(import, line_at(text, read_to + strspn(read_to, " \t\r\n")), true,
                         "from here on it is not TOML");
}
