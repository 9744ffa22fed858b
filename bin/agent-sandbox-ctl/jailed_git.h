/* Runs the helper jailed-git in a jail, because git parses files that a jail has written. */
#pragma once

#include "policy/policy.h"

/* A directory that one job gets for its input and results. */
typedef struct {
    char *dir;  /* becomes the jail's temporary directory */
    char *work; /* the helper's WORK, in `dir` */
} Workshop;

/* Makes a new one in `parent`. It is removed when we exit. False with errno. */
bool workshop_make(const char *parent, Workshop *workshop);
/* Removes it sooner, before output that may end us with SIGPIPE. */
void workshop_remove(Workshop *workshop);

typedef struct {
    const char *name;
    const PolicyInput *options; /* with the project */
    const Workshop *workshop;
    Strings arguments;
    Buf input;
    int lock; /* if not 0, the project is writable, and the jail keeps this descriptor open until it ends */
} GitJob;

/* The jail has no network, agent or log, and git runs no hook, filter or monitor in it. */
bool run_jailed_git(const GitJob *job, Strings *answers, Error *error);
