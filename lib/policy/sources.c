/* Finds and reads the configuration files. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "policy/internal.h"

/* The uid that root's files appear to have inside a user namespace. */
enum { UNMAPPED_UID = 65534 };
#define SINCE "since-"

static void check_admin_owns(const char *path)
{
    struct stat info;
    if (stat(path, &info) < 0)
        die_errno("cannot read the admin's %s; ask your admin to make it readable", path);
    const bool by_root = info.st_uid == 0 || info.st_uid == UNMAPPED_UID;
    if (!by_root || (info.st_mode & S_IWOTH) || ((info.st_mode & S_IWGRP) && info.st_gid != 0))
        die("%s can be changed by others than root; ask your admin to run chown root and chmod go-w on it", path);
}

static bool absent(const char *path)
{
    return !exists(path) && (errno == ENOENT || errno == ENOTDIR);
}

static void read_config(const char *path, Layer layer, ConfigKind kind, Config *config)
{
    AUTO_BUF Buf text = {0};
    if (!read_file(AT_FDCWD, path, CONFIG_SIZE_MAX, &text)) {
        if (errno == EFBIG)
            die("%s is larger than 1 MiB; split it into files in conf.d", path);
        die("cannot read %s: %s; %s", path, errno == EINVAL ? "not a regular file" : strerror(errno),
            starts_with(path, ADMIN_DIR "/") ? "ask your admin to make it readable" : "check its name and mode");
    }
    Error error;
    if (!config_parse(text.data, text.size, (Origin){layer, xstrdup(path), 0}, kind, config, &error))
        die("%s", error.text);
}

static Strings names_in(const char *dir)
{
    Strings names = {0};
    if (!list_dir(AT_FDCWD, dir, &names) && !absent(dir))
        die("cannot read %s: %s; check its mode", dir, strerror(errno));
    return names;
}

static Strings ini_files(const char *dir, const Strings *names)
{
    Strings paths = {0};
    FOR_EACH (name, names)
        if (ends_with(*name, ".ini") && **name != '.')
            strings_take(&paths, path_join(dir, *name));
    return paths;
}

static char *ini_name(const char *path)
{
    return xstrndup(path_name(path), strlen(path_name(path)) - strlen(".ini"));
}

/* Notes where policy comes from, so that the plan can keep the jail from writing there. */
static void enlist(Sources *sources, const char *path, bool from_admin)
{
    strings_add(&sources->paths, path);
    if (from_admin && !absent(path))
        check_admin_owns(path);
}

static Config *profile_config(ProfileSources *profiles, const char *path, bool is_shipped)
{
    char *name = ini_name(path);
    FOR_EACH (profile, profiles) {
        if (equal(profile->name, name)) {
            free(name);
            profile->is_extended = true;
            return &profile->config;
        }
    }
    PUSH(profiles, (ProfileSource){.name = name, .file = xstrdup(path), .is_extended = !is_shipped});
    return &profiles->items[profiles->count - 1].config;
}

/* Whether this version reads conf.d/NAME. One that is misnamed would protect nothing. */
static bool is_for_this_version(const char *dir, const char *name)
{
    if (!starts_with(name, SINCE) || ends_with(name, ".ini"))
        return false;
    const char *version = name + strlen(SINCE);
    AUTO_STRINGS Strings numbers = split(version, ".");
    AUTO_FREE char *tidy = strings_join(&numbers, ".");
    if (numbers.count < 2 || !equal(tidy, version) || version[strspn(version, "0123456789.")])
        die("%s/%s does not name a version; rename it, as in " SINCE "0.2", dir, name);
    return strverscmp(version, VERSION) <= 0;
}

static int by_version(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void add_since_files(Sources *sources, const char *dir, Strings *names, bool from_admin, Strings *paths)
{
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, by_version);
    FOR_EACH (name, names) {
        if (!is_for_this_version(dir, *name))
            continue;
        AUTO_FREE char *folder = path_join(dir, *name);
        enlist(sources, folder, from_admin);
        if (!is_dir(folder))
            die("%s must be a directory of .ini files; move it into one", folder);
        AUTO_STRINGS Strings inner = names_in(folder);
        AUTO_STRINGS Strings files = ini_files(folder, &inner);
        strings_add_all(paths, files.items);
    }
}

/* Reads a directory's .ini files into `config`, or each into the profile of the agent or tool with its name. */
static void read_folder(Sources *sources, const char *parent, const char *name, Layer layer, ConfigKind kind,
                        Config *config)
{
    AUTO_FREE char *dir = path_join(parent, name);
    const bool from_admin = equal(parent, ADMIN_DIR), is_shipped = !from_admin && layer != LAYER_USER;
    ProfileSources *profiles = kind == CONFIG_AGENT ? &sources->agents : &sources->tools;
    enlist(sources, dir, from_admin);
    AUTO_STRINGS Strings names = names_in(dir);
    AUTO_STRINGS Strings paths = ini_files(dir, &names);
    if (kind == CONFIG_PLAIN && !is_shipped)
        add_since_files(sources, dir, &names, from_admin, &paths);
    FOR_EACH (path, &paths) {
        if (!is_shipped)
            enlist(sources, *path, from_admin);
        read_config(*path, layer, kind, kind == CONFIG_PLAIN ? config : profile_config(profiles, *path, is_shipped));
    }
}

