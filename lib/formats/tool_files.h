/* The settings files in which package managers and cloud tools keep logins. The caller frees each result. */
#pragma once

#include "base/text.h"

/* Puts each NAME=VALUE of an .npmrc into `settings`, in place of an earlier one. ${NAME} stays as it is. */
void npmrc_read(const char *text, Strings *settings);
/* Fills in ${NAME} and ${NAME?} as npm does, and adds each name to `used`. NULL if a needed variable is not set. */
char *npmrc_expanded(const char *text, const Strings *env, Strings *used);

/*
 * Puts each setting of a file for Python's configparser, such as pip.conf or ~/.aws/config, into `settings` as
 * SECTION/NAME=VALUE. The name is in lower case, with '_' for '-'. A value's lines are joined by newlines.
 */
void python_ini_read(const char *text, Strings *settings);

/* USER:PASSWORD for that host name in a .netrc, or NULL. */
char *netrc_login(const char *text, const char *host);

/* For the parsers. Python and JavaScript both take a no-break space, as pasted from a web page, for a blank. */
Strings settings_lines(const char *text);
