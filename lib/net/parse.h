/* The result of parsing bytes that arrive piece by piece: a message is incomplete, complete or malformed. */
#pragma once

typedef enum { PARSE_MORE, PARSE_DONE, PARSE_BAD } Parse;
