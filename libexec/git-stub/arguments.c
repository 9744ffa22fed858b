/* As much of git's command line as the stub must understand. */
#include <string.h>

#include "base/path.h"
#include "stub.h"

static bool is_among(const char *word, const char *list)
{
    AUTO_STRINGS Strings words = split(list, " ");
    return strings_have(&words, word);
}

Call call_parse(char *const *words)
{
    Call call = {.command = "", .dir = "."};
    for (; *words && **words == '-'; words++) {
        strings_add(&call.options, *words);
        if (!words[1] || !is_among(*words, "-C -c --git-dir --work-tree --namespace --config-env --attr-source"))
            continue;
        if (equal(*words, "-C") && *words[1])
            call.dir = path_from(call.dir, words[1]);
        strings_add(&call.options, *++words);
    }
    if (*words) {
        call.command = *words;
        strings_add_all(&call.arguments, words + 1);
    }
    return call;
}

size_t end_of_options(const Call *call)
{
    size_t end = 0;
    while (end < call->arguments.count && !equal(call->arguments.items[end], "--"))
        end++;
    return end;
}

static bool takes_next_word(const char *word, Valued valued)
{
    if (starts_with(word, "--"))
        return is_among(word, valued.names);
    const char *first = *word == '-' ? strpbrk(word + 1, valued.letters) : NULL;
    return first && !first[1];
}

/* Git accepts the start of a long name, and several letters in one word. */
static bool is_option(const char *word, Valued valued, char letter, const char *name)
{
    if (starts_with(word, "--"))
        return strncmp(name, word, strcspn(word, "=")) == 0;
    return *word == '-' && memchr(word + 1, letter, strcspn(word + 1, valued.letters));
}

bool has_option(const Call *call, Valued valued, char letter, const char *name)
{
    char *const *words = call->arguments.items;
    for (size_t i = 0, end = end_of_options(call); i < end; i += 1 + takes_next_word(words[i], valued))
        if (is_option(words[i], valued, letter, name))
            return true;
    return false;
}

bool lacks_value(const Call *call, Valued valued)
{
    size_t i = 0;
    while (i < end_of_options(call))
        i += 1 + takes_next_word(call->arguments.items[i], valued);
    return i > end_of_options(call);
}

Strings operands(const Call *call, Valued valued)
{
    Strings found = {0};
    char *const *words = call->arguments.items;
    const size_t end = end_of_options(call);
    for (size_t i = 0; i < end; i += 1 + takes_next_word(words[i], valued))
        if (*words[i] != '-')
            strings_add(&found, words[i]);
    if (end < call->arguments.count)
        strings_add_all(&found, words + end + 1);
    return found;
}
