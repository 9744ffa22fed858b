/* Finds the pointers in a shell's commands. */
#include "shell.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "base/path.h"

#define FUNCTION "()"

enum { WORDS_MAX = 200, INNER_SHELLS_MAX = 2, OUTPUTS_MAX = 10 };

/* The words of one simple command, as written, from the one that is being looked at. */
typedef struct {
    char *const *words; /* ends with NULL */
    bool is_indented;   /* and so probably conditional */
} Command;

static bool is_in_script(const Shell *shell)
{
    return shell->pointer.target == TO_SCRIPT;
}

static void follow_pattern(const Shell *shell, Pointer pointer, const char *pattern)
{
    AUTO_FREE char *dir = path_parent(pattern);
    /* A planted pattern could have us search a whole file server. */
    const bool is_costly = pointer.author >= BY_PROJECT && path_has_glob(dir);
    AUTO_STRINGS Strings paths = is_costly ? (Strings){0} : shell_matches(pattern);
    FOR_EACH (path, &paths)
        follow(shell->self, pointer, *path);
}

static void follow_word(const Shell *shell, Pointer pointer, const char *word)
{
    AUTO_STRINGS Strings patterns = shell_expand(shell, word);
    FOR_EACH (pattern, &patterns)
        follow_pattern(shell, pointer, *pattern);
}

static void assign(const Shell *shell, const char *name, char *const *words, bool replaces)
{
    AUTO_STRINGS Strings values = shell_expand_all(shell, words);
    Pointer pointer = shell->pointer;
    const bool is_path = equal(name, "PATH") || equal(name, "path");
    pointer.target = TO_PROGRAMS;
    pointer.user = is_in_script(shell) && !is_path ? pointer.user : NULL;
    if (!is_path)
        shell_assign(shell, name, &values, replaces);
    if (policy_uses_own_setup(shell->self->policy) && (is_path || listed_target(name, "", &pointer.target)))
        FOR_EACH (value, &values)
            follow_each(shell->self, pointer, *value);
}

static const char *next_word(const char *at, Strings *words)
{
    const char *end = shell_word_end(at);
    if (end > at && words->count < WORDS_MAX)
        strings_take(words, xstrndup(at, (size_t)(end - at)));
    return end > at ? end : at + 1;
}

/* NAME=WORD, NAME+=WORD or NAME=(WORD...). False for any other word. */
static bool read_assignment(const Shell *shell, const char *word, bool is_indented)
{
    const char *value = strchr(word, '=');
    const bool adds = value && value > word && value[-1] == '+';
    AUTO_FREE char *name = value ? xstrndup(word, (size_t)(value - word) - adds) : NULL;
    AUTO_STRINGS Strings words = {0};
    if (!name || !env_name_valid(name))
        return false;
    if (*++value != '(')
        strings_add(&words, value);
    for (const char *at = *value == '(' ? value : ""; *at;)
        at = next_word(at, &words);
    if (words.count)
        assign(shell, name, words.items, !is_indented && !adds);
    return true;
}

static char *const *after_options(char *const *words)
{
    while (*words && **words == '-')
        words++;
    return words;
}

static void read_declaration(const Shell *shell, Command command)
{
    for (char *const *word = command.words + 1; *word; word++)
        read_assignment(shell, *word, command.is_indented);
}

/* "set -gx NAME WORD..." in fish, "setenv NAME WORD" in csh, and "for NAME in WORD...". */
static void read_setter(const Shell *shell, Command command)
{
    char *const *name = after_options(command.words + 1);
    const bool is_loop = starts_with(*command.words, "for");
    if (*name && name[1] && env_name_valid(*name))
        assign(shell, *name, name + 1 + (equal(name[1], "in") || equal(name[1], "=")), is_loop || !command.is_indented);
}

static void read_path_addition(const Shell *shell, Command command)
{
    assign(shell, "PATH", after_options(command.words + 1), false);
}

/* The variable that holds where a script has gone with cd. The caller frees. */
static char *directory_variable(const Shell *shell)
{
    return format("cd %s", shell->pointer.holder);
}

static void set_directory(const Shell *shell, const Strings *dirs)
{
    AUTO_FREE char *name = directory_variable(shell);
    AUTO_STRINGS Strings earlier = shell_look_up(shell, name);
    if (dirs->count || earlier.count)
        shell_assign(shell, name, dirs, true);
}

