/* Decides whether a pointer's target is shown, and how narrowly. The rule engine then keeps out whatever is blocked. */
#include "pointers.h"
#include "formats/pem.h"

#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "pointers/width.h"
#include "policy/redact.h"
#include "scan.h"

enum { DEPTH_MAX = 8, FOLLOWED_MAX = 3000, NEEDED_MAX = 40, TEXT_MAX = 1024 * 1024 };

/* A pointer's target, which exists. */
typedef struct {
    Pointer pointer;
    const char *path, *real;
    mode_t mode;
} Found;

Pointer pointer_within(Pointer outer, const char *holder, Target target)
{
    return (Pointer){target, outer.author, holder, outer.user, outer.depth + 1};
}

bool listed_target(const char *name, const char *suffix, Target *target)
{
    static const char *const kinds[TARGET_COUNT] = {
        [TO_SHELL_FILE] = "shell",          [TO_FUNCTIONS] = "functions", [TO_SETTINGS] = "settings",
        [TO_CERTIFICATES] = "certificates", [TO_LIBRARY] = "libraries",   [TO_SCRIPT] = "programs"};
    for (*target = 0; *target < TARGET_COUNT; (*target)++) {
        AUTO_FREE char *kind = kinds[*target] ? format("%s%s", kinds[*target], suffix) : NULL;
        if (kind && pointers_list_has(kind, name))
            return true;
    }
    return false;
}

static void show(Inspection *self, const Found *found, Showing showing, const char *content)
{
    AUTO_FREE char *holder = escaped(found->pointer.holder);
    AUTO_FREE char *text = content ? format("%s\n%s", holder, content) : xstrdup(holder);
    report(self, FINDING_POINTED, found->path, text, showing);
    if (showing == SHOW_ITSELF && S_ISDIR(found->mode))
        strings_add(&self->shown, found->real);
}

/* A link on the way may still have to be made inside. */
static void show_itself(Inspection *self, const Found *found)
{
    if (!equal(found->path, found->real) || !within_any(found->real, &self->shown))
        show(self, found, SHOW_ITSELF, NULL);
}

/* NULL for a large or binary file, which cannot be filtered. */
static char *text_of(const Found *found)
{
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, found->real, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    AUTO_BUF Buf text = {0};
    const bool is_read = fd >= 0 && S_ISREG(found->mode) && read_all(fd, TEXT_MAX, &text);
    return is_read && (!text.size || strlen(text.data) == text.size) ? buf_take(&text) : NULL;
}

static bool is_named_as_secret(const Inspection *self, const char *path)
{
    const char *name = path_name(path);
    return pointers_list_has("secret-name", name) || (secret_entry(self->policy, name) && !ends_with(name, ".pem"));
}

/* The system's files are shown as they are, and a copy over a file that the jail writes would replace its work. */
static bool needs_no_copy(const Inspection *self, const Found *found)
{
    FOR_EACH (entry, policy_list(self->policy, KEY_READONLY_MOUNTS))
        if (entry->origin.layer < LAYER_ADMIN && path_within(found->real, entry->text))
            return true;
    return within_any(found->real, &self->input[INPUT_WRITABLE]) || strings_have(&self->seeds, found->path);
}

static bool defines_commands(const char *text)
{
    return strstr(text, "() ") || strstr(text, "(){") || strstr(text, "()\n") || strstr(text, "function ") ||
           strstr(text, "alias ") || strstr(text, "bindkey ");
}

/*
 * A file that is named like a secret, and is not code, is shown empty, so that sourcing it gives no error. What a hook
 * sources is filtered as code, and the launch says if that took anything out.
 */
static void show_filtered(Inspection *self, const Found *found)
{
    AUTO_FREE char *text = needs_no_copy(self, found) ? NULL : text_of(found);
    if (!text)
        return;
    const bool is_hooks = found->pointer.user && found->pointer.target == TO_SHELL_FILE;
    const bool is_secret =
        (is_named_as_secret(self, found->path) || is_named_as_secret(self, found->real)) && !defines_commands(text);
    AUTO_FREE char *clean = is_secret ? xstrdup("")
                            : is_hooks
                                ? code_without_secrets(self->policy, text)
                                : without_secrets_keeping(self->policy, &self->input[INPUT_BROKERED_NAMES], text);
    show(self, found, equal(clean, text) ? SHOW_COPY : is_hooks ? SHOW_CLEANED_SCRIPT : SHOW_CLEANED, clean);
}

