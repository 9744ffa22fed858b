#include <stdlib.h>

#include "agent/trail.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The first line is a trail. The others are a wrapper's command, and its second half is what the wrapper was given. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_STRINGS Strings lines = split(text, "\n");
    if (lines.count < 2)
        return 0;
    Trail trail = trail_parse(lines.items[0]);
    AUTO_FREE char *written = trail_text(&trail);
    const Trail again = trail_parse(written);
    if (memcmp(&trail, &again, sizeof trail) != 0)
        abort();
    for (int round = 0; round < 2; round++) {
        AUTO_STRINGS Strings command = {0};
        AUTO_STRINGS Strings given = {0};
        strings_add_all(&command, lines.items + 1);
        (void)trail_comes_back(&trail, &command);
        if (!command.count || command.items[command.count] || !equal(command.items[0], lines.items[1]))
            abort();
        strings_add(&given, lines.items[1]);
        strings_add_all(&given, lines.items + 1 + lines.count / 2);
        trail_set_command(&trail, &(Command){given, trail.starts % given.count});
    }
    return 0;
}
