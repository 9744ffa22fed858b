/* Apart from the parser, so that a program that only names origins does not need inih. */
#include "config/reader.h"

char *origin_text(Origin origin)
{
    return origin.line ? format("%s:%u", origin.file, origin.line) : xstrdup(origin.file);
}