static void follow_matches(Inspection *self, Pointer pointer, const char *dir, const char *pattern)
{
    AUTO_FREE char *whole = path_join(dir, pattern);
    AUTO_STRINGS Strings paths = shell_matches(whole);
    FOR_EACH (path, &paths)
        follow(self, pointer, *path);
}

static bool show_framework(Inspection *self, const Found *found)
{
    const Strings *frameworks = pointers_listed("framework");
    AUTO_FREE char *dir = path_parent(found->path);
    FOR_EACH (framework, frameworks) {
        AUTO_STRINGS Strings parts = split(starts_with(*framework, path_name(found->path)) ? *framework : NULL, ":");
        if (parts.count < 2 || !equal(parts.items[0], path_name(found->path)) || !dir_has(dir, parts.items[1]))
            continue;
        follow(self, pointer_within(found->pointer, found->pointer.holder, TO_LIBRARY), dir);
        if (parts.count > 2)
            follow_matches(self, pointer_within(found->pointer, found->path, TO_SHELL_FILE), dir, parts.items[2]);
        return true;
    }
    return false;
}

/* A tool's own start-up file, such as conda.sh or nvm.sh, needs the tool. */
static bool show_tool(Inspection *self, const Found *found)
{
    const char *inner = strstr(found->real, "/etc/");
    AUTO_FREE char *prefix = inner ? xstrndup(found->real, (size_t)(inner - found->real)) : NULL;
    AUTO_FREE char *programs = prefix && *prefix && dir_has(prefix, "conda-meta") ? path_join(prefix, "bin") : NULL;
    if (programs)
        show_installation(self, programs);
    return programs ||
           (show_known(self, found->real) && !strstr(found->real, "/bin/") && !ends_with(found->real, "/env"));
}

/* The distribution's files are shown anyway, and some are long. */
static void show_shell_file(Inspection *self, const Found *found)
{
    const bool is_packaged = within_any(found->real, WORDS("/etc", "/usr/share", "/usr/lib"));
    if (!S_ISREG(found->mode) || is_packaged || show_tool(self, found) || show_framework(self, found))
        return;
    show_filtered(self, found);
    read_by_author(self, pointer_within(found->pointer, found->path, TO_SHELL_FILE), WATCH_LINES, read_shell);
}

static void show_functions(Inspection *self, const Found *found)
{
    if (S_ISDIR(found->mode) && !within_any(found->real, &self->shown))
        follow_matches(self, pointer_within(found->pointer, found->pointer.holder, TO_SETTINGS), found->path, "*");
}

static void show_library(Inspection *self, const Found *found)
{
    const bool is_new = !within_any(found->real, &self->shown);
    show_itself(self, found);
    if (is_new && S_ISDIR(found->mode))
        read_tree(self, found->pointer, found->real);
}

/* A bundle may have a private key beside its certificates. */
static void show_certificates(Inspection *self, const Found *found)
{
    AUTO_FREE char *text = needs_no_copy(self, found) ? NULL : text_of(found);
    AUTO_FREE char *public = text && strstr(text, "PRIVATE KEY") ? certificates_in(text) : NULL;
    if (public)
        show(self, found, SHOW_CLEANED, public);
    else if (!text || strstr(text, "CERTIFICATE-----"))
        show_library(self, found);
}

static void show_program(Inspection *self, const Found *found)
{
    AUTO_FREE char *dir = path_parent(found->path);
    if (dir_has(dir, "../pyvenv.cfg"))
        follow_entry(self, "PATH", dir);
    follow_program(self, found->path, 0);
}

/* A script is mounted, so that it can be run, unless it holds a secret. */
static void show_code(Inspection *self, const Found *found)
{
    AUTO_FREE char *text = needs_no_copy(self, found) ? NULL : text_of(found);
    AUTO_FREE char *clean = text ? code_without_secrets(self->policy, text) : NULL;
    if (text && !equal(text, clean))
        show(self, found, SHOW_CLEANED_SCRIPT, clean);
    else
        show_itself(self, found);
    if (text || path_taint(&self->paths, found->real) == TAINTED)
        read_by_author(self, pointer_within(found->pointer, found->path, TO_SCRIPT), WATCH_LINES, read_script);
}

