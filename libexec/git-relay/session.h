#pragma once

#include "remote/protocol.h"

/* Serves a CALL_FETCH or a CALL_PUSH. */
void serve_ssh(int jail, const RelayCall *call, const Remote *remote);
