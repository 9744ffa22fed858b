// Built in the place of a program whose optional libraries were not there, to say so.

#include <stdio.h>
#include <string.h>

#ifndef PROGRAM
#define PROGRAM "this program"
#define MISSING "its libraries"
#endif

enum { STATUS_NOT_STARTED = 125 };

int main(int argc, char **argv)
{
    static const char reason[] = PROGRAM " was left out of this build, as pkg-config did not find " MISSING
                                         ". Install the development packages and build again.";
    if (argc > 1 && strcmp(argv[1], "--help") == 0)
        return printf("Usage: %s\n", reason) < 0;
    fprintf(stderr, "agent-sandbox: %s\n", reason);
    return STATUS_NOT_STARTED;
}
