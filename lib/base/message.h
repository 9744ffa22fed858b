/* Messages to the user: one line on stderr, starting "agent-sandbox:", with control bytes escaped. */
#pragma once

#include <stdbool.h>

#define PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

enum {
    EXIT_MAIL_REFUSED = 77,
    EXIT_TIME_LIMIT = 124,
    EXIT_OUR_FAILURE = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

/* Sends messages to `fd` instead of stderr. */
void messages_to(int fd);
/* Writes messages to `fd`, but colours them for the original destination. The caller forwards them there. */
void messages_through(int fd);

void say(const char *format, ...) PRINTF(1, 2);
void warn(const char *format, ...) PRINTF(1, 2);

/* Exit with EXIT_OUR_FAILURE. die_errno appends the text of errno. */
_Noreturn void die(const char *format, ...) PRINTF(1, 2);
_Noreturn void die_errno(const char *format, ...) PRINTF(1, 2);
_Noreturn void die_with(int status, const char *format, ...) PRINTF(2, 3);

/* Makes the die functions call `work`, unless NULL, after printing. If `work` itself dies, it is called again. */
void on_failure(void (*work)(void));
/* What the first die function to be called has said, not escaped; "" if none has been. */
const char *first_failure(void);

/* For code that must go on after bad input: `return fail(error, ...)` stores the reason and gives false. */
typedef struct {
    char text[1024];
} Error;
bool fail(Error *error, const char *format, ...) PRINTF(2, 3);

/* Puts "CONTEXT: " before the stored reason and gives false. */
bool fail_within(Error *error, const char *format, ...) PRINTF(2, 3);

/* Whether `fd` is a terminal that wants colour. */
bool wants_colour(int fd);

/* Prints `usage` and exits 0 if the first argument asks for help. */
void help_if_asked(int argc, char *const *argv, const char *usage);