static void add_relative_paths(const Shell *shell, const char *word, Strings *paths)
{
    AUTO_FREE char *name = directory_variable(shell);
    AUTO_STRINGS Strings dirs = strpbrk(word, "$`<~") ? (Strings){0} : shell_look_up(shell, name);
    AUTO_STRINGS Strings values = dirs.count ? shell_expand(shell, word) : (Strings){0};
    FOR_EACH (dir, &dirs)
        if (values.count && !strchr("/", *values.items[0]))
            strings_take(paths, path_join(*dir, values.items[0]));
}

/* A start-up file that is missing is warned of only if a jail may have asked for it. */
static void follow_sourced(const Shell *shell, const char *pattern)
{
    Pointer pointer = shell->pointer;
    AUTO_FREE char *user = format("a line in %s needs", pointer.holder);
    pointer.target = TO_SHELL_FILE;
    if (!pointer.user && pointer.author == BY_ANYONE)
        pointer.user = user;
    if (pointer.author == BY_PROJECT)
        pointer.target = TO_SCRIPT;
    follow_pattern(shell, pointer, pattern);
}

/* The variable NAME() holds what a function sources by its arguments, and FUNCTION names the one being defined. */
static void source(const Shell *shell, const char *value)
{
    AUTO_STRINGS Strings function = shell_look_up(shell, FUNCTION);
    if (!strpbrk(value, FIRST_ARGUMENT EACH_ARGUMENT))
        follow_sourced(shell, value + starts_with(value, TEXT_OF));
    else if (function.count)
        shell_assign(shell, function.items[0], WORDS(value), false);
}

static void read_source(const Shell *shell, Command command)
{
    char *const *file = after_options(command.words + 1);
    AUTO_STRINGS Strings values = *file ? shell_expand(shell, *file) : (Strings){0};
    if (*file)
        add_relative_paths(shell, *file, &values);
    FOR_EACH (value, &values)
        source(shell, *value);
}

static void source_with(const Shell *shell, const char *form, char *const *arguments)
{
    const bool takes_each = strstr(form, EACH_ARGUMENT);
    AUTO_STRINGS Strings values = takes_each ? shell_expand_all(shell, arguments) : shell_expand(shell, *arguments);
    FOR_EACH (value, &values) {
        AUTO_FREE char *filled = replaced(form, takes_each ? EACH_ARGUMENT : FIRST_ARGUMENT, *value);
        if (strlen(filled) < PATH_MAX)
            source(shell, filled);
    }
}

/* False unless the command is a function that sources its arguments. */
static bool read_call(const Shell *shell, Command command)
{
    AUTO_FREE char *function = format("%s()", *command.words);
    AUTO_STRINGS Strings forms = command.words[1] ? shell_look_up(shell, function) : (Strings){0};
    FOR_EACH (form, &forms)
        source_with(shell, *form, command.words + 1);
    return forms.count;
}

static bool is_beside_script(const Shell *shell, const char *path)
{
    AUTO_FREE char *dir = path_parent(shell->pointer.holder);
    return path_beneath(path, dir) && !path_within(shell->self->policy->user.home, dir);
}

/* Scripts mention many paths that they never read, such as those that a hook forbids. */
static void follow_argument(const Shell *shell, const char *program, const char *previous, const char *path)
{
    Pointer pointer = shell->pointer;
    const bool is_file = path_type(&shell->self->paths, path) == S_IFREG;
    const bool is_place =
        !is_file && !pointer.depth && strings_have(WORDS("cd", "--directory", "--project", "--prefix"), previous);
    const bool is_read =
        pointers_list_has("reads-files", path_name(program)) || pointers_list_has("script-name", path_name(path));
    pointer.target = is_place ? TO_PACKAGE : TO_SCRIPT;
    pointer.user = !pointer.depth || (is_file && is_read) || is_beside_script(shell, path) ? pointer.user : NULL;
    follow(shell->self, pointer, path);
}

/* As in bash -lc 'COMMAND'. */
static void read_inner_shell(const Shell *shell, const char *word)
{
    AUTO_STRINGS Strings texts = shell_expand(shell, word);
    if (texts.count && shell->nesting < INNER_SHELLS_MAX)
        shell_read(&(Shell){shell->self, shell->pointer, shell->nesting + 1}, texts.items[0]);
}

