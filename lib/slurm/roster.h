/*
 * The roster lists the jails of one session that are on the fabric. It is a directory in the state directory, which no
 * jail can see, with a file for each. The name says where the jail is, so that one listing finds a peer among
 * thousands. The text says how to call its relay.
 */
#pragma once

#include "net/fabric.h"

enum { SECRET_SIZE = 32, MEMBER_NAME_MAX = 64 };

typedef struct {
    uint32_t address; /* on the fabric */
    uint32_t job;     /* 0 for the jail that the user started */
    uint32_t pid;     /* tells apart a job's jails on one node */
    char host[MEMBER_NAME_MAX + 1], node[MEMBER_NAME_MAX + 1];
    uint32_t real[INTERFACES_MAX]; /* the host's own addresses; the rest are 0 */
} Member;
typedef LIST(Member) Members;

typedef struct {
    uint16_t port;
    char call[SECRET_SIZE + 1], reply[SECRET_SIZE + 1]; /* the secret that a peer must send, and the relay's answer */
} Contact;

/* The caller frees each of these. */
char *roster_dir(const char *session);
char *member_file(const char *roster, const Member *member);
Members roster_list(const char *roster);

bool member_parse(const char *file_name, Member *member);
/* Whether the name is that of its host or node, in the short or the long form. */
bool member_is_called(const Member *member, const char *name);
bool member_has_real(const Member *member, uint32_t address);

/* False with errno. */
bool roster_add(const char *file, const Contact *contact);
void roster_remove(const char *file);
bool contact_read(const char *file, Contact *contact);
