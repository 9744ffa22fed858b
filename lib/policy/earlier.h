/* The files of the two earlier tools named agent-sandbox, which we never read as settings. */
#pragma once

#include "base/text.h"

#define SHELL_TOOL_ADMIN_FILE "/app/lib/agent-sandbox/sandbox.conf"
#define TEMPLATE_START "; agent-sandbox settings." /* of the file that `config init` writes */

/* Returns the comment line that marks `path`, with content `text`, as imported. The caller frees. */
char *imported_mark(const char *path, const char *text);
