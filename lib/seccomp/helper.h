/* The seccomp filter for helpers that run outside the jail and parse what it sends: the gate and the key broker. */
#pragma once

/*
 * From here on, the calling thread and the threads that it starts can read files, resolve names and use sockets. They
 * cannot run a program, start or signal a process, or open a file for writing. The process also becomes undumpable.
 * `extra_calls` names further system calls to allow, separated by spaces. Dies on failure, naming `helper`.
 */
void confine_network_helper(const char *helper, const char *extra_calls);
