/* A command line, one word a line. Whatever parses must parse to the same again in its canonical form. */
#include <stdlib.h>

#include "slurm/options.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static Strings canonical(const OptionTable *table, const Strings *words)
{
    Options options = {0};
    AUTO_STRINGS Strings operands = {0};
    Strings texts = {0};
    Error error;
    size_t at = 0;
    options_from_variables(table, words, &options);
    if (options_from_words(table, words, &at, &options, &operands, &error))
        FOR_EACH (option, &options)
            strings_take(&texts, option_text(option));
    options_free(&options);
    return texts;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static OptionTable table;
    if (!table.rules.count)
        table = option_table_load("share/profiles/slurm", "srun");
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_STRINGS Strings words = split(text, "\n");
    AUTO_STRINGS Strings once = canonical(&table, &words);
    AUTO_STRINGS Strings twice = canonical(&table, &once);
    AUTO_FREE char *first = strings_join(&once, "\n");
    AUTO_FREE char *second = strings_join(&twice, "\n");
    if (!equal(first, second))
        abort();
    return 0;
}