static void read_arguments(const Shell *shell, Command command)
{
    for (char *const *word = command.words + 1; *word; word++) {
        if (word > command.words + 1 && name_matches("-*c", word[-1]) &&
            (ends_with(*command.words, "sh") || ends_with(word[-2], "sh")))
            read_inner_shell(shell, *word);
        AUTO_STRINGS Strings paths = shell_paths(shell, *word);
        add_relative_paths(shell, *word, &paths);
        FOR_EACH (path, &paths)
            follow_argument(shell, *command.words, word[-1], *path);
        if (equal(*command.words, "cd"))
            set_directory(shell, &paths);
    }
}

/* Of the programs in a start-up file, only those whose output it uses are followed, as in eval "$(PROGRAM init)". */
static void read_program(const Shell *shell, Command command)
{
    Pointer pointer = shell->pointer;
    pointer.target = TO_SCRIPT;
    if (!is_in_script(shell) && !shell->nesting) {
        Strings unused = shell_expand_all(shell, command.words);
        strings_free(&unused);
        return;
    }
    follow_word(shell, pointer, *command.words);
    if (!is_in_script(shell))
        return;
    AUTO_STRINGS Strings programs = {0};
    if (strchr(*command.words, '/'))
        add_relative_paths(shell, *command.words, &programs);
    FOR_EACH (program, &programs)
        follow(shell->self, pointer, *program);
    follow_command(shell->self, pointer, *command.words);
    read_arguments(shell, command);
}

/* A file's text is code only if it is given to eval. Elsewhere it is often a token. */
static void read_eval(const Shell *shell, Command command)
{
    AUTO_STRINGS Strings values = shell_expand_all(shell, command.words + 1);
    FOR_EACH (value, &values)
        if (starts_with(*value, TEXT_OF))
            source(shell, *value);
    if (is_in_script(shell))
        read_arguments(shell, command);
}

static void read_command(const Shell *shell, Command command)
{
    static const struct {
        const char *kind;
        void (*read)(const Shell *, Command);
    } readers[] = {{"shell-sources", read_source},
                   {"shell-evaluates", read_eval},
                   {"shell-declares", read_declaration},
                   {"shell-sets", read_setter},
                   {"shell-adds-path", read_path_addition}};
    while (*command.words && (pointers_list_has("shell-keyword", *command.words) ||
                              read_assignment(shell, *command.words, command.is_indented)))
        command.words++;
    if (!*command.words || read_call(shell, command))
        return;
    size_t i = 0;
    while (i < COUNT(readers) && (strchr(*command.words, '/') ||
                                  !pointers_list_has(readers[i].kind, *command.words + (**command.words == '\\'))))
        i++;
    (i < COUNT(readers) ? readers[i].read : read_program)(shell, command);
}

/* A jail has a home, a cache and temporary directories of its own. */
static bool can_write_in(const Inspection *self, const char *dir)
{
    AUTO_FREE char *cache = path_join(self->policy->user.home, ".cache");
    AUTO_FREE char *real = resolve_path(&self->paths, dir);
    return strings_have(WORDS(self->policy->user.home, cache, "/tmp", "/var/tmp"), dir) ||
           within_any(dir, WORDS("/dev", "/proc")) || within_any(real, &self->input[INPUT_WRITABLE]) ||
           within_any(real, &self->paths.tainted_for_now);
}

/* A hook that cannot write its log may end before it has checked anything. */
static void warn_of_output(const Shell *shell, const char *word)
{
    static Strings told;
    AUTO_STRINGS Strings files = shell_expand(shell, word);
    AUTO_FREE char *dir = files.count && *files.items[0] == '/' ? path_parent(files.items[0]) : NULL;
    if (!dir || path_type(&shell->self->paths, dir) != S_IFDIR || can_write_in(shell->self, dir) ||
        strings_have(&told, dir) || strings_have(&shell->self->input[INPUT_WRITABLE], files.items[0]) ||
        told.count >= OUTPUTS_MAX)
        return;
    strings_add(&told, dir);
    report_warning(shell->self, "%s to write in %s and may not work inside; start with --rw %s", shell->pointer.user,
                   dir, dir);
}

