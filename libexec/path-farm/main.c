#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"

static const char usage[] = "Usage: path-farm DIR NAME=TARGET...\n"
                            "Makes DIR hold a symlink for each NAME, to put agent-sandbox's stubs first on PATH.\n"
                            "Any number may run at once on the same DIR.\n";

static void add_link(int dir, const char *pair)
{
    AUTO_FREE char *name = env_name(pair);
    const char *target = pair + strlen(name);
    if (!*name || strchr(name, '/') || *target++ != '=')
        die("path-farm: '%s' is not NAME=TARGET; see --help", pair);
    if (symlinkat(target, dir, name) == 0)
        return;
    AUTO_FREE char *present = errno == EEXIST ? read_link(dir, name) : NULL;
    if (!present || !equal(present, target))
        die_errno("path-farm: cannot make the link %s", name);
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    if (argc < 2)
        die("path-farm: name a directory; see --help");
    AUTO_CLOSE const int dir =
        make_dirs(argv[1], S_IRWXU) ? open(argv[1], O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (dir < 0)
        die_errno("path-farm: cannot make %s", argv[1]);
    for (int i = 2; i < argc; i++)
        add_link(dir, argv[i]);
    return 0;
}
