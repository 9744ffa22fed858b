/* The ports in a batch scheduler's configuration, whose lines are close to a shell's assignments. */
#pragma once

#include "base/text.h"

typedef struct {
    uint16_t port;
    unsigned line;
} PortSetting;
typedef LIST(PortSetting) PortSettings;

/*
 * Appends the ports in the lines "[export] NAME = VALUE" that have one of `names`, in any case. A value gives one as a
 * number, as HOST:PORT or as -p PORT. So does a first line that is only HOST:PORT. Nothing is expanded or included.
 */
void find_port_settings(const char *text, const Strings *names, PortSettings *found);
