/* The file of --env-file. Values are literal, as they are for Docker's option of that name. */
#pragma once

#include "config/reader.h"

/* Dies with the line of what it cannot read, and warns of values that look as if they were meant for a shell. */
Entries env_file_read(const char *path, bool is_typed_by_hand);
