/* For the few places where what we do in Slurm's stead depends on its version. */
#include <stdlib.h>

#include "call.h"

bool slurm_is_since(Call *call, unsigned release)
{
    static unsigned long known;
    if (!known) {
        Command command = {.program = "sbatch", .is_our_own = true, .input = -1};
        strings_add(&command.arguments, "--version");
        AUTO_STRINGS Strings lines = run_for_lines(call, &command);
        char *rest = lines.count ? strpbrk(lines.items[0], "0123456789") : NULL;
        if (!rest)
            refuse(call, "sbatch --version names no version");
        known = strtoul(rest, &rest, 10) * 100;
        known += *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
    }
    return known >= release;
}