__attribute__((nonnull(1))) static void read_tree(Sources *sources, const char *dir, Layer layer, Config *config)
{
    AUTO_FREE char *main_file = path_join(dir, "sandbox.ini");
    enlist(sources, dir, layer == LAYER_ADMIN);
    enlist(sources, main_file, layer == LAYER_ADMIN);
    if (!absent(main_file))
        read_config(main_file, layer, CONFIG_PLAIN, config);
    read_folder(sources, dir, "conf.d", layer, CONFIG_PLAIN, config);
    const Layer of_profiles = layer == LAYER_ADMIN ? LAYER_AGENT : layer;
    read_folder(sources, dir, "agents", of_profiles, CONFIG_AGENT, NULL);
    read_folder(sources, dir, "tools", of_profiles, CONFIG_TOOL, NULL);
}

static void read_table_defaults(Config *config)
{
    Error error;
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        AUTO_FREE char *setting = keys[key].fallback ? format("%s=%s", keys[key].name, keys[key].fallback) : NULL;
        if (setting && !config_parse_setting(setting, (Origin){LAYER_SHIPPED, "default", 0}, config, &error))
            die("%s", error.text);
    }
}

void sources_read_site(Sources *sources)
{
    AUTO_FREE char *profiles = share_path("profiles");
    AUTO_FREE char *defaults = path_join(profiles, "defaults.ini");
    if (!exists(defaults))
        die_errno("the installation is incomplete; reinstall it: %s", defaults);
    read_table_defaults(&sources->shipped);
    read_folder(sources, profiles, "", LAYER_SHIPPED, CONFIG_PLAIN, &sources->shipped);
    read_folder(sources, profiles, "agents", LAYER_AGENT, CONFIG_AGENT, NULL);
    read_folder(sources, profiles, "tools", LAYER_SHIPPED, CONFIG_TOOL, NULL);
    read_tree(sources, ADMIN_DIR, LAYER_ADMIN, &sources->admin);
}

static void read_environment(Config *config)
{
    Error error;
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        const char *value = keys[key].flags & FROM_ENV ? env_nonempty(keys[key].name) : NULL;
        if (value && !config_add_value(key, value, (Origin){LAYER_ENVIRONMENT, format("$%s", keys[key].name), 0},
                                       config, &error))
            die("%s", error.text);
    }
}

void sources_read_user(Sources *sources, const PolicyInput *input)
{
    AUTO_FREE char *dir = user_config_dir();
    if (input->config_file) {
        AUTO_FREE char *path = absolute_path(input->config_file);
        read_config(path, LAYER_USER, CONFIG_PLAIN, &sources->user);
        enlist(sources, path, false);
    }
    if (input->config_file || input->no_config || input->as_user)
        enlist(sources, dir, false);
    else
        read_tree(sources, dir, LAYER_USER, &sources->user);
    if (!input->as_user)
        read_environment(&sources->environment);
}

/* Root can read them, and so would not notice. */
static void note_private_admin_files(Policy *policy)
{
    struct stat info;
    FOR_EACH (path, &policy->config_paths) {
        const bool is_admins = path_within(*path, ADMIN_DIR) && stat(*path, &info) == 0;
        const mode_t needed = is_admins && S_ISDIR(info.st_mode) ? S_IROTH | S_IXOTH : S_IROTH;
        if (is_admins && (info.st_mode & needed) != needed)
            strings_take(&policy->notes,
                         format("users cannot read %s, so their launches stop; run chmod a+rX on it", *path));
    }
}

void note_unread_admin_files(Policy *policy)
{
    note_private_admin_files(policy);
    static const char *const misnamed[] = {ADMIN_DIR "/*.ini",          ADMIN_DIR "/*.conf",
                                           ADMIN_DIR "/conf.d/*.conf",  ADMIN_DIR "/conf.d/*/*.conf",
                                           ADMIN_DIR "/conf.d/*/*.ini", ADMIN_DIR "/" SINCE "*"};
    for (size_t i = 0; i < COUNT(misnamed); i++) {
        glob_t found;
        const size_t count = glob(misnamed[i], 0, NULL, &found) == 0 ? found.gl_pathc : 0;
        for (size_t match = 0; match < count; match++)
            if (!strings_have(&policy->config_paths, found.gl_pathv[match]) &&
                !name_matches(ADMIN_DIR "/conf.d/" SINCE "*/*.ini", found.gl_pathv[match]))
                strings_take(&policy->notes, format("%s is not read; an admin's settings belong in " ADMIN_DIR
                                                    "/sandbox.ini or in conf.d/NAME.ini there",
                                                    found.gl_pathv[match]));
        globfree(&found);
    }
}

Strings shipped_names(const char *folder)
{
    AUTO_FREE char *dir = share_path(folder);
    AUTO_STRINGS Strings files = names_in(dir);
    AUTO_STRINGS Strings paths = ini_files(dir, &files);
    Strings names = {0};
    FOR_EACH (path, &paths)
        strings_take(&names, ini_name(*path));
    return names;
}

bool sources_read_preset(const char *name, Config *config)
{
    AUTO_FREE char *relative = format("profiles/presets/%s.ini", name);
    AUTO_FREE char *path = share_path(relative);
    if (strchr(name, '/') || !exists(path))
        return false;
    read_config(path, LAYER_PROFILE, CONFIG_PLAIN, config);
    return true;
}
