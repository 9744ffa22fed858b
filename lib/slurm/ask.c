#include "slurm/ask.h"

#include "base/environment.h"
#include "base/process.h"
#include "base/system.h"

enum { ANSWER_MS = 5000 };

/* The site's programs and environment are those that no jail could have written. */
char *site_ask(const Site *site, const char *program, const Strings *arguments)
{
    const char *path = env_get(&site->programs, program);
    AUTO_STRINGS Strings argv = {0};
    AUTO_BUF Buf output = {0};
    if (!path)
        return NULL;
    strings_add(&argv, path);
    strings_add_all(&argv, arguments->items);
    const int status =
        run_captured(&(Spawn){.argv = argv.items, .env = site->env.items}, now_ms() + ANSWER_MS, &output);
    return status == 0 ? buf_take(&output) : NULL;
}
