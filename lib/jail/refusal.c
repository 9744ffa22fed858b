#include "jail/refusal.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/wire.h"

/* Errors are ignored, because a run without a log has no socket. */
static void tell_launcher(const char *name)
{
    AUTO_FREE char *path = jail_file(MAIL_SOCKET_NAME);
    AUTO_CLOSE const int launcher = unix_datagram(path, false);
    (void)write_all(launcher, name, strlen(name));
}

void refuse_program(const char *program, const char *jail_path, const char *otherwise)
{
    tell_launcher(path_name(program));
    AUTO_FREE char *path = jail_file(path_name(jail_path));
    AUTO_FREE char *text = read_text(AT_FDCWD, path);
    if (!text)
        die_with(EXIT_MAIL_REFUSED, "%s", otherwise);
    (void)write_all(STDERR_FILENO, text, strlen(text));
    exit(EXIT_MAIL_REFUSED);
}