static bool starts_as(const Found *found, const char *magic)
{
    char start[4] = "";
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, found->real, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    return fd >= 0 && read(fd, start, sizeof start) > 0 && memcmp(start, magic, strlen(magic)) == 0;
}

/* The mode does not tell, as some file systems make every file executable. */
static void show_script(Inspection *self, const Found *found)
{
    if (!S_ISREG(found->mode) || (equal(found->path, found->real) && within_any(found->real, &self->shown)))
        return;
    if (starts_as(found, "\177ELF") || strstr(found->real, "/node_modules/"))
        show_program(self, found);
    else if (starts_as(found, "#!") || pointers_list_has("script-name", path_name(found->real)))
        show_code(self, found);
}

static void show_imported(Inspection *self, const Found *found)
{
    (S_ISDIR(found->mode) ? show_library : show_code)(self, found);
}

/* A repository from an archive could name any directory. */
static void show_hooks(Inspection *self, const Found *found)
{
    const Pointer hook = pointer_within(found->pointer, found->path, TO_SCRIPT);
    const Strings *names = pointers_listed("git-hook");
    bool has_hook = false;
    FOR_EACH (name, names)
        has_hook = has_hook || dir_has(found->real, *name);
    if (!has_hook)
        return;
    report(self, FINDING_POINTED, found->path, self->holder, SHOW_ITSELF);
    follow_matches(self, hook, found->path, "*");
}

static void show_package(Inspection *self, const Found *found)
{
    if (dir_has(found->real, "pyproject.toml") || dir_has(found->real, "package.json"))
        show_library(self, found);
}

/* A repository at home holds the user's dotfiles with their secrets. */
static void show_store(Inspection *self, const Found *found)
{
    AUTO_FREE char *git_dir = path_parent(found->real);
    AUTO_FREE char *top = path_parent(git_dir);
    if (!S_ISDIR(found->mode) || !equal(path_name(found->real), "objects") ||
        (equal(top, self->home) && equal(path_name(git_dir), ".git")))
        return;
    show_itself(self, found);
    follow_alternates(self, found->pointer, found->real);
    follow_matches(self, pointer_within(found->pointer, found->pointer.holder, TO_STORE), git_dir, "lfs/objects");
}

/* git-lfs writes a temporary file beside its objects even to check one. */
static void show_large_files(Inspection *self, const Found *found)
{
    AUTO_FREE char *store = path_parent(found->real);
    AUTO_FREE char *temporary = path_join(store, "tmp");
    show_store(self, found);
    if (!within_any(store, &self->input[INPUT_WRITABLE]) && !path_within(store, self->home))
        report(self, FINDING_POINTED, temporary, self->holder, SHOW_SCRATCH);
}

static void show_dotfile(Inspection *self, const Found *found)
{
    if (S_ISDIR(found->mode))
        show_library(self, found);
    else
        (found->mode & S_IXUSR ? show_code : show_filtered)(self, found);
}

/* The agent gets its state unfiltered, so the same goes for what stands in for a part of it. */
static void show_state(Inspection *self, const Found *found)
{
    if (!is_named_as_secret(self, found->real) || ends_with(found->real, ".md") || S_ISDIR(found->mode))
        show_library(self, found);
}

static void show_system(Inspection *self, const Found *found)
{
    const Strings *wholes = pointers_listed("system-data");
    const bool is_public = found->mode & S_IROTH && !(found->mode & S_IWOTH) && !path_within(found->real, self->home);
    if (!is_public || (S_ISDIR(found->mode) && within_any(found->real, pointers_listed("system-private"))))
        return;
    FOR_EACH (whole, wholes)
        if (path_beneath(found->real, *whole))
            follow(self, found->pointer, *whole);
    show_itself(self, found);
}

static void show_programs(Inspection *self, const Found *found)
{
    if (S_ISDIR(found->mode) && !within_any(found->real, &self->shown))
        follow_entry(self, "PATH", found->path);
}

/* A directory that anyone can write, or that has the user's name, holds people's work. */
static void show_software(Inspection *self, const Found *found)
{
    if (found->mode & S_IWOTH || equal(path_name(found->real), path_name(self->policy->user.account_home)) ||
        is_named_as_secret(self, found->real))
        return;
    if (S_ISDIR(found->mode) && !within_any(found->real, &self->shown))
        show_installation(self, found->real);
    show_itself(self, found);
}

