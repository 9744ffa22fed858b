/* One guarded file as it was at some moment. Taking a sample copies bytes and parses none of them. */
#pragma once

#include "base/file_id.h"
#include "config/guard_kind.h"

typedef enum { FOUND_NOTHING, FOUND_FILE, FOUND_LINK, FOUND_DIRECTORY, FOUND_OTHER } Found;

typedef struct {
    Guarded what;
    Found found;
    uint32_t mode;
    uint64_t changed; /* its ctime, in nanoseconds */
    bool whole;       /* `content` is all of it; for a directory, all its files are in the snapshot */
    Buf content;      /* a link's is its target */
    bool is_shielded; /* a mount keeps the jail from changing it. From a nested sandbox it could still be replaced */
    FileId id;        /* only of a shielded file or a git directory */
} Sample;
typedef LIST(Sample) Samples;

/* Follows no symlink on the way. The kind is left for the caller to set. */
Sample sample_take(const char *path, bool with_content);
/* Stands for a path that does not exist. */
Sample sample_of_nothing(Guarded what);
/* A copy of `like` that is a file with that text. */
Sample sample_with_text(const Sample *like, const char *text);
/* The content, which is empty if nothing was found. NULL unless it is a whole file without a NUL. */
const char *sample_text(const Sample *sample);
/* Whether `b` runs nothing that `a` did not. It may have lost the right to be executed. */
bool samples_equal(const Sample *a, const Sample *b);
bool samples_same(const Sample *a, const Sample *b);
const Sample *samples_find(const Samples *samples, const char *path);
void samples_free(Samples *samples);

/* Puts a file or link under that name in one step, or removes the name. False with errno. */
bool sample_put(int dir, const char *name, const Sample *sample);

/* Whether the files in a directory of that kind are guarded. */
bool covers_contents(GuardKind kind);
/* The files and links beneath a directory, but git's sample hooks. False if there are too many to list. */
bool files_beneath(const char *dir, Strings *paths);

/* 0 if it is absent. */
uint64_t change_time(const char *dir, const char *name);

/* Version 1 lacks the last two members. */
enum { SAMPLE_FORMAT = 2 };
void put_sample(Buf *out, const Sample *sample);
Sample get_sample(Reader *in, uint32_t version);
