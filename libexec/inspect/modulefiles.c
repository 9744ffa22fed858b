/*
 * What modules point at. For a loaded module that is the value of each variable that its file sets. For one that could
 * be loaded inside, the values are worked out from its file, as far as they are made of texts and simple variables.
 */
#include <string.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "pointers.h"
#include "policy/variable_rules.h"

enum {
    DEPTH_MAX = 4,
    FILES_MAX = 2000,
    FOUND_MAX = 5000,
    SEARCH_MS = 1000,
    WITNESSES_MAX = 60,
    UNLOADED_MAX = 200,
    VALUE_MAX = 4096
};

typedef struct {
    Strings locals;      /* NAME=VALUE */
    Strings assignments; /* NAME=VALUE, with an empty value if it is not known */
} Modulefile;

static bool add_local(const Modulefile *file, const char *name, size_t length, Buf *value)
{
    AUTO_FREE char *key = xstrndup(name, length);
    const char *known = env_get(&file->locals, key);
    buf_text(value, known ? known : "");
    return known && *known && value->size < VALUE_MAX;
}

/* Texts and names, joined by ".." or by pathJoin. */
static bool lua_value(const Modulefile *file, const char *at, Buf *value)
{
    for (int depth = 0; *at && depth >= 0 && !starts_with(at, "--") && (depth || *at != ',');) {
        const size_t length = name_length(at);
        const char *close = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;
        if (close)
            buf_add(value, at + 1, (size_t)(close - at - 1));
        else if (length && !starts_with(at, "pathJoin") && !add_local(file, at, length, value))
            return false;
        depth += (*at == '(') - (*at == ')');
        buf_text(value, *at == ',' ? "/" : "");
        at = close ? close + 1 : at + (length ? length : 1);
    }
    return true;
}

/* One word, with $NAME and ${NAME}. */
static bool tcl_value(const Modulefile *file, const char *at, Buf *value)
{
    for (; *at && !strchr(" \t\r;", *at); at++) {
        const char *name = at + 1 + (at[1] == '{');
        if (*at == '[' || (*at == '$' && !add_local(file, name, name_length(name), value)))
            return false;
        if (*at == '$')
            at = name + name_length(name) - 1;
        else if (!strchr("\"{}", *at))
            buf_add(value, at, 1);
    }
    return true;
}

static void read_line(Modulefile *file, const char *line, bool is_lua)
{
    const char *at = line + strspn(line, " \t");
    AUTO_FREE char *verb = xstrndup(at, strcspn(at, " \t(="));
    const bool exports = pointers_list_has("module-sets", verb);
    if (exports || equal(verb, "set") || equal(verb, "local"))
        at += strlen(verb) + strspn(at + strlen(verb), " \t({\"'");
    else if (!is_lua || at[strlen(verb) + strspn(at + strlen(verb), " \t")] != '=')
        return;
    AUTO_FREE char *name = xstrndup(at, name_length(at));
    AUTO_BUF Buf value = {0};
    at += strlen(name);
    at += *at && strchr("\"'}", *at);
    at += strspn(at, " \t,=");
    const bool is_known = (is_lua ? lua_value : tcl_value)(file, at, &value) && value.size;
    if (*name && exports)
        strings_take(&file->assignments, format("%s=%s", name, is_known ? value.data : ""));
    else if (*name)
        env_set(&file->locals, name, is_known ? value.data : "");
}

static Strings read_modulefile(const Inspection *self, const char *path)
{
    const bool is_lua = ends_with(path, ".lua");
    AUTO_FREE char *text = path_taint(&self->paths, path) == TAINTED ? NULL : read_unplanted(&self->paths, path);
    AUTO_STRINGS Strings lines = split(text && (is_lua || starts_with(text, "#%Module")) ? text : NULL, "\n");
    AUTO_FREE char *dir = path_parent(path);
    AUTO_FREE char *version = replaced(path_name(path), ".lua", "");
    AUTO_FREE char *full_name = path_join(path_name(dir), version);
    Modulefile file = {0};
    env_set(&file.locals, "myModuleName", path_name(dir));
    env_set(&file.locals, "myModuleVersion", version);
    env_set(&file.locals, "myModuleFullName", full_name);
    FOR_EACH (line, &lines)
        read_line(&file, *line, is_lua);
    strings_free(&file.locals);
    return file.assignments;
}