/* Returns the end of the redirection. A here-document's lines are no commands, and `end_mark` is set to end them. */
static const char *skip_redirection(const char *at, Buf *end_mark, Strings *outputs)
{
    const bool is_output = *at == '>';
    const bool is_document = starts_with(at, "<<") && at[2] != '<';
    at += strspn(at, "<>&|-");
    at += strspn(at, " \t");
    const char *end = shell_word_end(at);
    if (is_output)
        strings_take(outputs, xstrndup(at, (size_t)(end - at)));
    for (const char *letter = at; is_document && letter < end; letter++)
        buf_add(end_mark, letter, !strchr("\"'\\", *letter));
    return end;
}

static const char *skip_document(const char *at, Buf *end_mark)
{
    for (bool is_over = !end_mark->size; *at && !is_over;) {
        const size_t length = strcspn(at, "\n");
        AUTO_FREE char *line = trimmed(at, length);
        is_over = equal(line, end_mark->data);
        at += length + (at[length] != '\0');
    }
    buf_free(end_mark);
    return at;
}

/* Reads the words up to the next separator, and returns where that is. */
static const char *read_words(const char *at, Strings *words, Buf *end_mark, Strings *outputs)
{
    while (*at && !strchr("\n;&|()", *at)) {
        if (starts_with(at, "\\\n"))
            at += 2;
        else if (*at == '#')
            at += strcspn(at, "\n");
        else if (*at == '>' || starts_with(at, "<<"))
            at = skip_redirection(at, end_mark, outputs);
        else
            at = next_word(at, words);
    }
    return at;
}

const char *shell_split(const char *text, Strings *words)
{
    AUTO_BUF Buf end_mark = {0};
    AUTO_STRINGS Strings outputs = {0};
    return read_words(text, words, &end_mark, &outputs);
}

/* A NULL name ends the function. */
static void set_function(const Shell *shell, const char *name)
{
    AUTO_FREE char *function = name ? format("%s()", name) : NULL;
    const Strings none = {0};
    shell_assign(shell, FUNCTION, name ? WORDS(function) : &none, true);
    shell_assign(shell, "1", name ? WORDS(FIRST_ARGUMENT) : &none, true);
    shell_assign(shell, "@", name ? WORDS(EACH_ARGUMENT) : &none, true);
}

/* `end` is where the words stop. Returns how many of them are a function's heading. `braces` counts those open in it.
 */
static size_t track_function(const Shell *shell, const Strings *words, const char *end, int *braces)
{
    const size_t heading = words->count > 1 && equal(words->items[0], "function") ? 2
                           : words->count == 1 && starts_with(end, "()")          ? 1
                                                                                  : 0;
    if (heading) {
        set_function(shell, words->items[heading - 1]);
        *braces = 0;
    }
    *braces += strings_have(words, "{");
    if (equal(words->items[0], "}") && --*braces == 0)
        set_function(shell, NULL);
    return heading;
}

/* $_ is the last word of the command before. */
static void fill_in_last_word(Strings *words, Buf *last)
{
    FOR_EACH (word, words)
        if (last->size && last->size < PATH_MAX && strings_have(WORDS("$_", "\"$_\""), *word)) {
            free(*word);
            *word = xstrdup(last->data);
        }
    last->size = 0;
    buf_text(last, words->items[words->count - 1]);
}

void shell_read(const Shell *shell, const char *text)
{
    AUTO_BUF Buf end_mark = {0};
    AUTO_BUF Buf last_word = {0};
    int braces = 0;
    /* A script that makes its directory can do so in the jail's home too. */
    const bool checks_outputs =
        is_in_script(shell) && shell->pointer.user && shell->pointer.author <= BY_ROOT && !strstr(text, "mkdir");
    for (const char *at = text; *at;) {
        AUTO_STRINGS Strings words = {0};
        const bool is_indented = *at == ' ' || *at == '\t';
        AUTO_STRINGS Strings outputs = {0};
        at = read_words(at, &words, &end_mark, &outputs);
        for (size_t i = 0; checks_outputs && i < outputs.count; i++)
            warn_of_output(shell, outputs.items[i]);
        if (words.count) {
            fill_in_last_word(&words, &last_word);
            read_command(shell, (Command){words.items + track_function(shell, &words, at, &braces), is_indented});
        }
        at = *at == '\n' ? skip_document(at + 1, &end_mark) : at + (*at != '\0');
    }
}

void read_shell(Inspection *self, Pointer pointer, const char *text)
{
    const Shell shell = {self, pointer, 0};
    set_directory(&shell, &(Strings){0});
    shell_read(&shell, text);
}
