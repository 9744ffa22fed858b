#include "base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

enum { MESSAGE_MAX = 4096 };

static int destination = STDERR_FILENO, outlet = STDERR_FILENO;

void messages_to(int fd)
{
    destination = outlet = fd;
}

void messages_through(int fd)
{
    outlet = fd;
}

static char failure[MESSAGE_MAX + 256];

const char *first_failure(void)
{
    return failure;
}

/* Uses no heap, as it also reports that memory ran out. */
PRINTF(5, 0)
static void emit(const char *colour, const char *label, bool is_fatal, int cause, const char *format, va_list arguments)
{
    const int saved = errno;
    char raw[MESSAGE_MAX], safe[MESSAGE_MAX * ESCAPE_GROWTH], line[sizeof safe + 256];
    vsnprintf(raw, sizeof raw, format, arguments);
    if (is_fatal && !*failure)
        snprintf(failure, sizeof failure, "%s%s%s", raw, cause ? ": " : "", cause ? strerror(cause) : "");
    escape_into(safe, raw);
    const bool paint = wants_colour(destination);
    snprintf(line, sizeof line, "%sagent-sandbox:%s%s %s%s%s\n", paint ? colour : "", label, paint ? "\033[0m" : "",
             safe, cause ? ": " : "", cause ? strerror(cause) : "");
    write_all(outlet, line, strlen(line));
    errno = saved;
}

#define EMIT(colour, label, is_fatal, cause)                                                                           \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        emit(colour, label, is_fatal, cause, format, arguments);                                                       \
        va_end(arguments);                                                                                             \
    } while (0)

void say(const char *format, ...)
{
    EMIT("\033[1m", "", false, 0);
}

void warn(const char *format, ...)
{
    EMIT("\033[1;33m", " warning:", false, 0);
}

static void (*clean_up)(void);

void on_failure(void (*work)(void))
{
    clean_up = work;
}

static _Noreturn void leave(int status)
{
    if (clean_up)
        clean_up();
    exit(status);
}

void die(const char *format, ...)
{
    EMIT("\033[1;31m", "", true, 0);
    leave(EXIT_OUR_FAILURE);
}

void die_errno(const char *format, ...)
{
    EMIT("\033[1;31m", "", true, errno);
    leave(EXIT_OUR_FAILURE);
}

void die_with(int status, const char *format, ...)
{
    EMIT("\033[1;31m", "", true, 0);
    leave(status);
}

bool fail(Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_within(Error *error, const char *format, ...)
{
    const Error reason = *error;
    Error context;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context.text, sizeof context.text, format, arguments);
    va_end(arguments);
    return fail(error, "%s: %s", context.text, reason.text);
}

bool wants_colour(int fd)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return !(refusal && *refusal) && terminal && !equal(terminal, "dumb") && isatty(fd);
}

void help_if_asked(int argc, char *const *argv, const char *usage)
{
    if (argc < 2 || !(equal(argv[1], "--help") || equal(argv[1], "-h")))
        return;
    exit(write_all(STDOUT_FILENO, usage, strlen(usage)) ? EXIT_SUCCESS : EXIT_OUR_FAILURE);
}
