#pragma once

#include "guard/slot.h"

/* Prints the file's name, and every line that accepting the slot would remove or add. */
void print_slot(const Slot *slot);
