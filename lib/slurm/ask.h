/* Asks one of Slurm's programs from outside any jail. */
#pragma once

#include "slurm/site.h"

/* Its output, or NULL if the site lacks it, it fails, or it takes over five seconds. The caller frees. */
char *site_ask(const Site *site, const char *program, const Strings *arguments);
