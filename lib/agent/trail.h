/*
 * Gets past wrappers. A script named claude that runs `agent-sandbox claude` is found again inside the jail, and
 * nothing tells it from the real program until it calls us. So whatever starts a program by name in a jail leaves a
 * trail in a variable. If that program calls back, it was a wrapper, and the next one on PATH is tried. The trail only
 * chooses among programs inside the jail. It has no say in whether there is a jail.
 */
#pragma once

#include "agent/profile.h"

#define TRAIL_VARIABLE "SANDBOX_STARTED"

enum { TRAIL_STARTS_MAX = 32 };

/* Texts are kept as hashes, because a command line may be too long for a variable. */
typedef struct {
    uint64_t starts;       /* how many programs have started each other in this way */
    uint64_t is_returning; /* the last one was a wrapper, and the next is yet to be chosen */
    uint64_t is_unchanged; /* that wrapper added no argument */
    uint64_t name, process, is_script;
    uint64_t arguments, argument_count, added;    /* what the last one was given; the first `added` are a profile's */
    uint64_t file_count, files[TRAIL_STARTS_MAX]; /* those that were tried */
} Trail;

/* A text that is NULL or damaged gives an empty trail. */
Trail trail_parse(const char *text);
char *trail_text(const Trail *trail);
void trail_export(const Trail *trail);

/* Notes the name and the arguments of a command that is about to start. */
void trail_set_command(Trail *trail, const Command *command);
/* Notes its file. */
void trail_add_file(Trail *trail, const char *path);
bool trail_is_for(const Trail *trail, const char *word);
bool trail_is_of_this_process(const Trail *trail);

/*
 * Whether the trail's last program is passing on its own command line. If so, the trail becomes a returning one, and
 * the command loses the arguments that would otherwise be added twice.
 */
bool trail_comes_back(Trail *trail, Strings *command);

/* The first file that a command word stands for and that has not been tried, or NULL. The caller frees. */
char *trail_untried(const Trail *trail, const char *word);
/* The file to start for that word, which is noted. Dies if there is none, or if they only start each other. */
char *trail_choose(Trail *trail, const char *word);
/* Starts that file, with the trail in its environment. */
_Noreturn void trail_exec(Trail *trail, const char *path, const Command *command);
