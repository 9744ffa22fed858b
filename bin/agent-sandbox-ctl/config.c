/* The config verb. Its show, check and init subcommands are driven by the key table. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "base/system.h"
#include "config/values.h"
#include "import/import.h"
#include "policy/earlier.h"
#include "registries.h"
#include "sections.h"
#include "verbs.h"

static bool is_top_level(KeyId key)
{
    return !(keys[key].flags & NOT_TOP_LEVEL);
}

static const Policy *load(int argc, char **argv, const char *usage, bool needs_view, bool *json)
{
    Options options = preview_options(argc, argv, 0, NULL, usage);
    *json = options.json;
    const Policy *policy = policy_anywhere(&options);
    policy = needs_view ? with_restrictions(policy) : policy;
    FOR_EACH (note, &policy->notes)
        warn("%s", *note);
    return policy;
}

/* Redacts values that may be secret, because users paste this output into bug reports. */
static char *shown_value(KeyId key, const char *text)
{
    const char *password_end = key == KEY_NETWORK_UPSTREAM_PROXY ? strrchr(text, '@') : NULL;
    if (password_end)
        return format("...%s", password_end);
    return key == KEY_SANDBOX_ENV ? format("%.*s=...", (int)strcspn(text, "="), text) : xstrdup(text);
}

static void show_lines(const Policy *policy, KeyId key, Buf *out)
{
    const Entries *entries = policy_list(policy, key);
    if (!entries->count)
        buf_format(out, "%s =\n", keys[key].name);
    FOR_EACH (entry, entries) {
        AUTO_FREE char *value = shown_value(key, entry->text);
        AUTO_FREE char *quoted = value_quoted(value);
        AUTO_FREE char *origin = origin_text(entry->origin);
        AUTO_FREE char *setting = format("%s %s %s", keys[key].name, entry == entries->items ? "=" : "+=", quoted);
        AUTO_FREE char *section = has_site_sections(policy) ? section_at(policy, key, entry->origin) : NULL;
        AUTO_FREE char *line = format("%-60s ; %s%s%s", setting, origin, section ? " " : "", section ? section : "");
        AUTO_FREE char *safe = escaped(line);
        buf_format(out, "%s\n", safe);
    }
}

