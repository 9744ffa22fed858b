/* Log records about refusals, made from the message that the user got. */
#pragma once

#include "base/json.h"

/* Adds the `key` and the admin's line, as `origin`, if the message names them. */
void refused_put_rule(Buf *record, const char *message);

/*
 * Begins the `refused` record of a launch that stopped with that message. What the message quotes is left out, as it
 * is text that we could not understand, and so may be anything. `project` and `agent` may be NULL.
 */
Buf refused_begin(const char *message, const char *project, const char *agent);

/* Appends a whole `overruled` record for each text of fields. */
void refused_add_overruled(Buf *records, const Strings *fields);
