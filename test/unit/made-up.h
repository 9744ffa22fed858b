/* A host and a policy that exist only in memory, for tests of the rule engine and of planning. */
#pragma once

#include <errno.h>
#include <fnmatch.h>
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "paths/map.h"
#include "policy/internal.h"
#include "tap.h"

#define MADE_UP_HOME "/home/ann"
#define MADE_UP_PROJECT MADE_UP_HOME "/p"
enum { MADE_UP_UID = 4321 };

/* Words such as /dir/, /dir/file, /link>target, and /dir! for one that cannot be searched. Parents are implied. */
static Strings made_up_tree;

static inline void describe_made_up(const char *word, PathRecord *record)
{
    AUTO_FREE char *name = xstrndup(word, strcspn(word, ">!") - ends_with(word, "/"));
    const char *rest = word + strlen(name);
    if (*rest == '!' && path_beneath(record->path, name)) {
        record->problem = EACCES;
    } else if (record->problem == ENOENT && path_within(name, record->path)) {
        const bool is_itself = equal(name, record->path);
        record->problem = 0;
        record->info.st_uid = MADE_UP_UID;
        record->info.st_mode = !is_itself || *rest == '/' || *rest == '!' ? S_IFDIR : *rest == '>' ? S_IFLNK : S_IFREG;
        if (S_ISLNK(record->info.st_mode))
            strings_add(&record->found, rest + 1);
    }
}

static inline void read_made_up(PathRecord *record)
{
    record->problem = record->question == PATH_INFO ? ENOENT : 0;
    FOR_EACH (word, &made_up_tree) {
        AUTO_FREE char *name = xstrndup(*word, strcspn(*word, ">!") - ends_with(*word, "/"));
        const char *below = path_beneath(name, record->path) ? path_relative(name, record->path) : NULL;
        AUTO_FREE char *child = below ? xstrndup(below, strcspn(below, "/")) : NULL;
        if (record->question == PATH_INFO)
            describe_made_up(*word, record);
        else if (record->question == PATH_NAMES && child)
            strings_add_once(&record->found, child);
        else if (record->question != PATH_NAMES && fnmatch(record->path, name, FNM_PATHNAME) == 0)
            strings_add(&record->found, name);
    }
}

static inline PathMap made_up_paths(const char *tree)
{
    made_up_tree = split(tree, " ");
    PathMap paths = path_map(read_made_up);
    paths.uid = MADE_UP_UID;
    return paths;
}

static inline void parse_made_up(const char *text, Layer layer, Config *config)
{
    Error error;
    if (!config_parse(text, strlen(text), (Origin){layer, "made-up.ini", 0}, CONFIG_PLAIN, config, &error))
        die("%s", error.text);
}

/* The defaults of keys.def, then the admin's text and the user's, clamped. */
static inline Policy *made_up_policy(const char *admin, const char *user)
{
    Policy *policy = xmalloc(sizeof *policy);
    Sources sources = {0};
    policy->user = (User){MADE_UP_UID, MADE_UP_UID, MADE_UP_UID, "ann", MADE_UP_HOME, MADE_UP_HOME, "/bin/sh", ""};
    policy->project = MADE_UP_PROJECT;
    for (KeyId key = 0; key < KEY_COUNT; key++)
        if (keys[key].fallback)
            parse_made_up(format("%s = %s", keys[key].name, keys[key].fallback), LAYER_SHIPPED, &sources.shipped);
    parse_made_up("SECRET_PATHS = ~/.ssh\nPROJECT_SECRETS = .env\nNETWORK_BLOCKLIST = 25", LAYER_SHIPPED,
                  &sources.shipped);
    parse_made_up(admin, LAYER_ADMIN, &sources.admin);
    parse_made_up(user, LAYER_USER, &sources.user);
    const Config *const layers[] = {&sources.shipped, &sources.admin, &sources.user};
    for (size_t i = 0; i < COUNT(layers); i++)
        merge_section(policy, policy->values, layers[i], SECTION_NONE, NULL);
    clamp(policy, &sources, false);
    return policy;
}

static jmp_buf after_refusal;

static inline void come_back(void)
{
    longjmp(after_refusal, 1);
}

/* The message with which `work` dies, or NULL if it returns. */
static inline char *refusal_of(void (*work)(const void *), const void *argument)
{
    const int messages = memory_file("", 0);
    messages_to(messages);
    on_failure(come_back);
    if (setjmp(after_refusal) == 0)
        work(argument);
    on_failure(NULL);
    messages_to(STDERR_FILENO);
    Buf text = {0};
    const bool is_read = lseek(messages, 0, SEEK_SET) == 0 && read_all(messages, SIZE_MAX, &text);
    close(messages);
    return is_read && text.size ? text.data : NULL;
}
