/* The file of --env-file. Values are literal, as they are for Docker's option of that name. */
#pragma once

#include "config/reader.h"

/* Dies on an invalid line. With `is_typed_by_hand`, also warns about values that look like shell syntax. */
Entries env_file_read(const char *path, bool is_typed_by_hand);
