/*
 * The script that sbatch is given. A site's filters read it, so it has the user's first line and the user's text. Slurm
 * runs it outside any jail, so that text is a here-document after the line that starts libexec/job:
 *
 *     #!/bin/bash
 *     cd / && exec job batch TICKET
 *     : <<'RANDOM'
 *     the user's script
 *     RANDOM
 *
 * Slurm reads no #SBATCH line after the first command. The here-document keeps the text from being parsed if a wrapper
 * puts all this in a function or a subshell, which the text could otherwise close.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "submit.h"

/* Kernels before 5.1 cut the first line at 127 bytes. */
enum { FIRST_LINE_MAX = 120 };

/* These read no file of the user's before a script. zsh, tcsh and Python do. */
#define SHELLS WORDS("/bin/bash", "/bin/sh", "/bin/dash", "/usr/bin/bash", "/usr/bin/sh", "/usr/bin/dash")

/* A filter that wants a shell must not take this for one, as the user's script has another interpreter. */
#define FOR_OTHER_INTERPRETERS "#!/bin/./sh"

static bool is_harmless_flag(const char *word)
{
    return equal(word, "--") || (*word == '-' && !word[1 + strspn(word + 1, "eEfux")]);
}

/* A wrapper's slip such as PATH=$UNSET:$PATH would have env look for the shell in the job's directory. */
static char *line_with_env(const char *line, const Strings *words, bool has_wrapper)
{
    AUTO_FREE char *shell = format("/bin/%s", words->count == 2 ? words->items[1] : "");
    if (!strings_have(SHELLS, shell))
        return xstrdup(FOR_OTHER_INTERPRETERS);
    return has_wrapper ? format("#!%s %s", words->items[0], shell) : xstrdup(line);
}

char *starter_first_line(const Call *call, const char *script)
{
    AUTO_FREE char *line = xstrndup(script, strcspn(script, "\n"));
    AUTO_STRINGS Strings words = split(strlen(line) <= FIRST_LINE_MAX ? line + strlen("#!") : NULL, " \t");
    const char *program = words.count ? words.items[0] : "";
    if (equal(program, "/usr/bin/env") || equal(program, "/bin/env"))
        return line_with_env(line, &words, is_wrapper(call, "sbatch"));
    if (!strings_have(SHELLS, program))
        return xstrdup(FOR_OTHER_INTERPRETERS);
    if (words.count == 1 || (words.count == 2 && is_harmless_flag(words.items[1])))
        return take_pointer(&line);
    return format("#!%s --", program);
}

/* Slurm gets it from us anyway, or gets a value of ours that wins. */
static bool is_harmless_option(const Option *option)
{
    const OptionRule *rule = option->rule;
    return rule->treatment == TREAT_PASS || (rule->treatment == TREAT_HOSTS && !strchr(option->value, '/')) ||
           strings_have(WORDS("chdir", "error", "export", "open-mode", "output"), rule->name);
}

/* Slurm's versions differ on backslashes. */
static bool is_harmless_directive(const Call *call, const char *line)
{
    Directives directives = {0};
    Options options = {0};
    Error error;
    size_t at = 0;
    bool is = !strchr(line, '\\') && directives_read(line, &directives, &error) && directives.components.count == 1 &&
              options_from_words(call->table, directives.components.items, &at, &options, NULL, &error) &&
              at == directives.components.items->count;
    FOR_EACH (option, &options)
        is = is && is_harmless_option(option);
    options_free(&options);
    directives_free(&directives);
    return is;
}

/* Slurm reads #PBS and #BSUB anywhere, and a wrapper may move the other kinds to the top. */
static bool could_act_outside(const Call *call, const char *line, bool is_screened)
{
    const Strings *foreign = WORDS("#PBS", "#BSUB", "#BB", "#DW");
    FOR_EACH (prefix, foreign)
        if (starts_with(line, *prefix))
            return true;
    return (starts_with(line, "#SBATCH") || starts_with(line, "#SLURM")) &&
           !(is_screened && is_harmless_directive(call, line));
}

/* A directive counts only in the first column. */
static void add_users_text(const Call *call, const char *script, bool is_screened, Buf *out)
{
    while (*script) {
        const size_t length = strcspn(script, "\n");
        AUTO_FREE char *line = xstrndup(script, length);
        buf_format(out, "%s%s\n", could_act_outside(call, line, is_screened) ? " " : "", line);
        is_screened = is_screened && !is_code(line);
        script += length + (script[length] == '\n');
    }
}

/* If the node lacks our program, the shell's complaint must not go to a first job's terminal, which nobody reads. */
static void add_start(const char *ticket, Buf *out)
{
    AUTO_FREE char *program = helper_path("job");
    AUTO_FREE char *quoted = replaced(program, "'", "'\\''");
    buf_format(out,
               "{ set +x; } 2>/dev/null; [ -x '%s' ] || exec 2>>'%s" TICKET_OUTPUT
               "'; cd / && exec '%s' batch '%s'; exit %d\n",
               quoted, ticket, quoted, ticket, EXIT_OUR_FAILURE);
}

char *starter_write(Call *call, const char *ticket, const char *script, bool has_directives)
{
    AUTO_FREE char *first_line = starter_first_line(call, script), *end = random_hex(16);
    AUTO_BUF Buf text = {0};
    buf_format(&text, "%s\n", first_line);
    add_start(ticket, &text);
    buf_format(&text, ": <<'%s'\n", end);
    add_users_text(call, script, has_directives, &text);
    buf_format(&text, "%s\n", end);
    char *path = format("%s" TICKET_SCRIPT, ticket);
    strings_add(&call->tickets, path);
    AUTO_CLOSE const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !write_all(fd, text.data, text.size))
        refuse(call, "cannot write %s: %s", path, strerror(errno));
    return path;
}
