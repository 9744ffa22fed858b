/* Linked into every program by `make sanitized`, as the product's helpers get no environment. */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
void __sanitizer_set_report_fd(void *fd);

static bool confines_itself(void)
{
    static const char *const names[] = {"gate", "key-broker", "inspect", "env-scrub", "guard"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(program_invocation_short_name, names[i]) == 0)
            return true;
    return false;
}

/* A confined helper cannot open a file to write. The Makefile makes this one for any user. */
__attribute__((constructor)) static void open_report_early(void)
{
    if (!confines_itself())
        return;
    const int fd = open("/out/sanitizers/gate", O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd >= 0)
        __sanitizer_set_report_fd((void *)(intptr_t)fcntl(fd, F_DUPFD_CLOEXEC, 200));
}

/* The Policy and the Plan are never freed. A jail's signals and limits are the command's own. */
const char *__asan_default_options(void)
{
    return "detect_leaks=0:log_path=/out/sanitizers/report:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:"
           "disable_coredump=0";
}

const char *__ubsan_default_options(void)
{
    return "log_path=/out/sanitizers/report:print_stacktrace=1";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
