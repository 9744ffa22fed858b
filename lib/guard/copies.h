/*
 * Private copies of guarded files, which a jail gets in place of the real ones. A list in the run's directory records
 * how each copy began, so that after the run, or after a kill, the jail's changes can be told from everyone else's.
 */
#pragma once

#include "guard/sample.h"

typedef struct {
    const char *run_id, *project;
    const char *owner; /* of the changes that wait to be accepted: see slot.h */
    FileId owner_id;
    const char *dir;   /* it holds the copies, and the jail can write it */
    bool keeps_inside; /* changes that run programs stay in effect in the project's later jails */
    Samples bases;     /* each names the real file. Until they are filled, only the path, kind and type are set */
} Copies;

void copies_encode(const Copies *copies, Buf *out);
bool copies_decode(Reader in, Copies *copies);

/* Where in `dir` the copy of that path is, and a symlink that leads to it inside the jail. The caller frees. */
char *copy_place(const char *dir, const char *path);
char *copy_link(const char *dir, const char *path);

/* Both die on failure. The copies must exist before they are mounted, and are filled while the jail is built. */
void copies_make(const Copies *copies, const char *dir_inside);
void copies_fill(const Copies *copies);
/*
 * `swaps` are pairs of texts. In each copied settings file that has the first, the second takes its place, and is made
 * void where it was before. This counts as no change of the jail's, so it never reaches the real file. Dies on failure.
 */
void copies_swap(const Copies *copies, const Strings *swaps);
/* The same copies, with `bases` as they are now. */
Copies copies_sample(const Copies *copies);
