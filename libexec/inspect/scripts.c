/* What a script needs beside itself: its interpreter, and the files next to it that it loads. */
#include <string.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "pointers.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { PACKAGE_LEVELS = 3, LITERALS_MAX = 1000, LINE_LENGTH_MAX = 1000 };

void follow_command(Inspection *self, Pointer pointer, const char *word)
{
    const bool is_name = word[strspn(word, NAME_LETTERS "-.+")] == '\0';
    AUTO_STRINGS Strings dirs = split(is_name ? env_get(&self->input[INPUT_SEARCH_PATHS], "PATH") : NULL, ":");
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *path = path_join(*dir, word);
        if (**dir == '/' && path_type(&self->paths, path) == S_IFREG) {
            follow(self, pointer, path);
            return;
        }
    }
}

static bool follow_beside(Inspection *self, Pointer pointer, const char *dir, const char *name, const char *ending)
{
    AUTO_FREE char *path = format("%s/%s%s", dir, name, ending);
    pointer.target = TO_IMPORTED;
    if (path_type(&self->paths, path) != S_IFREG)
        return false;
    follow(self, pointer, path);
    return true;
}

/* "import a.b" may load a.py, a/__init__.py and a/b.py. Python finds them by listing the directory. */
static void follow_module(Inspection *self, Pointer pointer, const char *dir, const char *dotted)
{
    AUTO_STRINGS Strings parts = split(dotted, ".");
    AUTO_BUF Buf name = {0};
    bool is_found = false;
    FOR_EACH (part, &parts) {
        buf_format(&name, "/%s", *part);
        is_found |= follow_beside(self, pointer, dir, name.data, ".py");
        is_found |= follow_beside(self, pointer, dir, name.data, "/__init__.py");
    }
    AUTO_FREE char *user = is_found && pointer.user ? escaped(pointer.user) : NULL;
    if (user)
        report(self, FINDING_NEEDED, dir, user, NEED_LISTING);
}

static void read_python(Inspection *self, Pointer pointer, const char *dir, const char *text)
{
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings words = split(strstr(*line, "import ") && !strchr(*line, '/') ? *line : NULL, " \t\r,();");
        const bool is_from = words.count > 1 && equal(words.items[0], "from");
        for (size_t i = 1; i < words.count && (is_from || equal(words.items[0], "import")); i++) {
            AUTO_FREE char *dotted =
                is_from && i > 1 ? format("%s.%s", words.items[1], words.items[i]) : xstrdup(words.items[i]);
            follow_module(self, pointer, dir, dotted);
        }
    }
}

static void follow_packages(Inspection *self, Pointer pointer, const char *dir, int levels)
{
    AUTO_FREE char *modules = path_join(dir, "node_modules");
    AUTO_FREE char *parent = path_parent(dir);
    if (!dir_has(dir, "package.json")) {
        if (levels > 1)
            follow_packages(self, pointer, parent, levels - 1);
        return;
    }
    follow_beside(self, pointer, dir, "package.json", "");
    pointer.target = TO_IMPORTED;
    follow(self, pointer, modules);
}

/* Relative names in import and require. */
static void read_javascript(Inspection *self, Pointer pointer, const char *dir, const char *text)
{
    static const char *const endings[] = {"", ".js", ".ts", "/index.js"};
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines) {
        const bool loads = strstr(*line, "require(") || strstr(*line, "import") || strstr(*line, " from ");
        AUTO_STRINGS Strings pieces = split(loads ? *line : NULL, "\"'");
        FOR_EACH (piece, &pieces)
            for (size_t i = 0; i < COUNT(endings) && (starts_with(*piece, "./") || starts_with(*piece, "../")); i++)
                follow_beside(self, pointer, dir, *piece, endings[i]);
    }
    follow_packages(self, pointer, dir, PACKAGE_LEVELS);
}

/* Only a script is shown. For anything else the launch names the grant that it needs. */
static void follow_literal(Inspection *self, Pointer pointer, const char *dir, const char *line, const char *literal)
{
    const bool is_home = starts_with(literal, "~/"), is_relative = !is_home && *literal != '/';
    if (!literal[strspn(literal, "./")] || (is_relative && !dir))
        return;
    AUTO_FREE char *above =
        is_relative && (strstr(line, "\"..\"") || strstr(line, "'..'") || strstr(line, "parent.parent"))
            ? path_parent(dir)
            : NULL;
    AUTO_FREE char *path = is_home ? path_join(self->policy->user.home, literal + 2)
                                   : path_from(above ? above
                                               : dir ? dir
                                                     : "/",
                                               literal);
    if (is_relative || pointers_list_has("script-name", path_name(path)) || pointers_list_has("reading-line", line))
        follow(self, pointer, path);
}

/* The paths between quotes, in any language. A relative one counts if the script looks for its own directory. */
static void read_literals(Inspection *self, Pointer pointer, const char *dir, const char *text)
{
    const bool finds_itself = !path_within(self->home, dir) && pointers_list_has("own-directory", text);
    AUTO_STRINGS Strings lines = split(text, "\n");
    for (size_t i = 0, left = LITERALS_MAX; i < lines.count; i++) {
        const char *line = strlen(lines.items[i]) < LINE_LENGTH_MAX ? lines.items[i] : ""; /* not a minified bundle */
        for (const char *at = line, *end; left && (at = strpbrk(at, "\"'")) && (end = strchr(at + 1, *at));
             at = end + 1, left--) {
            AUTO_FREE char *literal = xstrndup(at + 1, (size_t)(end - at - 1));
            follow_literal(self, pointer, finds_itself ? dir : NULL, line, literal);
        }
        if (finds_itself && strstr(line, "use lib $FindBin"))
            follow(self, pointer, dir);
    }
}

void read_script(Inspection *self, Pointer pointer, const char *text)
{
    const char *path = pointer.holder;
    AUTO_FREE char *first = starts_with(text, "#!") ? xstrndup(text + 2, strcspn(text + 2, "\n")) : xstrdup("");
    AUTO_FREE char *real = resolve_path(&self->paths, path);
    AUTO_FREE char *dir = path_parent(real);
    AUTO_FREE char *interpreter = replaced(first, "/usr/bin/env ", "");
    read_shell(self, pointer, interpreter);
    const bool is_shell = strstr(first, "sh") || pointers_list_has("shell-name", path_name(path));
    if (!is_shell)
        read_literals(self, pointer, dir, text);
    if (ends_with(path, ".py") || strstr(first, "python"))
        read_python(self, pointer, dir, text);
    else if (name_matches("*.[jt]s", path) || name_matches("*.[cm][jt]s", path) || strstr(first, "node"))
        read_javascript(self, pointer, dir, text);
    else if (is_shell)
        read_shell(self, pointer, text);
}
