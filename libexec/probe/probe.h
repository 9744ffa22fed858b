#pragma once

#include "base/message.h"

bool try_broker(Error *error);
