#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "slurm/options.h"

static const char *const prefixes[] = {"#SBATCH", "#SLURM"};
static const char *const foreign_prefixes[] = {"#PBS", "#BSUB", "#BB ", "#BB_LUA", "#DW "};

static const char *prefix_of(const char *line, const char *const *candidates, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (starts_with(line, candidates[i]))
            return candidates[i];
    return NULL;
}

/* Reads one word, and returns what follows it; NULL if a quote stays open. */
static const char *read_word(const char *text, Buf *word)
{
    char quote = 0;
    for (; *text && (quote || !(isspace((unsigned char)*text) || *text == '#')); text++) {
        if (*text == '\\') {
            if (text[1])
                buf_add(word, ++text, 1);
        } else if (quote && *text == quote) {
            quote = 0;
        } else if (!quote && (*text == '"' || *text == '\'')) {
            quote = *text;
        } else {
            buf_add(word, text, 1);
        }
    }
    return quote ? NULL : text;
}

static bool add_word(Directives *directives, Buf *word, Error *error)
{
    AUTO_FREE char *text = buf_take(word);
    Strings *words = &directives->components.items[directives->components.count - 1];
    if (words->count >= OPTIONS_MAX || directives->components.count > COMPONENTS_MAX)
        return fail(error, "too many directives");
    if (strcasecmp(text, "hetjob") == 0 || strcasecmp(text, "packjob") == 0)
        PUSH(&directives->components, (Strings){0});
    else
        strings_add(words, text);
    return true;
}

static bool read_line(const char *text, Directives *directives, Error *error)
{
    for (;;) {
        while (isspace((unsigned char)*text))
            text++;
        if (!*text || *text == '#')
            return true;
        AUTO_BUF Buf word = {0};
        text = read_word(text, &word);
        if (!text)
            return fail(error, "a quote is not closed");
        if (!add_word(directives, &word, error))
            return false;
    }
}

bool is_code(const char *line)
{
    const char first = line[strspn(line, " \t\r\v\f")];
    return first && first != '\n' && first != '#';
}

bool directives_read(const char *script, Directives *directives, Error *error)
{
    PUSH(&directives->components, (Strings){0});
    bool in_head = true;
    for (size_t number = 1; *script; number++) {
        const size_t length = strcspn(script, "\n");
        const char *prefix = in_head ? prefix_of(script, prefixes, COUNT(prefixes)) : NULL;
        if (prefix) {
            AUTO_FREE char *line = xstrndup(script, length);
            if (!read_line(line + strlen(prefix), directives, error))
                return fail_within(error, "line %zu of the script", number);
        }
        if (!directives->foreign && *script == '#')
            directives->foreign = prefix_of(script, foreign_prefixes, COUNT(foreign_prefixes));
        in_head = in_head && !is_code(script);
        script += length + (script[length] == '\n');
    }
    return true;
}

void directives_free(Directives *directives)
{
    FOR_EACH (words, &directives->components)
        strings_free(words);
    free(directives->components.items);
    *directives = (Directives){0};
}