static bool names_software(const Inspection *self, const char *name)
{
    return !pointers_list_has("data", name) && !pointers_list_has("not-software", name) &&
           variable_decision(self->policy, (Variable){.name = name, .route = VARIABLE_IN_FILE}).allowed;
}

static void follow_loaded(Inspection *self, const char *path)
{
    AUTO_STRINGS Strings assignments = read_modulefile(self, path);
    FOR_EACH (assignment, &assignments) {
        AUTO_FREE char *name = env_name(*assignment);
        const char *value = env_get(&self->input[INPUT_PATH_VARIABLES], name);
        Pointer pointer = {.holder = path};
        if (!listed_target(name, "", &pointer.target) || pointer.target == TO_LIBRARY)
            pointer.target = TO_SOFTWARE;
        if (value && names_software(self, name) && !equal(name, "PATH"))
            follow_each(self, pointer, value);
    }
}

typedef struct {
    Inspection *self;
    Strings *witnesses;
    Strings found; /* FILE, a tab, and a path that it names */
    size_t files;
    int64_t deadline;
} Search;

static void search_file(Search *search, const char *path)
{
    AUTO_STRINGS Strings assignments = read_modulefile(search->self, path);
    FOR_EACH (assignment, &assignments) {
        AUTO_FREE char *name = env_name(*assignment);
        const char *value = *assignment + strlen(name) + 1;
        if (*value == '/' && search->found.count < FOUND_MAX && names_software(search->self, name))
            strings_take(&search->found, format("%s\t%s", path, value));
    }
}

static void search_below(Search *search, const char *path, int depth)
{
    AUTO_STRINGS Strings names = {0};
    if (search->files++ >= FILES_MAX || now_ms() > search->deadline || strpbrk(path, "\t\n"))
        return;
    if (search->witnesses->count < WITNESSES_MAX)
        strings_add(search->witnesses, path);
    if (!list_dir(AT_FDCWD, path, &names))
        search_file(search, path);
    FOR_EACH (name, &names) {
        AUTO_FREE char *inner = path_join(path, *name);
        if (depth < DEPTH_MAX && **name != '.')
            search_below(search, inner, depth + 1);
    }
}

static Strings search_modulepath(Inspection *self, Strings *witnesses)
{
    Search search = {self, witnesses, {0}, 0, now_ms() + SEARCH_MS};
    AUTO_STRINGS Strings dirs = split(env_get(&self->input[INPUT_SEARCH_PATHS], "MODULEPATH"), ":");
    strings_add_all(witnesses, dirs.items);
    FOR_EACH (dir, &dirs)
        if (**dir == '/' && path_taint(&self->paths, *dir) != TAINTED)
            search_below(&search, *dir, 0);
    return search.found;
}

/* Nobody has asked for such a module, so what only some users may read stays out. */
static void follow_unloaded(Inspection *self, char *line)
{
    const char *file = strsep(&line, "\t");
    AUTO_STRINGS Strings paths = split(line, ":");
    FOR_EACH (path, &paths) {
        struct stat info;
        if (**path == '/' && !within_any(*path, &self->shown) && stat(*path, &info) == 0 && info.st_mode & S_IROTH &&
            S_ISDIR(info.st_mode) && path_taint(&self->paths, file) != TAINTED)
            follow(self, (Pointer){.target = TO_SOFTWARE, .holder = file}, *path);
    }
}

void follow_modulefiles(Inspection *self)
{
    const char *modulepath = env_get(&self->input[INPUT_SEARCH_PATHS], "MODULEPATH");
    if (!policy_uses_own_setup(self->policy))
        return;
    AUTO_STRINGS Strings loaded = split(env_get(&self->input[INPUT_PATH_VARIABLES], "_LMFILES_"), ":");
    FOR_EACH (path, &loaded)
        if (**path == '/')
            follow_loaded(self, *path);
    AUTO_STRINGS Strings lines =
        modulepath ? cached_scan(self, "modules", modulepath, search_modulepath) : (Strings){0};
    const size_t most = self->shown.count + UNLOADED_MAX;
    FOR_EACH (line, &lines)
        if (self->shown.count < most)
            follow_unloaded(self, *line);
}
