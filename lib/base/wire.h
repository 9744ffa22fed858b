/* Messages between our programs: big-endian numbers and length-prefixed bytes, in length-prefixed frames. */
#pragma once

#include "base/text.h"

void put_u32(Buf *out, uint32_t value);
void put_u64(Buf *out, uint64_t value);
void put_bytes(Buf *out, const void *bytes, size_t size);
void put_text(Buf *out, const char *text);
void put_strings(Buf *out, const Strings *list);

/*
 * The one reader for bytes that may be hostile. A read past the end sets `failed` and gives zero or an empty text, as
 * does every read after it, so a parser checks once, when it is done.
 */
typedef struct {
    const uint8_t *next;
    size_t left;
    bool failed;
} Reader;

Reader reader_of(const void *bytes, size_t size);
/* NULL when fewer than `size` bytes are left. */
const uint8_t *get_raw(Reader *in, size_t size);
/* The next `size` bytes as a reader of their own. */
Reader get_part(Reader *in, size_t size);
uint8_t get_u8(Reader *in);
uint16_t get_u16(Reader *in);
uint32_t get_u32(Reader *in);
uint64_t get_u64(Reader *in);
/* What put_bytes wrote. */
Reader get_bytes(Reader *in);
/* A copy of the same, which the caller frees. */
Buf get_buf(Reader *in);
/* Never NULL; the caller frees. A NUL inside the text fails the reader. */
char *get_text(Reader *in);
Strings get_strings(Reader *in);
/* Whether every read succeeded and nothing is left. */
bool reader_done(const Reader *in);

enum { FRAME_FDS_MAX = 16 };
typedef struct {
    Buf body;
    int fds[FRAME_FDS_MAX]; /* close-on-exec; frame_free closes those not taken with take_fd */
    size_t fd_count;
} Frame;

/* Both work on Unix stream sockets, and give false with errno: ETIMEDOUT, EMSGSIZE, or EPIPE when the peer left. */
bool frame_send(int socket, const Buf *body, const int *fds, size_t fd_count, int64_t deadline);
bool frame_receive(int socket, Frame *frame, size_t max_size, int64_t deadline);
void frame_free(Frame *frame);
#define AUTO_FRAME __attribute__((cleanup(frame_free)))

/* Unix stream sockets by path, close-on-exec; -1 with errno. */
int unix_listen(const char *path);
int unix_connect(const char *path);
/* A Unix datagram socket: bound to `path` if `listens`, otherwise connected to it. */
int unix_datagram(const char *path, bool listens);
