#pragma once

#include "base/message.h"

bool try_supervisor(Error *error);
