/* What a few commands would print. Start-up files use them to spell a path. */
#include <stdlib.h>

#include "base/files.h"
#include "base/path.h"
#include "shell.h"

#ifdef __x86_64__
#define MACHINE "x86_64"
#else
#define MACHINE "aarch64"
#endif

enum { FIND_DEPTH = 3 };

/* Adds what a command prints for one operand. */
typedef void Printer(const Shell *shell, const char *operand, Strings *output);

static void print_itself(const Shell *shell, const char *operand, Strings *output)
{
    (void)shell;
    strings_add(output, operand);
}

static void print_text(const Shell *shell, const char *operand, Strings *output)
{
    (void)shell;
    strings_take(output, format(TEXT_OF "%s", operand));
}

static void print_parent(const Shell *shell, const char *operand, Strings *output)
{
    (void)shell;
    if (*operand == '/' && !strstr(operand, UNKNOWN))
        strings_take(output, path_parent(operand));
}

/* A jail may be given a copy in place of a link, so the path itself counts too. */
static void print_real(const Shell *shell, const char *operand, Strings *output)
{
    if (*operand != '/')
        return;
    AUTO_RESOLVED Resolved found = resolve(&shell->self->paths, operand);
    if (!found.problem && !planted_link(&shell->self->paths, &found))
        strings_add_once(output, found.path);
    strings_add_once(output, operand);
}

/* `rest` is what follows the first simple command. */
static Printer *printer_for(const char *name, const char *rest)
{
    static const struct {
        const char *name, *rest;
        Printer *print;
    } printers[] = {{"ls", "", print_itself},      {"echo", "", print_itself},   {"cd", "*[&; ]pwd*", print_itself},
                    {"dirname", "", print_parent}, {"realpath", "", print_real}, {"readlink", "", print_real},
                    {"cat", "", print_text}};
    for (size_t i = 0; i < COUNT(printers); i++)
        if (equal(name, printers[i].name) && name_matches(printers[i].rest, rest))
            return printers[i].print;
    return NULL;
}

static void print_each(const Shell *shell, Printer *print, char *const *words, Strings *output)
{
    AUTO_STRINGS Strings operands = shell_expand_all(shell, words);
    FOR_EACH (operand, &operands)
        if (**operand != '-')
            print(shell, *operand, output);
}

/* We may not call uname. */
static char *kernel_text(const char *name, const char *ends)
{
    AUTO_FREE char *path = path_join("/proc/sys/kernel", name);
    AUTO_FREE char *text = read_text(AT_FDCWD, path);
    return text ? xstrndup(text, strcspn(text, ends)) : NULL;
}

/* NULL unless the command tells of this machine or user. */
static char *fact_from(const Shell *shell, const Strings *words)
{
    AUTO_FREE char *command = strings_join(words, " ");
    if (strings_have(WORDS("hostname", "hostname -f", "uname -n"), command))
        return kernel_text("hostname", "\n");
    if (strings_have(WORDS("hostname -s", "hostname --short"), command))
        return kernel_text("hostname", ".\n");
    if (strings_have(WORDS("whoami", "id -un", "id -nu", "logname"), command))
        return xstrdup(path_name(shell->self->policy->user.account_home));
    if (strings_have(WORDS("uname -m", "arch"), command))
        return xstrdup(MACHINE);
    return strings_have(WORDS("uname", "uname -s"), command) ? xstrdup("Linux") : NULL;
}

/* False for a test that we do not know, which might leave files out. */
static bool read_find_tests(char *const *tests, const char **name, uint64_t *depth)
{
    for (; *tests; tests += 2) {
        if (!tests[1])
            return equal(*tests, "-print");
        if (equal(*tests, "-name"))
            *name = tests[1];
        else if (equal(*tests, "-maxdepth") ? !parse_unsigned(tests[1], UINT32_MAX, depth) : !equal(*tests, "-type"))
            return false;
    }
    return true;
}

/* Gives a pattern, so that nothing is searched unless the result is sourced. */
static void print_found(const Shell *shell, char *const *words, Strings *output)
{
    const char *name = "*";
    uint64_t depth = FIND_DEPTH;
    words += *words && equal(*words, "-L");
    if (!*words || !read_find_tests(words + 1, &name, &depth))
        return;
    AUTO_BUF Buf word = {0};
    buf_format(&word, "%s{/%s", *words, name);
    for (unsigned level = 1; level < depth && level < FIND_DEPTH; level++)
        buf_format(&word, ",%.*s/%s", (int)level * 2, "/*/*", name);
    buf_text(&word, "}");
    *output = shell_expand(shell, word.data);
}

/* The 2 of "2>/dev/null" is no operand, and the order of the output does not matter. */
static const char *split_command(const char *command, Strings *words)
{
    const char *rest = shell_split(command, words);
    if (words->count > 1 && equal(words->items[words->count - 1], "2") && strstr(command, " 2>")) {
        words->count--;
        free(take_pointer(&words->items[words->count]));
    }
    return equal(rest, "| sort") ? "" : rest;
}

Strings shell_output(const Shell *shell, const char *command)
{
    AUTO_STRINGS Strings words = {0};
    AUTO_FREE char *spelled = *command == '<' ? format("cat %s", command + 1) : xstrdup(command);
    const char *rest = split_command(spelled, &words), *name = words.count ? words.items[0] : "";
    Printer *print = printer_for(name, rest);
    char *fact = *rest ? NULL : fact_from(shell, &words);
    Strings output = {0};
    if (fact)
        strings_take(&output, fact);
    else if (print)
        print_each(shell, print, words.items + 1, &output);
    else if (equal(name, "find") && !*rest)
        print_found(shell, words.items + 1, &output);
    /* A hook needs the files that it gives to cat. */
    if (print ? print == print_text : !output.count)
        shell_read(shell, command);
    return output;
}
