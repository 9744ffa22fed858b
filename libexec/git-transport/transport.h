/* What the parts of this helper share. It ends soon, or becomes another program, so little is freed. */
#pragma once

#include "remote/protocol.h"

/* relay.c */
bool has_relay(void);
/* A connection on which the call has been sent. Dies on failure. */
int relay_open(const RelayCall *call);
bool relay_covers(const Remote *remote);
/* Copies until `from` ends or `to` fails. */
void copy_stream(int from, int to);

/* direct.c */
/* The first program of that name on PATH that is not this one, or NULL. */
char *find_real(const char *name);
/* Runs it with `argv`, whose first word it replaces. `name` is for the error if `program` is NULL. */
_Noreturn void become(const char *program, const char *name, char **argv);
/*
 * Runs it with the jail's own means, and ends as it does. If it fails, with that status unless it is 0, says which
 * option would let git use the user's credentials.
 */
_Noreturn void run_directly(const char *program, char **argv, const Remote *remote, bool pushes, int failure);

/* bridge.c */
/* Offers the relay on the loopback until this process ends, to the programs that it starts. Gives "http://...:PORT/".
 */
char *bridge_start(void);
/* Sets a key of git's for the programs that this process starts. */
void configure(const char *key, const char *value);

/* One for each name that this helper has. */
_Noreturn void act_as_ssh(int argc, char **argv);
_Noreturn void act_as_remote_helper(int argc, char **argv);
_Noreturn void act_as_lfs(int argc, char **argv);
