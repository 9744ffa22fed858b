/*
 * Picks members from a JSON object in place, with no allocation. Unlike a full parser it also reads the start of an
 * object that is cut off, which is all that one syslog message holds of a long record.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { MEMBER_ABSENT, MEMBER_TEXT, MEMBER_LIST, MEMBER_OTHER } MemberKind;

typedef struct {
    MemberKind kind;
    char *start; /* a text is decoded and ends with a NUL; anything else is as it was written */
    size_t size;
} Member;

/*
 * Fills `members[i]` from the top-level member called `names[i]`, and moves `*json` to where reading stopped. False if
 * the object is not whole; the members before that place are filled all the same.
 */
bool members_pick(char **json, const char *const *names, size_t count, Member *members);

/* "" unless it is a text. */
const char *member_text(const Member *member);
/* The same for the first element of a list. It changes the list's bytes. */
const char *member_first_text(const Member *member);
/* Turns a list of numbers, which is how the journal writes binary data, into a text. */
void member_bytes_to_text(Member *member);