static bool may_follow(const Inspection *self, Pointer pointer, const Resolved *place)
{
    const bool is_code = pointer.target == TO_SCRIPT || pointer.target == TO_IMPORTED;
    if (pointer.author == BY_ANYONE || planted_link(&self->paths, place) || (pointer.author == BY_PROJECT && !is_code))
        return false;
    if (!policy_uses_own_setup(self->policy) && (pointer.author != BY_ROOT || path_within(place->path, self->home)))
        return false;
    if (!self->is_second_stage && S_ISREG(place->info.st_mode) && within_any(place->path, &self->paths.tainted))
        return false;
    if (path_within(place->path, self->policy->project) || path_within(place->path, "/proc"))
        return false;
    const Homes homes = {self->home, self->policy->user.account_home};
    return S_ISDIR(place->info.st_mode) ? !holds_too_much(homes, &self->input[INPUT_PATH_VARIABLES], place->path)
                                        : S_ISREG(place->info.st_mode);
}

/* Planning knows what the jail sees in the end, and warns only if this is missing. */
static void report_need(Inspection *self, Pointer pointer, const Resolved *place)
{
    static size_t count;
    const char *link = planted_link(&self->paths, place);
    if (!pointer.user || is_special(place->info.st_mode) || path_within(place->path, self->policy->project) ||
        path_within(place->path, "/usr") || path_within(place->path, "/proc") || path_within(self->home, place->path) ||
        ((link || pointer.author == BY_ANYONE) && count++ >= NEEDED_MAX))
        return;
    AUTO_FREE char *user = escaped(pointer.user);
    AUTO_FREE char *text = format("%s\n%s", user, link ? link : pointer.holder);
    report(self, FINDING_NEEDED, place->path, text, link || pointer.author == BY_ANYONE ? NEED_PLANTED : NEED_PLAIN);
}

static bool is_first_visit(Pointer pointer, const char *path)
{
    static Strings visited;
    AUTO_FREE char *visit = format("%d %d %s", pointer.target, pointer.author, path);
    const bool is_new = visited.count < FOLLOWED_MAX && !strings_have(&visited, visit);
    if (is_new)
        strings_add(&visited, visit);
    return is_new;
}

void follow(Inspection *self, Pointer pointer, const char *path)
{
    static void (*const showers[TARGET_COUNT])(Inspection *, const Found *) = {
        [TO_SHELL_FILE] = show_shell_file, [TO_FUNCTIONS] = show_functions,
        [TO_SETTINGS] = show_filtered,     [TO_CERTIFICATES] = show_certificates,
        [TO_LIBRARY] = show_library,       [TO_PROGRAMS] = show_programs,
        [TO_SCRIPT] = show_script,         [TO_IMPORTED] = show_imported,
        [TO_HOOKS] = show_hooks,           [TO_PACKAGE] = show_package,
        [TO_STORE] = show_store,           [TO_LARGE_FILES] = show_large_files,
        [TO_DOTFILE] = show_dotfile,       [TO_STATE] = show_state,
        [TO_SYSTEM] = show_system,         [TO_SOFTWARE] = show_software};
    if (*path != '/' || pointer.depth > DEPTH_MAX)
        return;
    AUTO_FREE char *tidy = path_tidy(path);
    AUTO_RESOLVED Resolved place = resolve(&self->paths, tidy);
    if (place.problem)
        return;
    const Found found = {pointer, tidy, place.path, place.info.st_mode};
    const char *outer = self->holder;
    AUTO_FREE char *holder = escaped(pointer.holder);
    report_need(self, pointer, &place);
    self->holder = holder;
    if (may_follow(self, pointer, &place) && is_first_visit(pointer, tidy))
        showers[pointer.target](self, &found);
    self->holder = outer;
}

/* Lua's lists hold patterns such as DIR/?.lua, and Java's DIR/ and a star. */
void follow_each(Inspection *self, Pointer pointer, const char *list)
{
    AUTO_STRINGS Strings entries = split(list, ":;");
    FOR_EACH (entry, &entries) {
        const size_t plain = strcspn(*entry, "?*%");
        const char *slash = (*entry)[plain] ? memrchr(*entry, '/', plain) : *entry + plain;
        AUTO_FREE char *start = xstrndup(*entry, slash ? (size_t)(slash - *entry) : 0);
        AUTO_FREE char *path =
            starts_with(start, "~/") ? path_join(self->policy->user.home, start + 2) : xstrdup(start);
        follow(self, pointer, path);
    }
}