static void show_json(const Policy *policy, KeyId key, Buf *out)
{
    json_open(out, keys[key].name, '[');
    FOR_EACH (entry, policy_list(policy, key)) {
        AUTO_FREE char *section = section_at(policy, key, entry->origin);
        AUTO_FREE char *value = shown_value(key, entry->text);
        AUTO_FREE char *origin = origin_text(entry->origin);
        json_open(out, NULL, '{');
        json_text(out, "value", value);
        json_text(out, "origin", origin);
        if (section)
            json_text(out, "section", section);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void show_sections(const char *heading, const Entries *sections, Buf *out)
{
    if (sections->count)
        buf_format(out, "; %s\n", heading);
    FOR_EACH (section, sections) {
        AUTO_FREE char *origin = origin_text(section->origin);
        AUTO_FREE char *line = format("%s: %s", origin, section->text);
        AUTO_FREE char *safe = escaped(line);
        buf_format(out, ";   %s\n", safe);
    }
}

static int show(int argc, char **argv)
{
    bool json;
    const Policy *policy = load(argc, argv, "config show", true, &json);
    AUTO_BUF Buf out = {0};
    const Entries applied = applied_sections(policy);
    const Entries others = other_restrictions(policy);
    if (json) {
        json_open(&out, NULL, '{');
        sections_json(&applied, &out);
    } else {
        show_sections("These sections apply, in this order:", &applied, &out);
        show_sections("These would make the jail stricter, and do not apply to it:", &others, &out);
    }
    for (KeyId key = 0; key < KEY_COUNT; key++)
        if (is_top_level(key))
            (json ? show_json : show_lines)(policy, key, &out);
    buf_text(&out, json ? "}\n" : "");
    print_out(&out);
    return 0;
}

static int check(int argc, char **argv)
{
    bool json;
    const Policy *policy = load(argc, argv, "config check", false, &json);
    AUTO_BUF Buf out = {0};
    AUTO_STRINGS Strings warnings = {0};
    check_partitions(policy, &warnings);
    FOR_EACH (warning, &warnings)
        warn("%s", *warning);
    strings_add_all(&warnings, policy->notes.items);
    if (json) {
        json_open(&out, NULL, '{');
        json_strings(&out, "warnings", &warnings);
    }
    buf_text(&out, json ? "}\n" : "The configuration is valid.\n");
    print_out(&out);
    return 0;
}

static void write_template(Buf *out)
{
    buf_text(out, TEMPLATE_START
             " For a list, = replaces and += adds; an indented line continues it.\n"
             "; Keys under [project PATTERN], [profile NAME], [host PATTERN] or [data PATH] apply only there.\n"
             "; `agent-sandbox-ctl config show` prints what is in force.\n");
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        if (!is_top_level(key) || keys[key].admin == ADMIN_ONLY)
            continue;
        buf_format(out, "\n; %s%s%s\n", keys[key].help, keys[key].choices ? ": " : "",
                   keys[key].choices ? keys[key].choices : "");
        const bool has_default = !key_is_list(key) && keys[key].fallback;
        buf_format(out, "; %s %s%s\n", keys[key].name,
                   key_is_list(key) ? "+="
                   : has_default    ? "= "
                                    : "=",
                   has_default ? keys[key].fallback : "");
    }
}

static int init(int argc, char **argv)
{
    verb_options(argc, argv, 0, NULL, "config init");
    AUTO_FREE char *dir = user_config_dir();
    AUTO_FREE char *path = path_join(dir, "sandbox.ini");
    AUTO_BUF Buf text = {0};
    write_template(&text);
    AUTO_CLOSE const int fd =
        make_dirs(dir, S_IRWXU) ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
    if (fd < 0 && errno == EEXIST)
        die("%s exists and is left as it is; edit it, or move it away first", path);
    if (fd < 0 || !write_all(fd, text.data, text.size))
        die_errno("cannot write %s", path);
    say("wrote %s", path);
    return 0;
}

static void import_file(Import *import, const char *path)
{
    AUTO_BUF Buf text = {0};
    if (!read_file(AT_FDCWD, path, CONFIG_SIZE_MAX, &text))
        die_errno("cannot read %s", path);
    if (memchr(text.data, 0, text.size))
        die("%s holds a NUL, so it is not text in UTF-8; convert it first", path);
    AUTO_FREE char *mark = imported_mark(path, text.data);
    buf_format(&import->top, "%s\n", mark);
    import->file = path;
    AUTO_FREE char *unix_ends = replaced(text.data + (starts_with(text.data, "\ufeff") ? 3 : 0), "\r\n", "\n");
    AUTO_FREE char *lines = replaced(unix_ends, "\r", "\n");
    const char *suffix = strrchr(path, '.');
    (suffix && strcasecmp(suffix, ".toml") == 0 ? import_toml : import_shell)(import, lines);
}

/*
 * A section extends to the end of its file, so settings appended after one would apply only to that profile or project.
 */
static void refuse_appending_to_section(void)
{
    AUTO_FREE char *output = fd_link(STDOUT_FILENO);
    struct stat info;
    AUTO_FREE char *text =
        fstat(STDOUT_FILENO, &info) == 0 && S_ISREG(info.st_mode) ? read_text(AT_FDCWD, output) : NULL;
    Config config = {0};
    Error error;
    AUTO_FREE char *with_more = text ? format("%s\nAUDIT = on\n", text) : NULL;
    if (with_more &&
        config_parse(with_more, strlen(with_more), (Origin){LAYER_USER, "", 0}, CONFIG_PLAIN, &config, &error) &&
        config.assignments.items[config.assignments.count - 1].section != SECTION_NONE)
        die("the output file ends in a section, and the imported settings would apply only there; write them to a file "
            "of their own, as in >conf.d/imported.ini");
}

static int import(int argc, char **argv)
{
    Strings files;
    verb_options(argc, argv, SIZE_MAX, &files, "config import FILE...");
    if (!files.count)
        die("name the sandbox.conf, conf.d files or config.toml to convert");
    refuse_appending_to_section();
    AUTO_FREE char *old_defaults = shipped_text("profiles/import.list");
    __attribute__((cleanup(import_free)))
    Import result = {.ours = policy_load(&(PolicyInput){.no_config = true, .any_project = true}),
                     .old_defaults = old_defaults,
                     .is_for_site = geteuid() == 0 || strings_have(&files, SHELL_TOOL_ADMIN_FILE)};
    FOR_EACH (path, &files)
        import_file(&result, *path);
    print_out(&result.top);
    print_out(&result.sections);
    FOR_EACH (note, &result.warnings)
        warn("%s", *note);
    if (result.remarks)
        say("entries that the defaults make unnecessary, or that are absent here, were left out (%zu in all); a "
            "comment in the output names each",
            result.remarks);
    return result.lost_protection;
}

int verb_config(int argc, char **argv)
{
    static const Verb verbs[] = {
        {"show", show, "", "each value in force, with its origin"},
        {"check", check, "", "read every file and report the first fault"},
        {"init", init, "", "write a commented file of your own"},
        {"import", import, "FILE...", "print an earlier tool's files as INI; 1 if a protection is lost"},
        {"registries", config_registries, "", "write the @registries group from your package managers"},
        {0},
    };
    return dispatch("agent-sandbox-ctl config", verbs, argc, argv);
}
