/* Keeps LD_LIBRARY_PATH, which may lead into a project, from our own programs. */
#pragma once

/*
 * The rpath finds every library that is installed. But the C library also tries each module that nsswitch.conf names,
 * and looks in LD_LIBRARY_PATH for one that is missing. The loader reads that variable only at start, so this starts
 * the program again without it, and then sets it again for the command's sake. Call it first in main.
 */
void hide_library_path(char *const *argv);
