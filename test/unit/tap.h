/* All that a unit test needs: CHECK things, then return tap_done() from main. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define CHECK(condition) tap_check((condition), #condition, __FILE__, __LINE__)
#define CHECK_TEXT(actual, expected) tap_check_text((actual), (expected), #actual, __FILE__, __LINE__)
/* For a row of a table, which is reported by its name. */
#define CHECK_ROW(name, condition) tap_check((condition), (name), __FILE__, __LINE__)

static int tap_count, tap_failures;

static inline bool tap_check(bool passed, const char *what, const char *file, int line)
{
    printf("%sok %d %s:%d: %s\n", passed ? "" : "not ", ++tap_count, file, line, what);
    fflush(stdout);
    tap_failures += !passed;
    return passed;
}

/* Either text may be NULL. */
static inline bool tap_check_text(const char *actual, const char *expected, const char *what, const char *file,
                                  int line)
{
    bool same = actual && expected ? strcmp(actual, expected) == 0 : actual == expected;
    if (!tap_check(same, what, file, line))
        printf("# expected: %s\n#   actual: %s\n", expected ? expected : "NULL", actual ? actual : "NULL");
    return same;
}

static inline int tap_done(void)
{
    printf("1..%d\n", tap_count);
    return tap_failures > 0;
}
