/* Configuration text as a list of checked assignments. Nothing here knows which of them apply. */
#pragma once

#include "config/sections.h"

/* Later layers win. Frozen policies store these numbers: add only at the end. */
typedef enum {
    LAYER_SHIPPED,
    LAYER_AGENT,
    LAYER_ADMIN,
    LAYER_USER,
    LAYER_PROJECT,
    LAYER_PROFILE,
    LAYER_ENVIRONMENT,
    LAYER_OPTION,
} Layer;

typedef struct {
    Layer layer;      /* LAYER_ADMIN for every line of an admin file, whatever its section */
    const char *file; /* or the option or variable, as in "--ro" */
    unsigned line;    /* 0 where there is no file */
} Origin;
// clang-format off
#define BUILT_IN {LAYER_SHIPPED, "built in", 0}
// clang-format on

typedef struct {
    const char *text;
    Origin origin;
} Entry;
typedef LIST(Entry) Entries;

typedef struct {
    KeyId key;
    bool adds; /* "+=" */
    Entries values;
    Origin origin;
    SectionKind section;
    const char *section_name;
    unsigned header_line;
} Assignment;

/* A value that looks like a mistake. It is refused later, unless a file or variable really has that name. */
typedef struct {
    size_t assignment, value; /* by index; the value is DOUBTED_HEADER for the assignment's header */
    Origin origin;
    const char *advice;
} Doubt;
#define DOUBTED_HEADER SIZE_MAX

typedef struct {
    LIST(Assignment) assignments;
    LIST(Doubt) doubts;
    Strings profiles; /* the [profile] sections, empty ones included */
} Config;

/* What a file is, which decides the keys that it may hold. */
typedef enum { CONFIG_PLAIN, CONFIG_AGENT, CONFIG_TOOL } ConfigKind;

enum { CONFIG_SIZE_MAX = 1024 * 1024 };

/* Appends to `config`. `source` gives the layer and file name, and must outlive it. Errors start with "FILE:LINE: ". */
bool config_parse(const char *text, size_t size, Origin source, ConfigKind kind, Config *config, Error *error);

/* One KEY=VALUE or KEY+=VALUE, in the syntax of a file. */
bool config_parse_setting(const char *setting, Origin origin, Config *config, Error *error);

/* One value, taken as it is. */
bool config_add_value(KeyId key, const char *value, Origin origin, Config *config, Error *error);

void config_free(Config *config);

/* "FILE:LINE", or the option; the caller frees. */
char *origin_text(Origin origin);
